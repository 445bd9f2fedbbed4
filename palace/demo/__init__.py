"""A small fictional palace, to look around in."""
