"""Runs reconcilers without knowing any by name: configuration, passes, writes and the loop."""
