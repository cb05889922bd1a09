"""What can be done with a stored response, whichever process runs it."""

from collections.abc import AsyncGenerator
from contextlib import suppress

import trio

from tutorium.responses.server.archive import Archive, items_of, key_of
from tutorium.responses.server.draft import cancellation
from tutorium.responses.server.errors import BadRequest, StorageFailure, storage
from tutorium.responses.server.replay import Replay
from tutorium.responses.server.run import SAVE_SECONDS
from tutorium.responses.server.runner import Runner
from tutorium.responses.wire import Item, Json

POLL_SECONDS = 0.1


class Service:
    def __init__(self, runner: Runner, archive: Archive) -> None:
        self._runner, self._archive = runner, archive

    async def get(self, caller: str, response_id: str) -> Json:
        record = await self._archive.load(caller, response_id)
        run = self._runner.find(caller, response_id)
        return run.snapshot() if run and record.running else record.response

    async def replay(
        self, caller: str, response_id: str, after: int, seconds: float
    ) -> AsyncGenerator[bytes, None]:
        record = await self._archive.load(caller, response_id)
        if not record.replayable:
            problem = "Only a response created with background and stream can be streamed again."
            raise BadRequest(problem, param="stream")
        if run := self._runner.find(caller, response_id):
            return run.read(after, seconds)
        replay = Replay(self._archive, caller, record, after)
        await replay.open()
        return replay.read(seconds)

    async def cancel(self, caller: str, response_id: str) -> Json:
        record = await self._archive.load(caller, response_id)
        if not record.response["background"]:
            raise BadRequest("Only a background response can be cancelled.")
        key = key_of(caller, response_id)
        if record.running:
            with trio.move_on_after(self._runner.settings.grace_seconds), suppress(StorageFailure):
                if run := self._runner.find(caller, response_id):
                    run.stop(cancellation())
                    await run.finished.wait()
                elif not record.abandoned:
                    with storage():
                        await self._archive.cancellation.send(key)
                    while record.running:
                        await trio.sleep(POLL_SECONDS)
                        record = await self._archive.load(caller, response_id)
            record = await self._archive.end(caller, record, cancellation())
        if (status := record.response["status"]) != "cancelled":
            raise BadRequest(f"The response cannot be cancelled: its status is {status}.")
        return record.response

    async def delete(self, caller: str, response_id: str) -> Json:
        record = await self._archive.load(caller, response_id)
        if record.running:
            raise BadRequest("A running response cannot be deleted. Cancel it first.")
        key = key_of(caller, response_id)
        if run := self._runner.find(caller, response_id):
            # Its last frames may not be in the log yet.
            with trio.move_on_after(SAVE_SECONDS):
                await run.finished.wait()
        with storage():
            if record.response["background"]:
                await self._archive.events.delete(key)
                await self._archive.cancellation.clear(key)
            await self._archive.store.delete(caller, response_id)
        return {"id": response_id, "object": "response", "deleted": True}

    async def input_items(self, caller: str, response_id: str) -> list[Item]:
        record = await self._archive.load(caller, response_id)
        return (
            items_of(await self._archive.get(caller, record.earlier), record.input) + record.input
        )
