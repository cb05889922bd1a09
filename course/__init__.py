"""Reading, splitting and searching course material."""
