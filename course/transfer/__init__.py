"""Taking a course's material out of one course and into another, on this server or any other."""
