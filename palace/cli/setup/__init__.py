"""`palace setup`, which takes a new user from an empty machine to a first briefing."""
