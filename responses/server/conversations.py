"""`/conversations`, kept in the store of responses, so that every store can hold them.

A conversation is the records that name it, oldest first. Besides responses, these are *entries*,
whose `response` has the `object` `conversation.entry`. An entry holds one of:

- the conversation's `metadata`, of which the newest holds;
- one added item, as its input, so that deleting the item is deleting the entry;
- the id of an item that it `removes` from the conversation, while that item's response keeps it.
"""

import time
from collections.abc import Sequence
from typing import Any

from tutorium.responses.server.archive import MAX_CHAIN, Archive, in_history, is_entry, items_of
from tutorium.responses.server.checking import Fields, ListOf, check
from tutorium.responses.server.errors import BadRequest, NotFound, storage
from tutorium.responses.server.ids import new_id
from tutorium.responses.server.request import long_form
from tutorium.responses.server.schema import ITEM, Metadata
from tutorium.responses.server.screening import Screening
from tutorium.responses.server.seams import ENTRY, Record
from tutorium.responses.server.service import Service
from tutorium.responses.wire import Item, Json

_ITEMS = ListOf(ITEM, most=100)


class Conversations:
    def __init__(self, archive: Archive, service: Service) -> None:
        self._archive, self._service = archive, service
        self.screening = Screening()

    async def create(self, caller: str, body: Json) -> Json:
        check(body, Fields(optional={"items": _ITEMS, "metadata": Metadata}))
        id = new_id("conv", None)
        items = await self._resolve(caller, id, body.get("items") or [])
        head = await self._enter(caller, id, metadata=body.get("metadata") or {})
        for item in items:
            await self._enter(caller, id, [item])
        return _described(id, [head])

    async def get(self, caller: str, id: str) -> Json:
        return _described(id, await self._records(caller, id))

    async def update(self, caller: str, id: str, body: Json) -> Json:
        check(body, Fields(optional={"metadata": Metadata}))
        records = await self._records(caller, id)
        created_at = _described(id, records)["created_at"]
        metadata = body.get("metadata") or {}
        head = await self._enter(caller, id, metadata=metadata, created_at=created_at)
        for old in _heads(records):
            await self._erase(caller, old)
        return _described(id, [head])

    async def delete(self, caller: str, id: str) -> Json:
        records = await self._records(caller, id)
        if any(record.running and not record.abandoned for record in records):
            raise BadRequest("A response of the conversation is running. Cancel it first.")
        for record in records:
            await self._erase(caller, record)
        return {"id": id, "object": "conversation.deleted", "deleted": True}

    async def items(self, caller: str, id: str) -> list[Item]:
        return items_of(filter(in_history, await self._records(caller, id)), ())

    async def item(self, caller: str, id: str, item_id: str) -> Item:
        return _find(item_id, await self._records(caller, id))

    async def add(self, caller: str, id: str, body: Json) -> list[Item]:
        check(body, Fields({"items": _ITEMS}))
        records = await self._records(caller, id)
        items = await self._resolve(caller, id, body["items"])
        if len(records) + len(items) > MAX_CHAIN:
            problem = f"A conversation holds at most {MAX_CHAIN} responses and added items."
            raise BadRequest(problem, param="items")
        for item in items:
            await self._enter(caller, id, [item])
        return items

    async def remove(self, caller: str, id: str, item_id: str) -> Json:
        records = await self._records(caller, id)
        _find(item_id, records)
        holders = [r for r in records if any(item["id"] == item_id for item in r.items)]
        if not all(map(is_entry, holders)):
            await self._enter(caller, id, removes=item_id)
        for entry in filter(is_entry, holders):
            await self._erase(caller, entry)
        return _described(id, records)

    async def _records(self, caller: str, id: str) -> list[Record]:
        with storage():
            records = await self._archive.store.in_conversation(caller, id)
        if not records:
            raise NotFound(f"There is no conversation {id[:100]}.")
        return records

    async def _resolve(self, caller: str, id: str, items: list[Item]) -> list[Item]:
        resolved = await self._archive.resolve(caller, list(map(long_form, items)), id, "items")
        return await self.screening.items(resolved)

    async def _enter(self, caller: str, id: str, items: Sequence[Item] = (), **more: Any) -> Record:
        entry = {
            "id": new_id("entry", id),
            "object": ENTRY,
            "created_at": int(time.time()),
            "status": "completed",
            "model": "",
            "output": [],
            "conversation": {"id": id},
        }
        record = Record(entry | more, list(items), [])
        with storage():
            await self._archive.store.create(caller, record, 0)
        return record

    async def _erase(self, caller: str, record: Record) -> None:
        if is_entry(record):
            with storage():
                await self._archive.store.delete(caller, record.id)
        else:
            await self._service.delete(caller, record.id)


def _heads(records: list[Record]) -> list[Record]:
    return [record for record in records if is_entry(record) and "metadata" in record.response]


def _described(id: str, records: list[Record]) -> Json:
    """One that only responses have named has no metadata."""
    heads = _heads(records)
    return {
        "id": id,
        "object": "conversation",
        "created_at": min(record.response["created_at"] for record in records),
        "metadata": heads[-1].response["metadata"] if heads else {},
    }


def _find(item_id: str, records: list[Record]) -> Item:
    for item in items_of(filter(in_history, records), ()):
        if item["id"] == item_id:
            return item
    raise NotFound(f"The conversation has no item {item_id[:100]}.")
