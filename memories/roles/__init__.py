"""Models that the owner has set to a kind of work, behind OpenAI-compatible endpoints."""
