"""A turn: its requests, its rounds and what follows each."""
