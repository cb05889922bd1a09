"""Conversations as their learners see them, and the notes that stand beside a history.

Titles, ratings and suggestions never reach the model or take an order number, so they are
written here, without an actor. Nothing here reads encrypted reasoning.
"""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

import msgspec

from tutorium.core.records import Citation, Conversation, Message, Suggestion, Turn
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("display")


class Transcript(msgspec.Struct, frozen=True):
    conversation: Conversation
    turns: list[Turn]
    messages: list[Message]
    citations: list[Citation]
    suggestions: list[Suggestion]  # for the last message
    start: int = 1  # messages with lower order numbers were left out
    tokens_used: list[int] = []  # by the learner, since each time that was asked about


class Display:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def transcript(
        self,
        chatbot_id: UUID,
        learner: str,
        conversation_id: UUID | None = None,
        turn_id: UUID | None = None,
        *,
        newest: int | None = None,
        turns: int | None = None,
        before: int | None = None,
        used_since: Sequence[datetime] = (),
    ) -> Transcript | None:
        """One of the learner's conversations, by default the latest, or a part of it: one turn;
        its `newest` messages; or the last so many `turns` that begin `before` an order number."""
        ask = {
            "chatbot": chatbot_id,
            "learner": learner,
            "conversation": conversation_id,
            "turn": turn_id,
            "newest": newest,
            "turns": turns,
            "before": before,
            "used_since": used_since,
        }
        found = await self._database.call(_SQL["transcript"], msgspec.json.encode(ask))
        return msgspec.json.decode(found, type=Transcript) if found else None

    async def conversation(self, conversation_id: UUID) -> Conversation | None:
        rows = await self._database.execute(_SQL["conversation"], [conversation_id])
        return msgspec.json.decode(rows[0][0], type=Conversation) if rows else None

    async def conversations(
        self, chatbot_ids: Sequence[UUID], learner: str, most: int | None
    ) -> list[Conversation]:
        """Newest first."""
        params = [learner, list(chatbot_ids), most]
        rows = await self._database.execute(_SQL["conversations"], params)
        return [msgspec.json.decode(row, type=Conversation) for (row,) in rows]

    async def set_title(
        self, chatbot_id: UUID, learner: str, conversation_id: UUID, title: str
    ) -> bool:
        """Whether the learner has such a conversation."""
        texts = (str(each).encode() for each in (chatbot_id, learner, conversation_id, title))
        return await self._database.call(_SQL["set_title"], *texts) is not None

    async def rate(self, conversation_id: UUID, message_id: UUID, rating: int | None) -> bool:
        """Whether there is such an answer to rate."""
        params = [rating, conversation_id, message_id]
        return bool(await self._database.execute(_SQL["rate"], params))

    async def add_suggestions(
        self, conversation_id: UUID, message_id: UUID, texts: Sequence[str]
    ) -> None:
        params = {"conversation": conversation_id, "message": message_id, "texts": list(texts)}
        await self._database.execute(_SQL["add_suggestions"], params)
