"""Routes for the administrator, and for a host's own backend."""
