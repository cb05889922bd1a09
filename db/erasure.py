"""Exporting and erasing a learner's data, and purging what has passed its retention period.

Usage rows are never deleted, since budgets are summed from them. They name their learner only
for the week in which the allowance needs that, and after an erasure only by a keyed alias.
Every step here can be repeated, and run on several nodes at once.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import trio

from tutorium.core.records import api_user
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("erasure")

RESPONSE_AGE = timedelta(days=30)  # how long a response of /v1 is kept at most
CONVERSATIONS_PER_BATCH = 200
USAGE_ROWS_PER_BATCH = 2_000
_REST_SECONDS = 0.05  # between batches, so that a large purge leaves the database to learners


class Holding(NamedTuple):
    """What one chatbot stores of one learner."""

    chatbot_id: UUID
    learner: str


class LearnerData:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def holdings(self, learners: Sequence[str]) -> list[Holding]:
        rows = await self._execute(_SQL["holdings"], {"learners": list(learners)})
        return [Holding(*row) for row in rows]

    async def known_as(self, name: str) -> list[str]:
        """The learners with this pseudonym, or this id at the site that signed them in."""
        return [learner for (learner,) in await self._execute(_SQL["known_as"], {"name": name})]

    async def export(self, holding: Holding) -> AsyncIterator[bytes]:
        """One JSON object, a conversation, a file or a response of `/v1` at a time."""
        whose = {"chatbot": holding.chatbot_id, "learner": holding.learner}
        [(summary,)] = await self._execute(_SQL["summary"], whose)
        yield summary.removesuffix("}").encode()
        for kind in ("conversation", "attachment", "response"):
            yield f', "{kind}s" : ['.encode()
            separator = "\n"
            for id, *_ in await self._execute(_SQL[f"{kind}s"], whose):
                for (text,) in await self._execute(_SQL[kind], whose | {"id": id}):
                    yield f"{separator}{text}".encode()
                    separator = ",\n"
            yield b"]"
        yield b"}\n"

    async def erase(
        self,
        holding: Holding,
        week: datetime,
        end: Callable[[UUID], Awaitable[None]] | None = None,
    ) -> int:
        """Returns the number of conversations. `week` is when the weekly allowance began.

        `end` is first given each conversation that an actor may be holding. Without it a running
        turn still stops, at its node's next heartbeat.
        """
        whose = {"chatbot": holding.chatbot_id, "learner": holding.learner}
        conversations = await self._execute(_SQL["conversations"], whose)
        for conversation_id, is_live in conversations:
            if is_live and end is not None:
                await end(conversation_id)
        ids = [conversation_id for conversation_id, _ in conversations]
        for first in range(0, len(ids), CONVERSATIONS_PER_BATCH):
            await self._execute(_SQL["erase"], {"ids": ids[first:][:CONVERSATIONS_PER_BATCH]})
        await self._execute(_SQL["erase_responses"], whose | {"nobody": api_user(None, "").key})
        await self._execute(_SQL["erase_unsent"], whose)
        await self._execute(_SQL["erase_practice"], whose)
        # Last, since ending a turn adds what it has spent.
        await self._execute(_SQL["disown_usage"], whose | {"week": week})
        return len(ids)


class Retention:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def note(self, periods: Sequence[tuple[UUID, str, int]]) -> None:
        """Each is a chatbot's id, its key and its days, which stand also once it is removed."""
        await self._execute(_SQL["note_retention"], [*map(list, zip(*periods, strict=True))])

    async def purge(self, week: datetime) -> int:
        """Returns the number of conversations. `week` is when the weekly allowance began."""
        purged = 0
        for chatbot_id, cutoff in await self._execute(_SQL["cutoffs"], {"week": week}):
            old = {"chatbot": chatbot_id, "cutoff": cutoff, "week": week}
            await self._in_batches("purge_answers", old, USAGE_ROWS_PER_BATCH)
            purged += await self._in_batches("purge", old, CONVERSATIONS_PER_BATCH)
            await self._in_batches("disown_expired_usage", old, USAGE_ROWS_PER_BATCH)
        await self.purge_responses(RESPONSE_AGE)
        await self._in_batches("purge_unsent", {}, CONVERSATIONS_PER_BATCH)
        await self._in_batches("purge_checks", {}, USAGE_ROWS_PER_BATCH)
        await self._in_batches("disown_past_usage", {"week": week}, USAGE_ROWS_PER_BATCH)
        await self._in_batches("forget_rates", {}, USAGE_ROWS_PER_BATCH)
        await self._in_batches("purge_staff_records", {}, USAGE_ROWS_PER_BATCH)
        return purged

    async def purge_responses(self, age: timedelta, chatbot_id: UUID | None = None) -> None:
        """Those of /v1 that are older: all, or one chatbot's."""
        old = {"age": age, "chatbot": chatbot_id}
        await self._in_batches("purge_responses", old, CONVERSATIONS_PER_BATCH)

    async def _in_batches(self, query: str, params: dict[str, Any], most: int) -> int:
        total = 0
        while count := len(await self._execute(_SQL[query], params | {"most": most})):
            total += count
            await trio.sleep(_REST_SECONDS)
        return total
