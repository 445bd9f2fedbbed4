"""Which project a folder belongs to, and so which wing and rooms."""
