"""A streaming client for model servers."""
