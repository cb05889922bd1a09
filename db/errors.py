"""Failures of storage, split by what the caller can do about them."""


class StorageError(Exception):
    """Storage refused, and asking again will not help. The text names the cause."""


class StorageUnavailable(StorageError):
    """Storage cannot be reached. A write that raised this may or may not have happened."""
