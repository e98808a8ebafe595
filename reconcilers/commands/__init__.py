"""Each command that talks to clusters, except `doctor`, has a module here, which goes from its options to a report.

`cli.py` imports only the module of the command that runs.
"""
