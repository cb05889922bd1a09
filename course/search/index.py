"""A course as it stands at one moment, ready to search.

An index never changes. An edit builds a new one, so a search or a lookup that is under way sees
one version whole. Only pages that learners may see are in it.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

import numpy as np

from tutorium.course.document import PREFACE_LINE, Served, Span
from tutorium.course.indexing.outline import ServedPage, arrange, course_name, remembered
from tutorium.course.languages import language_codes
from tutorium.course.material import Page, PageInfo, Passage
from tutorium.course.pictures.order import pdf_pages
from tutorium.course.search.dates import dates_in
from tutorium.course.search.meaning import MeaningIndex, passage_text, searchable, windows
from tutorium.course.search.preparing import Prepared, prepare
from tutorium.course.search.terms import Vocabulary
from tutorium.course.search.words import Postings, WordIndex
from tutorium.course.settings import CourseSettings

# Below this share of embedded passages, meaning would favour whichever came first.
ENOUGH_EMBEDDED = 0.8


class _Contents:
    """The pages' order and names."""

    def __init__(self, pages: Sequence[ServedPage], settings: CourseSettings) -> None:
        arranged = arrange(pages, settings)
        self.name = course_name(pages, settings)
        # An empty index page only lends a title.
        self.outline = tuple(info for info, document in arranged if document.spans)
        self.by_id = {info.id: number for number, info in enumerate(self.outline)}
        self._by_name: dict[str, int] = {}
        names = [_names(info.path, info.url, info.title) for info in self.outline]
        for keys in zip(*names, strict=True):  # a path outranks any title
            for number, key in enumerate(keys):
                if key is not None:
                    self._by_name.setdefault(key, number)

    def number(self, reference: str) -> int | None:
        if reference in self.by_id:
            return self.by_id[reference]
        return self._by_name.get(_key(reference), self.by_id.get(reference.strip().lower()))


class Index:
    """Pages and passages are numbered in reading order."""

    def __init__(
        self,
        contents: _Contents,
        documents: Sequence[Served],
        prepared: Sequence[Prepared],
        vocabulary: Vocabulary,
    ) -> None:
        self.name, self.outline = contents.name, contents.outline
        sizes = [len(page.digests) for page in prepared]
        self.starts = [0, *accumulate(sizes)]  # each page's first passage, and then the end
        self.pages = np.repeat(np.arange(len(sizes)), np.array(sizes, np.intp))  # of each passage
        self.digests = [digest for page in prepared for digest in page.digests]
        self._contents, self._documents = contents, documents
        postings = Postings([counts for page in prepared for counts in page.counts])
        self.words = WordIndex(vocabulary, postings, self.pages)
        self.meaning: MeaningIndex | None = None

    @property
    def has_meaning(self) -> bool:
        return self.meaning is not None

    def lacking(self, vectors: Mapping[bytes, bytes]) -> dict[bytes, int]:
        """The numbers of the passages without vectors, by digest."""
        return {digest: at for at, digest in enumerate(self.digests) if digest not in vectors}

    def with_vectors(self, vectors: Mapping[bytes, bytes]) -> "Index":
        packed, index = list(map(vectors.get, self.digests)), copy(self)
        enough = len(packed) - packed.count(None) >= max(1, ENOUGH_EMBEDDED * len(packed))
        index.meaning = MeaningIndex(packed, self.pages) if enough else None
        return index

    def windows(self, passage: int) -> list[str]:
        return windows(*searchable(*self._place(passage)[1:]))

    def text(self, passage: int) -> str:
        return passage_text(*self._place(passage)[1:])

    def passage(self, number: int) -> Passage:
        passage = _passage(*self._place(number), self.digests[number])
        if passage.page.shift_days and _has_dates(passage.text, self.words.vocabulary.language):
            return replace(passage, has_old_dates=True)
        return passage

    def passage_with(self, digest: bytes) -> Passage | None:
        number = self._by_digest.get(digest)
        return None if number is None else self.passage(number)

    @cached_property
    def _by_digest(self) -> dict[bytes, int]:
        return {digest: at for at, digest in reversed(list(enumerate(self.digests)))}

    def page(self, reference: str) -> Page | None:
        number = self._contents.number(reference)
        if number is None:
            return None
        info, served = self.outline[number], self._documents[number]
        own = range(*self.starts[number : number + 2])
        return Page(info, served.text, pdf_pages(served), lambda: [*map(self.passage, own)])

    def passages_of(self, reference: str) -> range:
        """Empty if there is no such page."""
        number = self._contents.number(reference)
        return range(0) if number is None else range(*self.starts[number : number + 2])

    def _place(self, passage: int) -> tuple[PageInfo, Served, Span]:
        page = int(self.pages[passage])
        document = self._documents[page]
        return self.outline[page], document, document.spans[passage - self.starts[page]]


class IndexBuilder:
    """Keeps what it worked out for each page. It blocks, and serves one thread at a time."""

    def __init__(self, settings: CourseSettings) -> None:
        self.languages = language_codes(settings)
        self._vocabulary = Vocabulary(self.languages)
        self._known: dict[str, tuple[ServedPage, Prepared]] = {}  # by id

    def build(self, pages: Sequence[ServedPage], settings: CourseSettings) -> Index:
        """`pages` are those that learners may see."""
        self._known = {each.entry.id: (each, self._prepare(each)) for each in pages}
        contents = _Contents(pages, settings)
        ordered = [self._known[info.id] for info in contents.outline]
        documents, prepared = [each.page for each, _ in ordered], [each for _, each in ordered]
        return Index(contents, documents, prepared, self._vocabulary)

    def _prepare(self, served: ServedPage) -> Prepared:
        old, prepared = self._known.get(served.entry.id, (served, None))
        if prepared and old.page is served.page and old.entry.path == served.entry.path:
            return prepared
        return prepare(served.entry.path, served.page, self._vocabulary)


@remembered
def _names(path: str, url: str | None, title: str) -> list[str | None]:
    stem = path.removesuffix(PurePosixPath(path).suffix)
    return [_key(each) if each else None for each in (path, url, title, stem)]


def _key(reference: str) -> str:
    reference = unicodedata.normalize("NFC", unquote(reference.strip())).casefold()
    if "://" in reference:
        reference = reference.partition("://")[2].partition("#")[0].partition("?")[0]
        reference = reference.removesuffix(".html").removesuffix("/index")
    return reference.removeprefix("./").strip("/")


def _has_dates(text: str, language: str) -> bool:
    """Those that may be a term's, apart from what an export states, which has been moved."""
    dates = dates_in(PREFACE_LINE.sub("", text), language)
    return any(each.sure and (each.readings[0].year or 2000) >= 2000 for each in dates)


def _passage(info: PageInfo, document: Served, span: Span, digest: bytes) -> Passage:
    url = info.url
    if url and "#" not in url:
        if span.location and span.location.startswith("page "):
            url += "#" + span.location.replace(" ", "=")
        elif span.anchor and not info.path.lower().endswith((".docx", ".pptx")):
            url += "#" + quote(span.anchor)
    heading = span.headings[-1] if span.headings else None
    return Passage(info, passage_text(document, span), heading, span.location, url, digest=digest)
