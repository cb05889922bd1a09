"""A course folder searched with no database, for the command line."""

import os
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, aclosing, asynccontextmanager, closing, suppress
from pathlib import Path

import msgspec
import trio
from platformdirs import user_cache_path

from tutorium.course.document import Document
from tutorium.course.entry import Source, digest_of
from tutorium.course.indexed import IndexedCourse
from tutorium.course.indexing.embedding import Embedder, model_name
from tutorium.course.indexing.indexer import Indexer
from tutorium.course.indexing.reader_process import Readers
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.course.sources.folder import Folder


class _Cache(msgspec.Struct):
    """The readings and vectors of one folder, which spare the next run its work."""

    readings: dict[str, tuple[str, str | None]] = {}
    packed: dict[str, dict[bytes, bytes]] = {}  # by model

    async def outcomes(self, keys: Sequence[str]) -> dict[str, str]:
        self.readings = {key: self.readings[key] for key in keys if key in self.readings}
        return {key: outcome for key, (outcome, _) in self.readings.items()}

    async def put_reading(
        self, key: str, outcome: str, document: str | None, album: bytes | None
    ) -> None:
        self.readings.setdefault(key, (outcome, document))

    async def vectors(self, model: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
        known = self.packed.get(model, {})
        return {each: known[each] for each in digests if each in known}

    async def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None:
        self.packed.setdefault(model, {}).update(vectors)

    async def prune_vectors(self, keep: Sequence[bytes]) -> None:
        self.packed = {model: await self.vectors(model, keep) for model in self.packed}


@asynccontextmanager
async def read_course(
    settings: CourseSettings, search: SearchSettings, report: Callable[[str], None]
) -> AsyncIterator[IndexedCourse]:
    """The folder as it is now, with all its vectors made. Raises `CourseError`."""
    if settings.folder is None:
        raise CourseError(f"the course {settings.id} has no folder")
    root = Path(os.path.expanduser(settings.folder)).absolute()  # noqa: ASYNC240
    file = user_cache_path("tutorium") / "search" / digest_of(os.fsencode(root))
    cache, name = _load(file), model_name(search, settings)
    async with AsyncExitStack() as stack:
        embedder = None if name is None else Embedder(name, search, report)
        if embedder is not None:
            stack.push_async_callback(embedder.aclose)
        course = IndexedCourse(settings, embedder, cache, report, trio.Lock())
        with closing(Folder(root, settings)) as folder, ExitStack() as saving:
            scan = folder.scan()
            saving.callback(_save, file, cache)  # also what was done before an interruption
            async with aclosing(Readers()) as readers:
                indexer = Indexer(settings.id, "folder", cache, readers, report)
                source = Source(await indexer.entries(scan, (), time.time()))
                if indexer.unfinished:
                    for key, request in indexer.unfinished.items():
                        await indexer.finish(key, request, settings.language)
                    source = Source(await indexer.entries(scan, (), time.time()))
            documents = {
                key: msgspec.json.decode(cache.readings[key][1] or "", type=Document)
                for key in source.readings
            }
            await course.arrange(source.entries, documents, {})
            course.announce()
            await course.embed()
        yield course


def _load(file: Path) -> _Cache:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(file.read_bytes(), type=_Cache)
    return _Cache()


def _save(file: Path, cache: _Cache) -> None:
    with suppress(OSError):  # a read-only home makes the next run slower, no more
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(msgspec.msgpack.encode(cache))
        os.replace(draft.name, file)
