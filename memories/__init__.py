"""Drawers: verbatim text, where it came from, and how it is found again."""
