"""Tutorium: a self-hosted course tutor."""
