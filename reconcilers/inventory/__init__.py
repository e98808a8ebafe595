"""Finds all that has our marks, tells which of it is left over, and plans its pruning."""
