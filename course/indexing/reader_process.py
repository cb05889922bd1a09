"""Files are read in a child process.

A parser that hangs or crashes then costs one file, holds no lock that turns need, and its
libraries never enter the server's memory. Requests and replies are lines of JSON.
"""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import trio

from tutorium.course.document import LeftOut, Place, Served

READ_SECONDS = 120
READ_MEMORY_GB = 4


class Request(msgspec.Struct, frozen=True):
    path: str
    file: bytes  # the name on disk, which need not be valid Unicode
    show: tuple[str, ...]
    forced: bool
    others: dict[str, bytes] = {}  # by its path in the course, each file that this one may include
    hidden: str | None = None  # why learners do not get it, if that is known already
    place: Place = Place()
    zone: str | None = None


class Reply(msgspec.Struct, frozen=True):
    document: Served | None = None  # with `hidden`, not for learners
    left_out: str | None = None
    hidden: bool = False
    may_pass: bool = False


class ReaderProcess:
    """Starts its process when first needed. One request at a time."""

    def __init__(self, seconds: float = READ_SECONDS) -> None:
        self._seconds = seconds
        self._process: trio.Process | None = None

    async def read(self, request: Request) -> Reply:
        if self._process is None:
            # -P: a course's own random.py in the working folder must not be imported.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = await trio.lowlevel.open_process(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        assert self._process.stdin is not None and self._process.stdout is not None
        line = bytearray()
        with trio.move_on_after(self._seconds) as timer, suppress(trio.BrokenResourceError):
            await self._process.stdin.send_all(msgspec.json.encode(request) + b"\n")
            async for chunk in self._process.stdout:
                line += chunk
                if line.endswith(b"\n"):
                    return msgspec.json.decode(line, type=Reply)
        await self.aclose()
        if timer.cancelled_caught:
            return Reply(
                left_out=f"reading it took more than {self._seconds:g} seconds", may_pass=True
            )
        return Reply(left_out="reading it crashed the parser", may_pass=True)

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError, PermissionError):  # it has ended already
                os.killpg(process.pid, signal.SIGKILL)  # with any Pandoc that it runs
            with trio.move_on_after(5, shield=True):
                for pipe in filter(None, (process.stdin, process.stdout)):
                    await pipe.aclose()
                await process.wait()


def _other(request: Request, path: str) -> bytes:
    if path not in request.others:
        raise LeftOut("it is hidden, or not in the course")
    return Path(os.fsdecode(request.others[path])).read_bytes()


def _serve() -> None:
    from tutorium.course.formats.pandoc import MISSING
    from tutorium.course.indexing.keeping import read_kept

    with suppress(ValueError, OSError):  # a lower limit may be in force already
        resource.setrlimit(resource.RLIMIT_DATA, (READ_MEMORY_GB << 30, READ_MEMORY_GB << 30))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Request)
        try:
            data = Path(os.fsdecode(request.file)).read_bytes()
            document, hidden = read_kept(request, data, partial(_other, request))
            may_pass = any(MISSING in each for each in document.problems)
            reply = Reply(document, hidden, bool(hidden), may_pass)
        except LeftOut as error:
            hidden = request.hidden
            reply = Reply(None, hidden or str(error), bool(hidden), MISSING in str(error))
        except OSError as error:
            reply = Reply(left_out=f"it cannot be opened ({error.strerror})", may_pass=True)
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()


if __name__ == "__main__":
    _serve()
