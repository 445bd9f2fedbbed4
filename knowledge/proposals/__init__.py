"""Drawers that seem to repeat or contradict each other, and the owner's decision on each pair."""
