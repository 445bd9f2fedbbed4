"""Finding drawers again. Start at `search.py`, which is the outline."""
