"""What each route does, apart from HTTP."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress

import trio

from tutorium.responses.server.archive import SERVER_STOPPED, Archive, items_of, key_of
from tutorium.responses.server.context import Context, Handler
from tutorium.responses.server.draft import cancellation
from tutorium.responses.server.errors import ApiError, BadRequest, StorageFailure, storage
from tutorium.responses.server.ids import new_response_id
from tutorium.responses.server.replay import Replay
from tutorium.responses.server.request import Creation
from tutorium.responses.server.run import SAVE_SECONDS, Run, id_taken
from tutorium.responses.server.settings import Settings
from tutorium.responses.wire import Item, Json

POLL_SECONDS = 0.1


class Service:
    def __init__(self, handler: Handler, archive: Archive, settings: Settings) -> None:
        self.settings = settings
        self._handler, self._archive = handler, archive
        self._runs: dict[str, Run] = {}
        self._nursery: trio.Nursery | None = None
        self._shutdown = trio.Event()

    @property
    def ready(self) -> bool:
        return self._nursery is not None and not self._shutdown.is_set()

    async def host_runs(self, task_status: trio.TaskStatus[None]) -> None:
        """Own every run. When cancelled, ends those that remain as failed."""
        self._shutdown = trio.Event()
        async with trio.open_nursery() as self._nursery:
            try:
                task_status.started()
                await self._shutdown.wait()
                with trio.move_on_after(self.settings.grace_seconds):
                    await self._wait_for_runs()
            finally:
                self._shutdown.set()
                for run in self._runs.values():
                    run.stop(SERVER_STOPPED)

    async def shutdown(self) -> None:
        self._shutdown.set()
        with trio.move_on_after(self.settings.grace_seconds + 2 * SAVE_SECONDS):
            await self._wait_for_runs()

    async def _wait_for_runs(self) -> None:
        for run in list(self._runs.values()):
            await run.finished.wait()

    async def create(
        self,
        caller: str,
        creation: Creation,
        raw_body: bytes,
        headers: Mapping[str, str],
        dictated_id: str | None,
    ) -> Run:
        """Return a run that was accepted; or has finished, if its caller waits for plain JSON."""
        self._admit()
        relative = creation.echo["previous_response_id"] or creation.conversation
        response_id = dictated_id or new_response_id(relative)
        earlier = await self._archive.earlier(caller, creation)
        items = await self._archive.resolve(caller, creation.input, response_id)
        history = items_of(earlier, items)
        if self.settings.history_limit is not None:
            history = history[max(0, len(history) - self.settings.history_limit) :]
        context = Context(
            response_id=response_id,
            caller=caller,
            body=creation.body,
            raw_body=raw_body,
            input=items,
            history=history,
            earlier=[record.response for record in earlier],
            headers=headers,
            shutdown=self._shutdown,
        )
        run = Run(context, creation, self._archive, self.settings)
        if dictated_id and (
            await self._archive.get(caller, [dictated_id]) or run.key in self._runs
        ):
            raise id_taken()
        self._admit().start_soon(self._run, run)
        self._runs[run.key] = run
        try:
            await run.accepted.wait()
            if not run.background and not creation.stream:
                await run.finished.wait()
        except BaseException:
            run.stop(cancellation())  # even in the background, since nobody has learned its id
            raise
        if run.refusal:
            raise run.refusal
        return run

    def _admit(self) -> trio.Nursery:
        if self._nursery is None or not self.ready:
            problem = "The server is not taking requests."
        elif len(self._runs) >= self.settings.max_running:
            problem = "The server is running as many responses as it may."
        else:
            return self._nursery
        raise ApiError(503, problem, code="service_unavailable", headers={"Retry-After": "1"})

    async def _run(self, run: Run) -> None:
        try:
            await run.main(self._handler)
        finally:
            del self._runs[run.key]

    async def get(self, caller: str, response_id: str) -> Json:
        record = await self._archive.load(caller, response_id)
        run = self._runs.get(key_of(caller, response_id))
        return run.snapshot() if run and record.running else record.response

    async def replay(
        self, caller: str, response_id: str, after: int, seconds: float
    ) -> AsyncGenerator[bytes, None]:
        record = await self._archive.load(caller, response_id)
        if not record.replayable:
            problem = "Only a response created with background and stream can be streamed again."
            raise BadRequest(problem, param="stream")
        if run := self._runs.get(key_of(caller, response_id)):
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
            with trio.move_on_after(self.settings.grace_seconds), suppress(StorageFailure):
                if run := self._runs.get(key):
                    run.stop(cancellation())
                    await run.finished.wait()
                else:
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
        if run := self._runs.get(key):  # its last frames may not be in the log yet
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
