"""Memory as an agent receives it: the layers L0 to L3, as text within a token budget."""
