"""The course's dates: reading them, a teacher's corrections, and those that a question asks for."""
