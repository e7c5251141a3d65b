"""Jobs and datasets, in SQLite or PostgreSQL."""
