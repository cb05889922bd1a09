"""Bringing a course's stored pages, and their vectors, up to date."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
import trio

from tutorium.course.document import Entry
from tutorium.course.indexing.embedding import Embedder
from tutorium.course.search.index import Index
from tutorium.course.search.meaning import pack
from tutorium.db.course import News

PROGRESS_SECONDS = 3
ROWS_AT_ONCE = 100
HOSTED = "host:"  # begins the fingerprint of a page that no folder holds


class IndexStore(Protocol):
    """One course's rows, in PostgreSQL or, for the command line, in a local cache."""

    async def version(self) -> str | None: ...
    async def folder(self) -> str | None: ...
    async def set_folder(self, folder: str) -> None: ...
    async def fingerprints(self) -> dict[str, str]: ...
    async def news(self, since: int) -> News: ...
    async def entries(self, ids: Sequence[str]) -> list[str]: ...
    async def put_pages(self, pages: Sequence[tuple[str, str, str]]) -> None: ...
    async def remove_pages(self, ids: Sequence[str]) -> int: ...
    async def vectors(self, model: str, digests: Sequence[bytes]) -> dict[bytes, bytes]: ...
    async def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None: ...
    async def prune_vectors(self, keep: Sequence[bytes]) -> None: ...


class Progress:
    """Says nothing about a job that ends quickly."""

    def __init__(self, report: Callable[[str], None], template: str, total: int) -> None:
        self._report = report
        self._template = template
        self._total = total
        self._due = trio.current_time() + PROGRESS_SECONDS
        self._pause = float(PROGRESS_SECONDS)

    def reached(self, done: int) -> None:
        if trio.current_time() >= self._due:
            self._report(self._template.format(f"{done:,} of {self._total:,}"))
            self._pause = min(30, self._pause * 1.5)
            self._due = trio.current_time() + self._pause


def row(entry: Entry) -> tuple[str, str, str]:
    return entry.id, entry.fingerprint, msgspec.json.encode(entry).decode()


async def fetch_entries(store: IndexStore, known: Mapping[str, Entry]) -> dict[str, Entry]:
    """Every stored entry. Those in `known` that have not changed are not fetched again."""
    stored = await store.fingerprints()
    entries = {id: each for id, each in known.items() if stored.get(id) == each.fingerprint}
    return entries | await _fetch(store, [id for id in stored if id not in entries])


class Fetched(NamedTuple):
    entries: dict[str, Entry]
    revision: int = -1
    written: list[Entry] | None = None  # all that differs from before, unless a page has gone


async def fetch_news(store: IndexStore, before: Fetched) -> Fetched:
    """As `fetch_entries`, but unless a page has gone it reads only those written since."""
    known, news = before.entries, await store.news(before.revision)
    marks = news.fingerprints.items()
    written = await _fetch(
        store, [id for id, mark in marks if id not in known or known[id].fingerprint != mark]
    )
    entries = known | written
    if len(entries) == news.pages and news.revision >= before.revision:
        return Fetched(entries, news.revision, list(written.values()))
    return Fetched(await fetch_entries(store, entries), news.revision)


async def _fetch(store: IndexStore, missing: list[str]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for start in range(0, len(missing), ROWS_AT_ONCE):
        texts = await store.entries(missing[start : start + ROWS_AT_ONCE])
        decoded = await trio.to_thread.run_sync(_decode, texts)
        entries.update((entry.id, entry) for entry in decoded)
    return entries


def _decode(texts: list[str]) -> list[Entry]:
    return [msgspec.json.decode(text, type=Entry) for text in texts]


async def fetch_vectors(
    store: IndexStore, model: str, index: Index, vectors: dict[bytes, bytes]
) -> None:
    missing = list(index.lacking(vectors))
    for start in range(0, len(missing), 10 * ROWS_AT_ONCE):
        vectors |= await store.vectors(model, missing[start : start + 10 * ROWS_AT_ONCE])


async def make_vectors(
    store: IndexStore,
    embedder: Embedder,
    index: Index,
    vectors: dict[bytes, bytes],
    report: Callable[[str], None],
    embedding: trio.Lock,
) -> None:
    """Add to `vectors`, and to the store, all that the index lacks. Stopping loses one batch.

    `embedding` is held while a batch is embedded.
    """
    passages = index.lacking(vectors)
    missing = list(passages)
    random.shuffle(missing)  # so that nodes which start together share the work
    progress = Progress(report, "Preparing search by meaning: {} passages", len(missing))
    for start in range(0, len(missing), embedder.batch_size):
        batch = missing[start : start + embedder.batch_size]
        vectors |= await store.vectors(embedder.version, batch)
        groups = {each: index.windows(passages[each]) for each in batch if each not in vectors}
        if groups:
            async with embedding:
                made = await embedder.embed([text for group in groups.values() for text in group])
            parts = np.split(made, np.cumsum([len(group) for group in groups.values()])[:-1])
            packed = dict(zip(groups, map(pack, parts), strict=True))
            await store.put_vectors(embedder.version, packed)
            vectors |= packed
        progress.reached(start + len(batch))
