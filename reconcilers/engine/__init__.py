"""Takes passes and makes writes, and knows no reconciler by name. `job_pass.py` is where that starts."""
