"""The REST API, made from the operation table."""
