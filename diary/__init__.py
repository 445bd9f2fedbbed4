"""An agent's own account of its work and of itself."""
