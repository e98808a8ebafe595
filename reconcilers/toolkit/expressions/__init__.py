"""Evaluates the expressions in rules and templates, in a sandbox and within limits."""
