"""Turns a finished report into output for people and for programs."""
