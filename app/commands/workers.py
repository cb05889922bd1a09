"""`--workers`: a parent that owns the socket and the embedded database, and keeps N children.

Each child repeats the parent's command line, and is a node like any other. It has a line to its
parent, on which it says that it is ready, and whose closing tells it to drain and stop.
"""

import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import trio

from tutorium.config.settings import Config
from tutorium.core.telemetry import log
from tutorium.db.embedded.server import embedded_postgres
from tutorium.tutor import address_of

_VARIABLE = "_TUTORIUM_WORKER"
_RESTART_SECONDS = 1
_EXIT_SECONDS = 15  # beyond the drain: to hand turns back, and to give up on a silent database


@dataclass(frozen=True)
class Assignment:
    listener: socket.socket
    line: socket.socket
    speaks: bool  # one child reports on the courses for all
    embedded: bool
    metrics: Path  # a folder that all the children share

    def hold_database(self, config: Config) -> AbstractContextManager[object]:
        """Keep the embedded database up for this child's drain, even if the parent is killed."""
        folder = Path(config.server.data_dir)
        return embedded_postgres(folder, join=True) if self.embedded else nullcontext()

    async def serve_parent(self) -> None:
        """Say that this child is ready, and return when the parent wants it gone."""
        with trio.socket.from_stdlib_socket(self.line) as line, suppress(ConnectionError):
            await line.send(b"!")
            await line.recv(1)


def assignment() -> Assignment | None:
    if _VARIABLE not in os.environ:
        return None
    *numbers, metrics = os.environ.pop(_VARIABLE).split(" ", 4)
    listener, line, speaks, embedded = map(int, numbers)
    return Assignment(
        socket.socket(fileno=listener),
        socket.socket(fileno=line),
        bool(speaks),
        bool(embedded),
        Path(metrics),
    )


def supervise(
    config: Config, listener: socket.socket, count: int, say: Callable[[str], object]
) -> int:
    with ExitStack() as stack:
        url = config.server.database_url or stack.enter_context(
            embedded_postgres(Path(config.server.data_dir), report=say)
        )
        patience = config.server.drain_seconds + _EXIT_SECONDS
        metrics = stack.enter_context(tempfile.TemporaryDirectory(prefix="tutorium-"))
        parent = _Parent(listener, url, patience, metrics, embedded=not config.server.database_url)
        return trio.run(parent.run, count, say)


class _Parent:
    def __init__(
        self,
        listener: socket.socket,
        database_url: str,
        patience: float,
        metrics: str,
        *,
        embedded: bool,
    ) -> None:
        self._listener = listener
        self._database_url = database_url
        self._patience = patience  # seconds that a dismissed child has to end
        self._metrics = metrics
        self._embedded = embedded
        self._stopping = trio.Event()
        self._status = 0

    async def run(self, count: int, say: Callable[[str], object]) -> int:
        async with trio.open_nursery() as outer:
            outer.start_soon(self._obey_signals, outer.cancel_scope, say)
            async with trio.open_nursery() as children:
                # One at a time, so that the first indexes the course and the rest find it done.
                for number in range(count):
                    if not self._stopping.is_set():
                        await children.start(self._keep, number == 0)
                if not self._stopping.is_set():
                    say(f"Tutorium is ready at {address_of(self._listener)} with {count} workers")
            outer.cancel_scope.cancel()
        return self._status

    async def _obey_signals(
        self, everything: trio.CancelScope, say: Callable[[str], object]
    ) -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            await anext(signals)
            self._stopping.set()
            with suppress(OSError):  # Ctrl-C may have ended the reader of a pipe too
                say("Finishing any running answers. Press Ctrl-C to stop at once.")
            await anext(signals)
            everything.cancel()

    async def _keep(self, speaks: bool, task_status: trio.TaskStatus[None]) -> None:
        started = trio.Event()

        def on_ready() -> None:
            if not started.is_set():
                started.set()
                task_status.started()

        while not self._stopping.is_set():
            status = await self._run_child(speaks and not started.is_set(), on_ready)
            if not started.is_set() and not self._stopping.is_set():
                self._status = 1  # it has said what is wrong, and another would fare no better
                self._stopping.set()
            elif not self._stopping.is_set():
                log("a worker ended, and is started again", logging.ERROR, status=status)
                await trio.sleep(_RESTART_SECONDS)
        on_ready()

    async def _run_child(self, speaks: bool, on_ready: Callable[[], None]) -> int:
        ours, theirs = trio.socket.socketpair()
        with ours:
            with theirs:
                files = (self._listener.fileno(), theirs.fileno())
                orders = f"{files[0]} {files[1]} {speaks:d} {self._embedded:d} {self._metrics}"
                child = await trio.lowlevel.open_process(
                    [sys.executable, "-m", "tutorium", *sys.argv[1:]],
                    env=os.environ
                    | {_VARIABLE: orders, "TUTORIUM_DATABASE_URL": self._database_url},
                    pass_fds=files,
                    start_new_session=True,  # the terminal's Ctrl-C is for the parent
                )

            ready = trio.Event()

            async def attend() -> None:
                if await ours.recv(1):
                    ready.set()
                    on_ready()

            async def dismiss() -> None:
                await self._stopping.wait()
                # systemd signals every process itself, and a second signal would skip the drain.
                if ready.is_set():
                    ours.close()
                else:
                    child.terminate()
                await trio.sleep(self._patience)
                log("a worker did not stop, and is killed", logging.ERROR, worker=child.pid)
                child.kill()

            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(attend)
                    nursery.start_soon(dismiss)
                    status = await child.wait()
                    nursery.cancel_scope.cancel()
            finally:
                child.kill()
        return status
