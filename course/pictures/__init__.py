"""Pictures of pages and figures, drawn when they are asked for."""
