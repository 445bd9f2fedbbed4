"""`palace serve`, its child processes, and `palace stop`."""
