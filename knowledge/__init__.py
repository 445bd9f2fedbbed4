"""What is known about people and things, resting on drawers."""
