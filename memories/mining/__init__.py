"""Reading files and folders into the palace."""
