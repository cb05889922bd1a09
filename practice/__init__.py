"""Practice questions: reading them from banks, marking answers, and scheduling reviews."""
