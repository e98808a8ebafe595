"""Reads the configuration file into a `Config`, before anything is sent to a cluster.

Start with `file.py`, which has the top-level keys. `decoding.py` turns YAML into any class of settings, and
`catalog.py` knows which reconciler belongs to which key.
"""
