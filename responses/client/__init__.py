"""Calls a model over Responses or Chat Completions. Knows nothing of conversations."""

from tutorium.responses.client.calling import open_model
from tutorium.responses.client.endpoint import Endpoint
from tutorium.responses.client.faults import retry_delay
from tutorium.responses.client.model import Model, ModelError

__all__ = ["Endpoint", "Model", "ModelError", "open_model", "retry_delay"]
