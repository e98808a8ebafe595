"""Loads other people's reconcilers, and runs them for the engine. docs/api.md says what their authors can rely on.

A plugin is a reconciler of the short form, and the engine knows only the full form. This package puts the one into the
other: it checks all that a plugin reads and yields, and works out what to delete for it. Start at `supervised.py`.
"""
