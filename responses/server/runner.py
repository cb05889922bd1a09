"""Starts and owns the runs of one process, and shuts them down."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import trio

from tutorium.responses.server.archive import SERVER_STOPPED, Archive, is_entry, items_of, key_of
from tutorium.responses.server.context import Context, Handler, Sender
from tutorium.responses.server.draft import cancellation
from tutorium.responses.server.errors import ApiError, BadRequest, storage, unavailable
from tutorium.responses.server.ids import RESPONSE_PREFIX, new_id
from tutorium.responses.server.request import Creation, parse_body, read_creation
from tutorium.responses.server.run import SAVE_SECONDS, ResponseRun, id_taken
from tutorium.responses.server.screening import Screening
from tutorium.responses.server.seams import Record
from tutorium.responses.server.settings import Settings
from tutorium.responses.wire import Item


class Runner:
    def __init__(self, handler: Handler, archive: Archive, settings: Settings) -> None:
        self.settings = settings
        self.screening = Screening()
        self._handler, self._archive = handler, archive
        self._runs: dict[str, ResponseRun] = {}
        self._nursery: trio.Nursery | None = None
        self.stopping = trio.Event()

    @property
    def ready(self) -> bool:
        return self._nursery is not None and not self.stopping.is_set()

    def find(self, caller: str, response_id: str) -> ResponseRun | None:
        return self._runs.get(key_of(caller, response_id))

    async def host_runs(self, task_status: trio.TaskStatus[None]) -> None:
        """Own every run. When cancelled, ends those that remain as failed."""
        self.stopping = trio.Event()
        async with trio.open_nursery() as self._nursery:
            try:
                task_status.started()
                async with trio.open_nursery() as claiming:
                    if self.settings.resilient_background:
                        claiming.start_soon(self._rerun_abandoned)
                    await self.stopping.wait()
                    claiming.cancel_scope.cancel()
                with trio.move_on_after(self.settings.grace_seconds):
                    await self._wait_for_runs()
            finally:
                self.stopping.set()
                for run in self._runs.values():
                    run.stop(SERVER_STOPPED)

    async def shutdown(self) -> None:
        self.stopping.set()
        with trio.move_on_after(self.settings.grace_seconds + 2 * SAVE_SECONDS):
            await self._wait_for_runs()

    async def _wait_for_runs(self) -> None:
        for run in list(self._runs.values()):
            await run.finished.wait()

    async def create(
        self,
        sender: Sender,
        creation: Creation,
        raw_body: bytes,
        *,
        dictated_id: str | None = None,
        handler: Handler | None = None,
        unstored: Mapping[str, Record] | None = None,
    ) -> ResponseRun:
        """Return a run that was accepted; or has finished, if its caller waits for plain JSON.

        `handler` takes the place of the server's. `unstored` can be continued as if it were stored.
        """
        self._admit()
        caller, archive = sender.caller, replace(self._archive, unstored=unstored or {})
        relative = creation.echo["previous_response_id"] or creation.conversation
        response_id = dictated_id or new_id(RESPONSE_PREFIX, relative)
        earlier = await archive.earlier(caller, creation)
        items = await archive.resolve(caller, creation.input, response_id)
        if creation.echo["store"]:
            items = await self.screening.items(items)
        if creation.checks_outputs and earlier:
            _check_outputs(items_of(earlier, items), items)
        context = self._context(sender, response_id, creation, raw_body, items, earlier)
        run = ResponseRun(context, creation, self._archive, self.settings)
        if dictated_id and (
            await self._archive.get(caller, [dictated_id]) or run.key in self._runs
        ):
            raise id_taken()
        self._start(run, handler or self._handler)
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

    async def _rerun_abandoned(self) -> None:
        while True:
            # One that is claimed and then cannot start ends as failed when its lease is over.
            with suppress(ApiError), storage():
                while self._admit() and (
                    record := await self._archive.store.claim(self.settings.lease_seconds)
                ):
                    await self._rerun(record)
            await trio.sleep(self.settings.lease_seconds / 2)

    async def _rerun(self, record: Record) -> None:
        assert record.rerun is not None
        caller = record.rerun["caller"]
        sender = Sender(caller, record.rerun["headers"], record.rerun.get("query", {}))
        raw_body = record.rerun["raw_body"].encode("latin-1")
        creation = read_creation(parse_body(raw_body), self.settings.default_model)
        earlier = await self._archive.get(caller, record.earlier)
        context = self._context(sender, record.id, creation, raw_body, record.input, earlier)
        run = ResponseRun(context, creation, self._archive, self.settings, record)
        if run.key not in self._runs:  # it is, if its lease ran out only for want of the store
            self._start(run, self._handler)

    def _context(
        self,
        sender: Sender,
        response_id: str,
        creation: Creation,
        raw_body: bytes,
        items: list[Item],
        earlier: list[Record],
    ) -> Context:
        history = items_of(earlier, items)
        if self.settings.history_limit is not None:
            history = history[max(0, len(history) - self.settings.history_limit) :]
        return Context(
            response_id=response_id,
            caller=sender.caller,
            body=creation.body,
            raw_body=raw_body,
            input=items,
            history=history,
            earlier=[record.response for record in earlier if not is_entry(record)],
            headers=sender.headers,
            query=sender.query,
            history_ids=[record.id for record in earlier],
            shutdown=self.stopping,
        )

    def _start(self, run: ResponseRun, handler: Handler) -> None:
        self._admit().start_soon(self._run, run, handler)
        self._runs[run.key] = run

    def _admit(self) -> trio.Nursery:
        if self._nursery is None or not self.ready:
            problem = "The server is not taking requests."
        elif len(self._runs) >= self.settings.max_running:
            problem = "The server is running as many responses as it may."
        else:
            return self._nursery
        raise unavailable(problem)

    async def _run(self, run: ResponseRun, handler: Handler) -> None:
        try:
            await run.main(handler)
        finally:
            del self._runs[run.key]


def _check_outputs(history: list[Item], items: list[Item]) -> None:
    calls = {item["call_id"] for item in history + items if item["type"] == "function_call"}
    for item in items:
        if item["type"] == "function_call_output" and item["call_id"] not in calls:
            raise BadRequest(f"There is no function call {item['call_id']}.", param="input")
