"""Where a course's files come from: a folder, uploads or a host."""
