"""One response, from its handler's start to its last event.

- A run outlives its request, and only `stop` cancels its handler.
- The last event is sent after the write that it reports.
- The first ending to reach the store stands. If another process ended the response, the handler
  is cancelled and the stream reports that ending.
- Only a response that is not streamed may run again, since no event can be taken back.
- A foreground response is written once, at its end. A background one is written before it is
  accepted, and again and again while it runs, which renews its lease.
"""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from math import inf

import msgspec
import trio

from tutorium.responses.foreign import foreign_code
from tutorium.responses.listeners import Listeners
from tutorium.responses.server.archive import SERVER_STOPPED, Archive, key_of
from tutorium.responses.server.codec import to_wire
from tutorium.responses.server.context import Context, Handler
from tutorium.responses.server.draft import (
    ResponseDraft,
    cancellation,
    ended,
    failure,
    incompletion,
)
from tutorium.responses.server.errors import (
    ApiError,
    ProtocolError,
    StorageFailure,
    refusal_for,
    storage,
)
from tutorium.responses.server.request import Creation
from tutorium.responses.server.seams import Record
from tutorium.responses.server.settings import Settings
from tutorium.responses.server.steering import may_interrupt
from tutorium.responses.server.stream import Stream
from tutorium.responses.wire import Json

SAVE_SECONDS = 5
RETRY_SECONDS = 0.5
PUBLISH_SECONDS = 0.02  # frames within this time share a write to the event log
READER_SECONDS = 10  # for a foreground stream's reader to begin
FRAMES_PER_WRITE = 1_000

_FAILURE_CODES = {429: "rate_limit_exceeded", 400: "invalid_prompt"}


def id_taken() -> ApiError:
    return ApiError(409, "A response with that id exists.", param="x-agent-response-id")


class ResponseRun:
    def __init__(
        self,
        context: Context,
        creation: Creation,
        archive: Archive,
        settings: Settings,
        claimed: Record | None = None,
    ) -> None:
        self.context = context
        self.key = key_of(context.caller, context.response_id)
        self.background: bool = creation.echo["background"]
        self.accepted = trio.Event()  # it has started, or it never will: see `refusal`
        self.finished = trio.Event()
        self.refusal: ApiError | None = None
        self._creation, self._archive, self._settings = creation, archive, settings
        self._draft = ResponseDraft(
            creation.response(context.response_id), self._on_frame, creation.framing
        )
        earlier = list(context.history_ids)
        replayable = self.background and creation.stream
        rerun = None
        if claimed:
            self._draft.response["created_at"] = claimed.response["created_at"]
        elif settings.resilient_background and self.background and not creation.stream:
            raw_body = context.raw_body.decode("latin-1")
            sender = {"caller": context.caller, "headers": context.headers, "query": context.query}
            rerun = sender | {"raw_body": raw_body}
        self._record = Record({}, to_wire(context.input), earlier, replayable, rerun=rerun)
        self._is_claimed = claimed is not None
        self._final: Json | None = None
        self._frames: list[bytes] = []
        self._published = 0
        self._readers = Listeners()
        self._scope = trio.CancelScope()
        self._stopped: Json | None = None
        self._started = trio.Event()
        self._handled = trio.Event()
        if claimed:  # it was accepted long ago, so a refusal can only fail it
            self._draft.start()

    def snapshot(self) -> Json:
        return self._final or self._draft.snapshot()

    def record(self) -> Record:
        return msgspec.structs.replace(self._record, response=self.snapshot())

    def steer(self) -> None:
        """End the response as `steered` between two items, if the handler writes that many."""

        def interrupt(next_type: str) -> None:
            if may_interrupt(self._draft.response["output"], next_type):
                self.stop(incompletion("steered"))

        if not self.finished.is_set():
            self._draft.between_items = interrupt

    def stop(self, ending: Json) -> None:
        """Cancel the handler, and end the response so. Does nothing once the handler has ended."""
        if not self._handled.is_set():
            self._stopped = self._stopped or ending
            self._scope.cancel()

    def expect_reader(self) -> None:
        """A client that leaves before the body begins is noticed only by its absence."""
        self._scope.relative_deadline = READER_SECONDS

    async def read(
        self, after: int, seconds: float, offer: Callable[[bytes], bool] | None = None
    ) -> AsyncGenerator[bytes, None]:
        """Yield the frames numbered above `after`, and nothing after `seconds` of silence.

        While this waits, each new frame goes to `offer` first, and is not yielded if accepted.
        """
        position, spoke = after + 1, trio.current_time()
        self._scope.deadline = inf

        def pass_on() -> bool:
            nonlocal position, spoke
            is_next = position == len(self._frames) - 1 and self._final is None
            if not (is_next and offer and offer(self._frames[position])):
                return False
            position, spoke = position + 1, trio.current_time()
            return True

        while position < len(self._frames) or self._final is None:
            frames = self._frames[position : position + FRAMES_PER_WRITE]
            if frames or trio.current_time() >= spoke + seconds:
                position += len(frames)
                yield b"".join(frames)
                spoke = trio.current_time()
            else:
                with trio.move_on_at(spoke + seconds):
                    await self._readers.listen(pass_on)

    async def main(self, handler: Handler) -> None:
        """Ignores outside cancellation, so that an ending is always stored."""
        with trio.CancelScope(shield=True):
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._handle, handler)
                if await self._accept():
                    if self.background:
                        tasks.start_soon(self._renew_lease)
                        tasks.start_soon(self._hear_cancellation)
                    if self._record.replayable:
                        tasks.start_soon(self._keep_publishing)
                    await self._handled.wait()
                    await self._finish()
                tasks.cancel_scope.cancel()
            if self._record.replayable and self._final is not None:
                with trio.move_on_after(SAVE_SECONDS):
                    while not await self._publish():  # noqa: ASYNC110
                        await trio.sleep(RETRY_SECONDS)
            self._draft.let_go()
            self.finished.set()

    def _on_frame(self, frame: bytes) -> None:
        self._started.set()
        if self._creation.stream:
            self._frames.append(frame)
            self._readers.notify()
            self._draft.is_awaited = not self._readers.has_sleeper

    async def _handle(self, handler: Handler) -> None:
        draft = self._draft
        try:
            with self._scope, foreign_code():
                await handler(self.context, Stream(draft))
            if self._scope.cancel_called:
                draft.ending = self._stopped or cancellation()
            elif draft.scopes:
                raise ProtocolError("the handler returned while an item was open")
            draft.ending = draft.ending or {"status": "completed"}
            draft.start()
        except Exception as error:
            refusal = refusal_for(error)
            code = _FAILURE_CODES.get(refusal.status, "server_error")
            draft.ending = self._stopped or failure(refusal.message, code)
            if not draft.count:
                self.refusal = refusal
        self._started.set()
        self._handled.set()

    async def _accept(self) -> bool:
        awaited = self.background or self._creation.stream
        with trio.move_on_after(self._settings.start_seconds if awaited else inf):
            await self._started.wait()
        if self.refusal is None:
            self._draft.start()
            if self.background and not self._is_claimed:
                try:
                    await self._create(self._draft.snapshot())
                except ApiError as error:
                    self.refusal = error
        self.accepted.set()
        return self.refusal is None

    async def _create(self, response: Json) -> None:
        record = msgspec.structs.replace(self._record, response=response)
        lease_seconds = self._settings.lease_seconds
        with storage(), trio.fail_after(SAVE_SECONDS):
            if not await self._archive.store.create(self.context.caller, record, lease_seconds):
                raise id_taken()

    async def _update(self, response: Json) -> bool:
        lease_seconds = self._settings.lease_seconds
        with storage(), trio.fail_after(SAVE_SECONDS):
            return await self._archive.store.update(self.context.caller, response, lease_seconds)

    async def _finish(self) -> None:
        assert self._draft.ending is not None
        if self._record.rerun and self._draft.ending is SERVER_STOPPED:
            return  # its lease runs out, and the next server claims it
        final = ended(self._draft.snapshot(), self._draft.ending)
        try:
            if self.background:
                final = await self._store_ending(final)
            elif final["store"]:
                await self._create(final)
        except ApiError:
            error = StorageFailure()
            final = ended(final, failure(error.message, error.code))
            if not self.background and not self._creation.stream:
                self.refusal = error
        self._final = final
        self._draft.finish(final)

    async def _store_ending(self, final: Json) -> Json:
        """Return the ending that stands. Nobody will ask again, so a failure is retried."""
        with trio.move_on_after(min(SAVE_SECONDS, self._settings.lease_seconds)):
            while True:
                with suppress(StorageFailure):
                    if await self._update(final):
                        return final
                    stored = await self._archive.get(self.context.caller, [final["id"]])
                    if stored:
                        return stored[0].response
                    self._published = self._draft.count + 1  # deleted: its log must stay gone
                    return ended(final, cancellation())
                await trio.sleep(RETRY_SECONDS)
        raise StorageFailure

    async def _renew_lease(self) -> None:
        """Also keeps the snapshot that other processes see fresh."""
        while True:
            await trio.sleep(self._settings.lease_seconds / 5)
            with suppress(StorageFailure):
                if not await self._update(self._draft.snapshot()):
                    self.stop(cancellation())

    async def _hear_cancellation(self) -> None:
        while True:
            with suppress(StorageFailure), storage():
                await self._archive.cancellation.wait(self.key)
                return self.stop(cancellation())
            await trio.sleep(RETRY_SECONDS)

    async def _keep_publishing(self) -> None:
        while True:
            if self._published == len(self._frames):
                await self._readers.listen()
            await trio.sleep(PUBLISH_SECONDS if await self._publish() else RETRY_SECONDS)

    async def _publish(self) -> bool:
        with suppress(StorageFailure), storage():
            while frames := self._frames[self._published : self._published + FRAMES_PER_WRITE]:
                await self._archive.events.append(self.key, self._published, frames)
                self._published += len(frames)
            return True
        return False
