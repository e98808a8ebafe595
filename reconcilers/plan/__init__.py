"""Makes a plan from intents, with no I/O. `draft.py` is where that starts."""
