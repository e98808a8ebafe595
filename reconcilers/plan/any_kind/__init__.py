"""Keeps an object of any kind, with no schema and no table of kinds.

The server fills in defaults, rewrites quantities and drops zero values, and webhooks do more. So each write is tried
first, and carries a `record` of how the result differs from the wanted `content`. Later, a `comparison` finds the same
differences again, and passes over those in the record. For any other field, its `managers` tell an addition from a
default.
"""
