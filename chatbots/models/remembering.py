"""Remembers across restarts which models' answers can be streamed from their first word."""

import hashlib
from collections.abc import Iterable

from tutorium.chatbots.chatbot import BoundModel
from tutorium.db.catalog import CatalogTable


def _digest(model: BoundModel) -> str:
    return hashlib.sha256(f"{model.configured.url} {model.configured.model}".encode()).hexdigest()


class PlainModels:
    def __init__(self, table: CatalogTable) -> None:
        self._table = table
        self._shared: dict[BoundModel, bool | None] = {}

    async def follow(self, models: Iterable[BoundModel]) -> None:
        """Asks the database only when a model is new here, or has shown something new."""
        found = {model: model.is_plain for model in models}
        if found == self._shared:
            return
        plain = await self._table.plain_models(
            add=[_digest(model) for model in found if found[model]],
            remove=[_digest(model) for model in found if found[model] is False],
        )
        for model in found:
            model.has_answered |= _digest(model) in plain
        self._shared = found
