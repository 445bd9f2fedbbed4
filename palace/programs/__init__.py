"""Memory for a program that talks to a model itself: its messages, its context and its items."""
