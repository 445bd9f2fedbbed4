"""Every way that text becomes drawers."""
