"""The vectors of a course's passages: fetched if they are stored, and else made and stored."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
import trio

from tutorium.course.indexing.embedding import Embedder
from tutorium.course.indexing.progress import Progress
from tutorium.course.search.index import Index
from tutorium.course.search.meaning import pack

VECTORS_AT_ONCE = 1000


class VectorStore(Protocol):
    async def vectors(self, model: str, digests: Sequence[bytes]) -> dict[bytes, bytes]: ...
    async def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None: ...
    async def prune_vectors(self, keep: Sequence[bytes]) -> None: ...


async def fetch_vectors(
    store: VectorStore, model: str, index: Index, vectors: dict[bytes, bytes]
) -> None:
    missing = list(index.lacking(vectors))
    for start in range(0, len(missing), VECTORS_AT_ONCE):
        vectors |= await store.vectors(model, missing[start : start + VECTORS_AT_ONCE])


async def make_vectors(
    store: VectorStore,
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
