"""Calls a model over Responses or Chat Completions. Knows nothing of conversations."""

from tutorium.responses.client.calling import open_model
from tutorium.responses.client.endpoint import Endpoint

__all__ = ["Endpoint", "open_model"]
