"""PostgreSQL and Redis: records, queries, migrations and connections."""
