"""Messages that an agent sends the user unasked."""
