"""Topic families: grouping a wing's drawers, naming the groups, and the owner's changes to them."""
