"""Turns a finished report into output for people and for programs.

Start at `delivery.py`, which chooses a form. Text and Markdown both take their content from `outline.py`, which has
`blocks.py` fold the changes and `fields.py` word each one.
"""
