"""The `palace` command. Commands import Django only once they run, and only if they need it."""
