"""Each command that talks to clusters has a module here, which goes from its options to a report.

`cli.py` imports only the module of the command that runs.
"""
