"""Defines the words that all the rest shares: objects, selectors, queries, intents, problems and ownership marks.

This is the lowest layer, and it does no I/O.
"""
