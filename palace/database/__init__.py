"""PostgreSQL: the embedded one, or the one that PALACE_DATABASE_URL names."""
