"""What learners may see of a course, and why."""
