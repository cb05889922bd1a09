"""What the catalog stores. Settings are JSON to this layer, which encrypts their secrets."""

import json
import random
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.secret_key import SecretKey

_SQL = load_queries("catalog")
MOST_NODES = 64


class Changes(Struct, frozen=True):
    """What teachers have changed of one chatbot, by each setting's dotted name."""

    values: dict[str, Any] = {}
    revisions: dict[str, int] = {}  # of each setting's latest change or reset
    unreadable: tuple[str, ...] = ()  # the secrets that another key encrypted

    @property
    def revision(self) -> int:
        return max(self.revisions.values(), default=0)


class Stored(Struct, frozen=True):
    version: int = 0
    models: dict[str, str] = {}  # oldest first
    courses: dict[str, str] = {}
    chatbots: dict[str, str] = {}
    made: frozenset[str] = frozenset()  # the chatbots that were made with a course of their own
    example_removed: bool = False
    pages: dict[str, str] = {}  # for each course, a token that changes whenever its pages do
    changes: dict[UUID, Changes] = {}
    platforms: dict[UUID, dict[str, Any]] = {}  # the LMSs that have registered themselves
    # By name or key: the secrets that another key encrypted, and which have stand-ins above.
    unreadable_of_models: dict[str, tuple[str, ...]] = {}
    unreadable_of_chatbots: dict[str, tuple[str, ...]] = {}

    def __repr__(self) -> str:
        return f"Stored(version={self.version})"  # the rest holds keys


class Pulse(Struct, frozen=True):
    version: int
    now: datetime
    nodes: int  # those that are alive, counted up to `MOST_NODES`
    undelivered: frozenset[UUID]  # the chatbots with a teacher's answer that no actor has stored
    private_here: frozenset[UUID]  # the chatbots noted as having transcripts off on this node
    private_abandoned: bool  # whether a node has died and left such a note


class CatalogTable:
    def __init__(self, database: Database, node: UUID, key: SecretKey) -> None:
        self._execute = database.execute
        self._node, self._key = node, key

    async def pulse(self) -> Pulse:
        params = {"node": self._node, "most": MOST_NODES, "draw": random.randrange(2**15)}
        [(text,)] = await self._execute(_SQL["pulse"], params)
        return msgspec.json.decode(text, type=Pulse)

    async def plain_models(self, add: list[str], remove: list[str]) -> list[str]:
        [(digests,)] = await self._execute(_SQL["plain_models"], {"add": add, "remove": remove})
        return list(digests)

    async def read(self) -> Stored:
        [(text,)] = await self._execute(_SQL["read"])
        raw = json.loads(text)
        for changes in raw["changes"].values():
            changes["unreadable"] = self._key.unseal(changes["values"])
        for table in "models", "chatbots":
            unreadable = raw[f"unreadable_of_{table}"] = {}
            for name, settings in raw[table].items():
                if lost := self._key.unseal(opened := json.loads(settings)):
                    unreadable[name] = lost
                raw[table][name] = json.dumps(opened)
        return msgspec.convert(raw, Stored)

    async def change(self, chatbot_id: UUID, key: str, seen: Changes, new: Changes) -> bool:
        """Stores nothing, and returns False, if what is stored is no longer `seen`."""
        parts = {"values": new.values, "revisions": new.revisions, "seen": seen.revisions}
        texts = {name: msgspec.json.encode(part).decode() for name, part in parts.items()}
        texts["values"] = self._key.seal(texts["values"])
        return bool(
            await self._execute(_SQL["change"], texts | {"chatbot": chatbot_id, "key": key})
        )

    async def begin_private(self, begun: Sequence[tuple[UUID, str, datetime]]) -> None:
        """For each chatbot's id and key, hide for good what is said from that moment on."""
        ids, keys, since = map(list, zip(*begun, strict=True))
        params = {"node": self._node, "ids": ids, "keys": keys, "since": since}
        await self._execute(_SQL["begin_private"], params)

    async def end_private(self, still: Collection[UUID]) -> None:
        """End each such period that neither `still` nor another living node keeps open."""
        params = {"node": self._node, "still": list(still), "now": datetime.now(UTC)}
        await self._execute(_SQL["end_private"], params)

    async def put_model(self, name: str, settings: str) -> None:
        await self._execute(_SQL["put_model"], [name, self._key.seal(settings)])

    async def remove_model(self, name: str) -> bool:
        return bool(await self._execute(_SQL["remove_model"], [name]))
