"""Turning conversations into notes: `planning.py` says what is due, and `saving.py` saves it."""
