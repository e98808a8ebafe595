"""Runs a reconciler of the short form for the engine: checks all that it reads and yields, and prunes for it."""
