"""The teacher's side of practice: questions, where they come from, and the class's results."""
