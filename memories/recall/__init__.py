"""Finding drawers again."""
