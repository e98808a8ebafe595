"""The keeper of a job's objects of any kind, which `generate` and plugins share.

A reconciler tells it what is wanted and what has failed. The keeper lists what is ours, and decides for each object
whether it is written, kept, left over or deleted.
"""
