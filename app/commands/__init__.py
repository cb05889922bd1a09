"""The commands of `tutorium`, one to a module."""
