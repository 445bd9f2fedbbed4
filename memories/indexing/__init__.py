"""Keeping the word and vector indexes in step with drawers."""
