"""The console's own views, beside the Django admin's."""
