"""A course that can be searched: the decision on its entries, and the index of what is served."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date

import trio

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import cause_of, count_failure, tolerate
from tutorium.course.calendar.reading import read_calendar
from tutorium.course.document import Document
from tutorium.course.entry import Entry
from tutorium.course.exercises import exercises_in
from tutorium.course.indexing.embedding import (
    RETRY_SECONDS,
    EmbeddedQuery,
    Embedder,
    EmbeddingError,
)
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.languages import language_codes
from tutorium.course.material import (
    CourseDate,
    Exercise,
    Findings,
    Hit,
    Inquiry,
    Page,
    PageInfo,
    Passage,
    Picture,
    Topic,
)
from tutorium.course.report import counted, left_out, printable
from tutorium.course.search.finding import Finder
from tutorium.course.search.index import Index, IndexBuilder
from tutorium.course.search.topics import find_topics
from tutorium.course.search.vectors import VectorStore, fetch_vectors, make_vectors
from tutorium.course.settings import CourseSettings
from tutorium.course.visibility.decision import Decision
from tutorium.course.visibility.switches import Switch

UNUSED_SHARE = 0.05  # of the vectors, from which they are worth pruning


class IndexedCourse:
    """A `Course`. Searching it needs no database."""

    def __init__(
        self,
        settings: CourseSettings,
        embedder: Embedder | None,
        store: VectorStore,
        report: Callable[[str], None],
        embedding: trio.Lock,
    ) -> None:
        """Blocks, and raises `CourseError`. Courses that share `embedding` take turns at it."""
        self.settings, self.embedder, self.report = settings, embedder, report
        self.decision = Decision((), {}, settings, {}, 0)
        self.settled = trio.Event()  # the vectors are made, or cannot be for now
        self._vector_store, self._embedding = store, embedding
        self._builder = IndexBuilder(settings)
        self._index = self._builder.build((), settings)
        self._indexing = trio.Lock()  # held to replace `_index`
        self._threads = trio.CapacityLimiter(2)  # leaves Trio's threads to others in a rush
        self._model, self._vectors = embedder, dict[bytes, bytes]()  # those of `_index`
        self._vectors_wanted = trio.Event()
        self._calendar: tuple[Decision, date, list[CourseDate]] | None = None
        self._reading_calendar = trio.Lock()
        self._exercises: Sequence[Exercise] = ()
        self._unpruned = True
        self._words_until = 0.0
        self._degraded = False
        self._told: list[str] = []

    @property
    def id(self) -> str:
        return self.settings.id

    @property
    def name(self) -> str:
        return self.settings.name or self._index.name

    @property
    def has_meaning(self) -> bool:
        return self._index.has_meaning

    async def search(self, query: str, top: int) -> Sequence[Hit]:
        return await (await self._finder()).search(query, top)

    async def find(self, inquiry: Inquiry) -> Findings:
        return await (await self._finder()).find(inquiry)

    async def topics(self, questions: Sequence[str]) -> Sequence[Topic]:
        index = await self._current()
        if self._model and index.has_meaning:
            with tolerate("questions were grouped by words only", EmbeddingError):
                return await find_topics(questions, index.words, self._model)
        return await find_topics(questions, index.words, None)

    async def page(self, reference: str) -> Page | None:
        index = await self._current()
        return index.page(self.decision.aliases.get(reference, reference))

    async def passage(self, digest: bytes) -> Passage | None:
        return (await self._current()).passage_with(digest)

    async def picture(self, page_id: str, number: int, pixels: int) -> Picture | None:
        """Pictures are drawn from the database, so only a `LiveCourse` has any."""
        return None

    async def outline(self) -> Sequence[PageInfo]:
        return (await self._current()).outline

    async def calendar(self) -> Sequence[CourseDate]:
        """It is read when it is first asked for, and anew each day."""
        await self._current()
        async with self._reading_calendar:
            index, decision, today = self._index, self.decision, self.settings.today()
            if self._calendar is None or self._calendar[:2] != (decision, today):
                facts = index, decision.verdicts, decision.settings.zone(), today
                dates = await trio.to_thread.run_sync(read_calendar, *facts)
                self._calendar = decision, today, dates
            return self._calendar[2]

    async def exercises(self) -> Sequence[Exercise]:
        await self._current()
        return self._exercises

    async def solutions(self) -> Sequence[str]:
        await self._current()
        return self.decision.solutions

    async def arrange(
        self,
        entries: Iterable[Entry],
        documents: Mapping[str, Document],
        switches: Mapping[str, Switch],
    ) -> None:
        """Decide on these under the present settings, and serve the result."""
        async with self._indexing:
            settings, model = self.settings, self.embedder
            vectors = self._vectors if model is self._model else {}

            def build() -> tuple[Decision, Index, Sequence[Exercise]]:
                memo = self.decision.memo
                decision = Decision(entries, documents, settings, switches, time.time(), memo)
                if language_codes(settings) != self._builder.languages:
                    self._builder = IndexBuilder(settings)
                pages = [
                    ServedPage(v.entry, v.page, v.chapter, v.help)
                    for v in decision.served
                    if v.page
                ]
                index = self._builder.build(pages, settings).with_vectors(vectors)
                return decision, index, exercises_in(decision.verdicts)

            self.decision, self._index, self._exercises = await trio.to_thread.run_sync(build)
            self._model, self._vectors = model, vectors
        if self.settled.is_set():
            self.settled = trio.Event()
        self._vectors_wanted.set()

    def announce(self) -> None:
        """Report the course's size, and all that is left out."""
        pages = counted(len(self._index.outline), "page")
        passages = counted(len(self._index.pages), "passage")
        self.report(printable(f"{self.name}: {pages}, {passages}"))
        self._told = []
        self.tell()
        if self.embedder is None:
            self.report("  Searching by words only, as embeddings are off")

    def tell(self) -> None:
        """Report what is left out, as far as that is news."""
        lines = left_out(self.decision)
        for line in lines:
            if line not in self._told:
                self.report(f"  {line}")
        self._told = lines

    async def embed(self) -> bool:
        """Make the missing vectors. If that cannot be done, say so, once, and return False."""
        embedder = self._model
        if embedder is None or not len(self._index.pages):
            return True
        try:
            await self._embed(embedder, self._vectors)
        except (EmbeddingError, StorageError) as error:
            if not self._degraded:
                what = "new passages " * self.has_meaning
                cause = f"cannot use {embedder.name}: {error}"
                self.report(printable(f"  Searching {what}by words only; {cause}"))
            count_failure("passages were not embedded", cause_of(error))
            self._degraded = True
            return False
        if self._degraded:
            self.report("Search by meaning is ready")
        self._degraded = False
        return True

    async def keep_embedded(self) -> None:
        """Runs until cancelled."""
        try:
            while True:
                wanted = self._vectors_wanted = trio.Event()
                done = await self.embed()
                if not wanted.is_set():
                    self.settled.set()
                with trio.move_on_after(float("inf") if done else RETRY_SECONDS):
                    await wanted.wait()
        finally:
            self.settled.set()  # or whoever waits for its vectors would wait for ever

    async def _current(self) -> Index:
        return self._index

    async def _finder(self) -> Finder:
        index = await self._current()
        return Finder(index, self._embed_question, self._threads, self.settings.today())

    async def _embed_question(self, text: str) -> EmbeddedQuery | None:
        if self._model and trio.current_time() >= self._words_until:
            try:
                return await self._model.embed_question(text)
            except EmbeddingError as error:
                count_failure("a question was not embedded", cause_of(error))
                if trio.current_time() >= self._words_until:
                    self._words_until = trio.current_time() + RETRY_SECONDS / 4
                    self.report(f"Searching by words for a while: {error}")
        return None

    async def _embed(self, embedder: Embedder, vectors: dict[bytes, bytes]) -> None:
        await embedder.load()
        index, store = self._index, self._vector_store
        if index.lacking(vectors):
            await fetch_vectors(store, embedder.version, index, vectors)
            if not index.has_meaning and index.lacking(vectors):
                await self._apply(vectors)  # what is stored may be enough to begin with
            await make_vectors(store, embedder, index, vectors, self.report, self._embedding)
        await self._apply(vectors)
        digests = self._index.digests
        if self._unpruned or len(vectors) > (1 + UNUSED_SHARE) * len(digests):
            for digest in vectors.keys() - set(digests):
                del vectors[digest]
            await store.prune_vectors(digests)
            self._unpruned = False

    async def _apply(self, vectors: dict[bytes, bytes]) -> None:
        async with self._indexing:
            if vectors is self._vectors:  # else the model was changed meanwhile
                self._index = await trio.to_thread.run_sync(self._index.with_vectors, vectors)
