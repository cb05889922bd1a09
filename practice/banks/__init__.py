"""Question banks, as teachers have them. Reading one takes CPU time, so do it in a thread."""
