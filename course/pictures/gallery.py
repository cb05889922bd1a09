"""A node's pictures: drawn one at a time in a reader's process of their own, and kept in memory.

An order names all that its picture depends on, so nothing here is ever out of date. Drawing goes on
in this object's task, so one who stops waiting costs the others nothing.
"""

from collections import OrderedDict
from contextlib import aclosing, closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import trio
from msgspec.structs import replace

from tutorium.core.errors import Unavailable
from tutorium.core.telemetry import tolerate
from tutorium.course.album import Order
from tutorium.course.indexing.reader_process import ReaderProcess
from tutorium.course.material import Picture
from tutorium.course.sources.tree import Scratch
from tutorium.db.course import CourseStore

DRAW_SECONDS = 10
IDLE_SECONDS = 900  # after which the process ends, and the albums on disk go
MAX_WAITING = 100  # a further order is refused
PICTURE_BYTES = 50 << 20  # in memory
ALBUM_BYTES = 500 << 20  # on disk


@dataclass
class _Job:
    store: CourseStore
    done: trio.Event = field(default_factory=trio.Event)
    picture: Picture | None = None
    has_failed: bool = True


class Gallery:
    def __init__(self) -> None:
        self._pictures: OrderedDict[Order, Picture | None] = OrderedDict()  # the last used last
        self._albums: OrderedDict[str, tuple[Path, int]] = OrderedDict()  # with their sizes
        self._jobs: dict[Order, _Job] = {}
        self._ordered = trio.Event()

    async def picture(self, store: CourseStore, order: Order) -> Picture | None:
        """None if it cannot be shown. Raises `Unavailable`."""
        if order in self._pictures:
            self._pictures.move_to_end(order)
            return self._pictures[order]
        if order not in self._jobs and len(self._jobs) >= MAX_WAITING:
            raise Unavailable("Too many pictures are being drawn.", retry_after=5)
        job = self._jobs.setdefault(order, _Job(store))
        self._ordered.set()
        await job.done.wait()
        if job.has_failed:
            raise Unavailable("The picture could not be drawn.", retry_after=5)
        return job.picture

    def expect_orders(self) -> None:
        """Start the process, which takes longer than many pictures do."""
        self._ordered.set()

    async def run(self) -> None:
        """Runs until cancelled."""
        while True:
            await self._ordered.wait()
            with closing(Scratch()) as scratch:
                async with aclosing(ReaderProcess(DRAW_SECONDS)) as process:
                    with tolerate("no process was started for pictures", Exception):
                        await process.draw(Order("", 0, 0))
                    while self._ordered.is_set():
                        self._ordered = trio.Event()
                        while self._jobs:
                            await self._draw_next(process, scratch)
                        with trio.move_on_after(IDLE_SECONDS):
                            await self._ordered.wait()
            self._albums.clear()

    async def _draw_next(self, process: ReaderProcess, scratch: Scratch) -> None:
        order, job = next(iter(self._jobs.items()))
        with tolerate("a picture was not drawn", Exception):  # the server is worth more
            if album := await self._album(job.store, order.album, scratch):
                job.picture = await process.draw(replace(order, album=str(album)))
            job.has_failed, self._pictures[order] = False, job.picture
            while sum(map(_size, self._pictures.values())) > PICTURE_BYTES:
                self._pictures.popitem(last=False)
        del self._jobs[order]
        job.done.set()

    async def _album(self, store: CourseStore, reading: str, scratch: Scratch) -> Path | None:
        file, size = self._albums.pop(reading, (scratch.path(reading), 0))
        if not size or not file.exists():
            size = 0
            async with await trio.open_file(file := scratch.path(reading), "wb") as output:
                for number in count():
                    if not (chunk := await store.album_chunk(reading, number)):
                        break
                    size += await output.write(chunk)
        while self._albums and size + sum(n for _, n in self._albums.values()) > ALBUM_BYTES:
            self._albums.popitem(last=False)[1][0].unlink(missing_ok=True)
        self._albums[reading] = file, size
        return file if size else None


def _size(picture: Picture | None) -> int:
    return 10_000 + (len(picture.jpeg) if picture else 0)  # with its order and its strips
