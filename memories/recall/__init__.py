"""Finding drawers again. `search.py` is the outline; `asking/` reads the query, and `channels/`
scans the indexes."""
