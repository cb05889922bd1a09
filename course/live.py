"""One course on one node, kept in step with the store.

Every source writes to the store, and only the store feeds the index. So a node serves what every
other node serves, whether or not it has the folder, and an outage only delays changes.
"""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import trio

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import Trouble, tolerate
from tutorium.course.album import PDF_PAGE
from tutorium.course.document import Document
from tutorium.course.entry import DRAFTS, UPLOADS, Entry, Source
from tutorium.course.indexed import IndexedCourse
from tutorium.course.indexing.embedding import Embedder
from tutorium.course.material import Findings, Inquiry, Picture
from tutorium.course.pictures.gallery import Gallery
from tutorium.course.pictures.order import order_for
from tutorium.course.report import printable
from tutorium.course.search.index import Index
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.uploads import basis_of
from tutorium.course.visibility.switches import Switch
from tutorium.db.course import CourseStore
from tutorium.db.uploads import Stage, Upload

T = TypeVar("T")

GATHER_SECONDS = 1.0  # between loads, so that a run of changes costs few
CATCH_UP_SECONDS = 5  # after this, a search makes do with the index that it has
DOCUMENTS_AT_ONCE = 100


@dataclass(frozen=True)
class Snapshot:
    """All that is stored of a course, as of one moment."""

    version: str | None = None
    folder: str | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    source_versions: Mapping[str, str] = field(default_factory=dict)
    documents: Mapping[str, Document] = field(default_factory=dict)
    uploads: Collection[Upload] = ()  # oldest first
    switches: Mapping[str, Switch] = field(default_factory=dict)

    def source(self, name: str) -> Source:
        return self.sources.get(name) or Source()

    def staged(self, stage: Stage) -> list[Upload]:
        return [each for each in self.uploads if each.stage == stage and not each.refusal]

    @property
    def has_read_drafts(self) -> bool:
        """Whether there are drafts, and their source is what publishing them now would give."""
        drafts = self.staged("draft")
        basis = drafts and basis_of([*self.staged("published"), *drafts])
        return basis == self.source(DRAFTS).basis

    def entries(self, *, drafts: bool = False) -> list[Entry]:
        """The pages of an upload that has been removed go at once."""
        others = (each for name, each in self.sources.items() if name not in (UPLOADS, DRAFTS))
        there = {each.path for each in self.staged("published")}
        uploaded = [each for each in self.source(UPLOADS).entries if each.upload in there]
        uploaded = self.source(DRAFTS).entries if drafts else uploaded
        return [*(entry for each in others for entry in each.entries), *uploaded]


class LiveCourse(IndexedCourse):
    def __init__(
        self,
        settings: CourseSettings,
        embedder: Embedder | None,
        store: CourseStore,
        report: Callable[[str], None],
        embedding: trio.Lock,
        gallery: Gallery,
    ) -> None:
        super().__init__(settings, embedder, store, report, embedding)
        self.store, self.stored = store, Snapshot()
        self.scanning: dict[str, str] = {}  # by path, how far this node's OCR has come
        self._gallery = gallery
        self.loaded = trio.Event()  # set, and replaced, whenever `stored` is
        self.first_reading: tuple[trio.Event, float] | None = None  # its end, and a deadline
        self._loading = trio.Lock()
        self._invalidated = trio.Event()
        self._arranged: object = None  # what the decision was made from
        self._changes, self._changes_seen, self._changes_due = 1, 0, 0

    def invalidate(self, *, at_once: bool = False) -> None:
        """The store has changed. With `at_once`, the next search waits to see the change."""
        self._changes += 1
        self._invalidated.set()
        if at_once:
            self._changes_due = self._changes

    async def find(self, inquiry: Inquiry) -> Findings:
        findings = await super().find(inquiry)
        if findings.hits and PDF_PAGE.match(findings.hits[0].passage.location or ""):
            self._gallery.expect_orders()
        return findings

    async def picture(self, page_id: str, number: int, pixels: int) -> Picture | None:
        page = await self.page(page_id)
        served = (each for each in self.decision.served if page and each.entry.id == page.info.id)
        if (verdict := next(served, None)) and verdict.page and verdict.entry.reading:
            order = order_for(verdict.entry.reading, verdict.page, number, pixels)
            return await self._gallery.picture(self.store, order) if order else None
        return None

    async def catch_up(self) -> Snapshot:
        """Load what the store has now, without waiting to be told of a change."""
        if await self.store.version() != self.stored.version:
            self.invalidate()
        await self.refresh()
        return self.stored

    async def refresh(self) -> None:
        async with self._loading:
            while self._changes != self._changes_seen or time.time() >= self.decision.next_change:
                changes = self._changes
                if stored := await self._fetch():
                    facts = stored.entries(), stored.switches, self.settings
                    if facts != self._arranged or time.time() >= self.decision.next_change:
                        await self.arrange(facts[0], stored.documents, stored.switches)
                    self.stored, self._arranged, self._changes_seen = stored, facts, changes
                    self.loaded.set()
                    self.loaded = trio.Event()
                    return

    async def keep_current(self) -> None:
        """Runs until cancelled."""
        trouble = Trouble("a course was not updated", course=self.id)
        told: Collection[str] = {each.entry.id for each in self.decision.verdicts if each.is_held}
        while True:
            self._invalidated, loaded = trio.Event(), self.loaded
            with trouble.tolerate(Exception):  # the course as it stands is worth more than a crash
                await self.refresh()
            held = {
                v.entry.id: v
                for v in self.decision.verdicts
                if v.is_held and v.entry.origin == "host"
            }
            for id in held.keys() - told:  # a host that puts a page is not told of the decision
                self.report(
                    printable(f"{self.name}: the page {id!r} is held, as {held[id].reason}")
                )
            told = held.keys()
            await trio.sleep(GATHER_SECONDS)
            if not trouble.failing and loaded is self.loaded:
                with trio.move_on_after(max(0, self.decision.next_change - time.time())):
                    await self._invalidated.wait()

    async def _current(self) -> Index:
        if self.first_reading:  # a short wait is better than "the course does not cover this"
            with trio.move_on_at(self.first_reading[1]):
                await self.first_reading[0].wait()
            self.first_reading = None
        if self._changes_seen < self._changes_due:
            with (
                tolerate("a search missed the latest edit", StorageError),
                trio.move_on_after(CATCH_UP_SECONDS),
            ):
                await self.refresh()
        return self._index

    async def _fetch(self) -> Snapshot | None:
        """Only what is new is fetched. None if a writer has swept some of it away meanwhile."""
        old = self.stored
        stored = await self.store.read(old.source_versions.values())
        new = {name: text for name, (_, text) in stored.sources.items() if text is not None}
        sources = {name: old.sources[name] for name in stored.sources.keys() - new.keys()}
        sources |= await _decoded(new, Source)
        keys = {key for each in sources.values() for key in each.readings}
        documents = {key: old.documents[key] for key in keys & old.documents.keys()}
        missing = list(keys - documents.keys())
        for start in range(0, len(missing), DOCUMENTS_AT_ONCE):
            texts = await self.store.documents(missing[start : start + DOCUMENTS_AT_ONCE])
            documents |= await _decoded(texts, Document)
        if len(documents) < len(keys):
            if await self.store.version() == stored.version:
                raise StorageError("a page's reading is missing")
            return None
        versions = {name: version for name, (version, _) in stored.sources.items()}
        switches = await _decoded(stored.switches, Switch)
        return Snapshot(
            stored.version, stored.folder, sources, versions, documents, stored.uploads, switches
        )


async def _decoded(texts: Mapping[str, str], shape: type[T]) -> dict[str, T]:
    def decode() -> dict[str, T]:
        return {key: msgspec.json.decode(text, type=shape) for key, text in texts.items()}

    return await trio.to_thread.run_sync(decode) if texts else {}
