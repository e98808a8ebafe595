"""Works out the notes that say what a change means. `plan/steps.py` adds them as the last step of a plan.

These notes follow from the change itself. They go by the kind of object, and never by the reconciler.
"""
