"""The bytes of what learners attach. A message holds only each file's `Attachment`.

A file is *unsent* until the write that stores its message gives it to that conversation
(`Change.attached`). From then on it lives and goes with the conversation.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from tutorium.core.records import Attachment
from tutorium.db.erasure import Holding
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("attachments")


class File(NamedTuple):
    attachment: Attachment
    data: bytes


def _whose(holding: Holding) -> dict[str, Any]:
    return {"chatbot": holding.chatbot_id, "learner": holding.learner}


class AttachmentTable:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def add(self, holding: Holding, file: File, conversation_id: UUID | None = None) -> None:
        record = msgspec.json.encode(file.attachment).decode()
        row = {"id": file.attachment.id, "conversation": conversation_id, "record": record}
        await self._execute(_SQL["add"], _whose(holding) | row | {"data": file.data})

    async def trim_unsent(self, holding: Holding, most: int) -> None:
        """Keep the newest."""
        await self._execute(_SQL["trim_unsent"], _whose(holding) | {"most": most})

    async def unsent_bytes(self, chatbot_id: UUID) -> int:
        [(total,)] = await self._execute(_SQL["unsent_bytes"], [chatbot_id])
        return int(total)

    async def discard(self, holding: Holding, id: UUID) -> None:
        """Only if it is unsent."""
        await self._execute(_SQL["discard"], _whose(holding) | {"id": id})

    async def describe(self, holding: Holding, ids: Sequence[UUID]) -> dict[UUID, Attachment]:
        """Those of them that are this learner's."""
        rows = await self._execute(_SQL["describe"], _whose(holding) | {"ids": list(ids)})
        found = (msgspec.json.decode(record, type=Attachment) for (record,) in rows)
        return {each.id: each for each in found}

    async def of_learner(self, holding: Holding, id: UUID) -> File | None:
        return await self._file("of_learner", _whose(holding) | {"id": id})

    async def for_teacher(self, chatbot_id: UUID, id: UUID) -> File | None:
        """Only if it was sent, in a conversation that teachers may read."""
        return await self._file("for_teacher", {"chatbot": chatbot_id, "id": id})

    async def _file(self, query: str, params: dict[str, Any]) -> File | None:
        for record, data in await self._execute(_SQL[query], params):
            return File(msgspec.json.decode(record, type=Attachment), data)
        return None
