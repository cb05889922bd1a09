"""Files are read in a child process.

A parser that hangs or crashes then costs one file, holds no lock that turns need, and its
libraries never enter the server's memory. Requests are lines of JSON. Replies are MessagePack, each
after its length.
"""

import gc
import hashlib
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

import msgspec
import trio

from tutorium.course.album import Album, Order
from tutorium.course.document import LeftOut
from tutorium.course.material import Picture

READ_SECONDS = 120
THOROUGH_SECONDS = 1800  # between two reports of its progress
READ_MEMORY_GB = 4
PROCESSES = 4  # for all of a node's courses, which each read one file at a time for a source
IDLE_SECONDS = 3
_HEAD = 4  # bytes that give a reply's length


class Request(msgspec.Struct, frozen=True, tag=True):
    path: str
    file: bytes  # the name on disk, which need not be valid Unicode
    digest: str = ""  # what its bytes must be, since the reading is stored under it
    title: str | None = None
    preface: str = ""
    others: dict[
        str, bytes
    ] = {}  # by its path in the course, each file that this one may include or show
    thorough: bool = False  # do what a first reading left unfinished, however slow
    language: str = "en"  # the course's, for a thorough reading


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    failure: str | None = None  # why there is no document
    may_pass: bool = False  # a failure or a flaw may be the machine's, not the file's
    unfinished: bool = False  # a thorough reading would add to it


class Reply(msgspec.Struct, frozen=True):
    outcome: Outcome
    document: str | None = None  # as JSON, which is only stored here
    album: bytes | None = None  # likewise
    picture: Picture | None = None  # in reply to an `Order`
    progress: tuple[int, int] | None = None  # scanned pages done, and in all; more replies follow


OnProgress: TypeAlias = Callable[[int, int], object]


class ReaderProcess:
    """Starts its process when first needed. One request at a time."""

    def __init__(self, seconds: float = READ_SECONDS) -> None:
        self._seconds = seconds
        self._process: trio.Process | None = None

    async def draw(self, order: Order) -> Picture | None:
        """Raises `LeftOut`."""
        if (reply := await self.read(order)).outcome.failure:
            raise LeftOut(reply.outcome.failure)
        return reply.picture

    async def read(self, request: Request | Order, on_progress: OnProgress | None = None) -> Reply:
        if self._process is None:
            # -P: a course's own random.py in the working folder must not be imported.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = await trio.lowlevel.open_process(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        assert self._process.stdin is not None and self._process.stdout is not None
        is_slow = isinstance(request, Request) and request.thorough
        received, seconds = bytearray(), THOROUGH_SECONDS if is_slow else self._seconds
        with trio.move_on_after(seconds) as timer, suppress(trio.BrokenResourceError):
            await self._process.stdin.send_all(msgspec.json.encode(request) + b"\n")
            async for chunk in self._process.stdout:
                received += chunk
                while len(received) >= (end := _HEAD + int.from_bytes(received[:_HEAD])):
                    reply = msgspec.msgpack.decode(memoryview(received)[_HEAD:end], type=Reply)
                    if reply.progress is None:
                        return reply
                    del received[:end]
                    timer.deadline = trio.current_time() + seconds
                    if on_progress:
                        on_progress(*reply.progress)
        await self.aclose()
        how = (
            f"took more than {seconds:g} seconds"
            if timer.cancelled_caught
            else "crashed the parser"
        )
        return Reply(Outcome(f"reading it {how}", may_pass=True))

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError, PermissionError):  # it has ended already
                os.killpg(process.pid, signal.SIGKILL)  # with any Pandoc or Tesseract that it runs
            with trio.move_on_after(5, shield=True):
                for pipe in filter(None, (process.stdin, process.stdout)):
                    await pipe.aclose()
                await process.wait()


class Readers:
    """A node's reader processes. They take turns file by file, and end when idle."""

    def __init__(self) -> None:
        self._turns = trio.CapacityLimiter(PROCESSES)
        self._slow_turns = trio.CapacityLimiter(1)
        self._idle: list[ReaderProcess] = []
        self._used = trio.Event()

    async def read(self, request: Request, on_progress: OnProgress | None = None) -> Reply:
        async with self._slow_turns if request.thorough else self._turns:
            process = self._idle.pop() if self._idle else ReaderProcess()
            try:
                reply = await process.read(request, on_progress)
            except BaseException:  # its reply must not pass for the next request's
                await process.aclose()
                raise
            self._idle.append(process)
            self._used.set()
            return reply

    async def end_when_idle(self) -> None:
        """Runs until cancelled."""
        try:
            while True:
                self._used = trio.Event()
                with trio.move_on_after(IDLE_SECONDS if self._idle else float("inf")):
                    await self._used.wait()
                while self._idle and not self._used.is_set():
                    await self._idle.pop().aclose()
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()


def _other(request: Request, path: str) -> bytes:
    if path not in request.others:
        raise LeftOut("it is not in the course")
    return Path(os.fsdecode(request.others[path])).read_bytes()


def reply_to(request: Request, send: Callable[[Reply], None] = lambda reply: None) -> Reply:
    """Reads in this process. Its imports are here so that the server never loads them."""
    from tutorium.course.formats import pandoc, tesseract
    from tutorium.course.formats.ocr import Ocr
    from tutorium.course.indexing.reading import read_document

    def may_pass(*causes: str) -> bool:
        return any(pandoc.MISSING in each or tesseract.MISSING in each for each in causes)

    ocr = Ocr(
        partial(tesseract.read_lines, request.language),
        lambda done, total: send(Reply(Outcome(), progress=(done, total))),
    )
    try:
        data = Path(os.fsdecode(request.file)).read_bytes()
        if request.digest and hashlib.sha256(data).hexdigest() != request.digest:
            raise OSError(0, "it changed as it was read")
        document = read_document(
            request.path,
            data,
            title=request.title,
            preface=request.preface,
            files=partial(_other, request),
            album=(album := Album()),
            ocr=ocr if request.thorough else None,
        )
    except LeftOut as error:
        is_machines = isinstance(error.__cause__, ImportError | MemoryError | OSError)
        return Reply(Outcome(str(error), is_machines or may_pass(str(error))))
    except OSError as error:
        return Reply(Outcome(f"it cannot be opened ({error.strerror})", may_pass=True))
    return Reply(
        Outcome(None, may_pass(*document.problems), document.unfinished),
        msgspec.json.encode(document).decode(),
        msgspec.msgpack.encode(album) if album.layouts or album.figures else None,
    )


def _draw(order: Order) -> Reply:
    from tutorium.course.pictures.drawing import draw

    return Reply(Outcome(), picture=draw(order))


def _serve() -> None:
    with suppress(ValueError, OSError):  # a lower limit may be in force already
        resource.setrlimit(resource.RLIMIT_DATA, (READ_MEMORY_GB << 30, READ_MEMORY_GB << 30))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy would set memory aside for every core
    gc.set_threshold(50_000)  # a reading makes many objects, and few of them are in cycles
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply

    def send(reply: Reply) -> None:
        packed = msgspec.msgpack.encode(reply)
        replies.writelines([len(packed).to_bytes(_HEAD), packed])
        replies.flush()

    for line in sys.stdin.buffer:
        request: Request | Order = msgspec.json.decode(line, type=Request | Order)
        send(_draw(request) if isinstance(request, Order) else reply_to(request, send))


if __name__ == "__main__":
    _serve()
