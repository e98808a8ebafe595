"""Finds all that has our marks, tells which of it is left over, and plans its pruning.

Start reading at `taking.py`, which has `marks.py` list the objects and `leftovers.py` judge them. `pruning.py` goes on
from there.
"""
