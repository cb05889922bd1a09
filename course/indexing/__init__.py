"""Keeping stored pages and their vectors in step with their sources."""
