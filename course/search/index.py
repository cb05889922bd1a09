"""A course as it stands at one moment, ready to search.

An index never changes. An edit builds a new one, so a search or a lookup that is under way sees
one version whole. Only pages that learners may see are in it.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

import msgspec
import numpy as np

from tutorium.course.document import Document, Entry, Span
from tutorium.course.indexing.outline import arrange, course_name, remembered
from tutorium.course.material import Page, PageInfo, Passage
from tutorium.course.search.languages import language_codes
from tutorium.course.search.layers import Placed, Prepared, prepare, restack, revise
from tutorium.course.search.meaning import MeaningIndex, passage_text, searchable, windows
from tutorium.course.search.terms import Vocabulary
from tutorium.course.search.words import Positions, WordIndex
from tutorium.course.settings import CourseSettings

# Below this share of embedded passages, meaning would favour whichever came first.
ENOUGH_EMBEDDED = 0.8


class _Contents:
    """The pages' order and names. Edits that change only a page's text leave it as it is."""

    def __init__(self, pages: Sequence[tuple[Entry, Document]], settings: CourseSettings) -> None:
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
        documents: Sequence[Document],
        prepared: Sequence[Prepared],
        sizes: Positions,
        layers: Sequence[Placed],
        vocabulary: Vocabulary,
    ) -> None:
        """`sizes` has each page's count of passages. Nothing here takes a step for each page."""
        self.name, self.outline = contents.name, contents.outline
        starts = np.concatenate([[0], sizes.cumsum()]).astype(np.intp)
        self.starts: list[int] = starts.tolist()  # each page's first passage, and then the end
        self.pages = np.repeat(np.arange(len(sizes)), sizes)  # each passage's page
        self._contents, self._documents, self._prepared = contents, documents, prepared
        self._layers = [(layer, layer.positions(numbers, starts)) for layer, numbers in layers]
        self._unembedded: Positions = np.arange(len(self.pages))
        postings = [(layer.postings, positions) for layer, positions in self._layers]
        self.words = WordIndex(vocabulary, postings, self.pages)
        self.meaning: MeaningIndex | None = None

    @property
    def has_meaning(self) -> bool:
        return self.meaning is not None

    @property
    def digests(self) -> list[bytes]:
        return [digest for page in self._prepared for digest in page.digests]

    def lacking(self, vectors: Mapping[bytes, bytes]) -> dict[bytes, int]:
        """The passages without vectors, by digest. `vectors` has all that `with_vectors` got."""
        pages = self.pages[self._unembedded].tolist()
        return {
            digest: number
            for number, page in zip(self._unembedded.tolist(), pages, strict=True)
            if (digest := self._prepared[page].digests[number - self.starts[page]]) not in vectors
        }

    def with_vectors(self, vectors: Mapping[bytes, bytes]) -> "Index":
        """`vectors` must be a new object when the model has changed."""
        means = [(layer.means(vectors, positions), positions) for layer, positions in self._layers]
        index = copy(self)
        index._unembedded = np.concatenate([at[~each.embedded & (at >= 0)] for each, at in means])
        embedded = len(self.pages) - len(index._unembedded)
        enough = embedded >= max(1, ENOUGH_EMBEDDED * len(self.pages))
        index.meaning = MeaningIndex(means, self.pages) if enough else None
        return index

    def windows(self, passage: int) -> list[str]:
        return windows(*searchable(*self._place(passage)[1:]))

    def text(self, passage: int) -> str:
        return passage_text(*self._place(passage)[1:])

    def passage(self, number: int) -> Passage:
        return _passage(*self._place(number))

    def page(self, reference: str) -> Page | None:
        number = self._contents.number(reference)
        return None if number is None else Page(self.outline[number], self._documents[number].text)

    def passages_of(self, reference: str) -> range:
        """Empty if there is no such page."""
        number = self._contents.number(reference)
        return range(0) if number is None else range(*self.starts[number : number + 2])

    def _place(self, passage: int) -> tuple[PageInfo, Document, Span]:
        page = int(self.pages[passage])
        document = self._documents[page]
        return self.outline[page], document, document.spans[passage - self.starts[page]]


class IndexBuilder:
    """Keeps what it worked out for each page. It blocks, and serves one thread at a time."""

    def __init__(self, settings: CourseSettings) -> None:
        self._settings = settings
        self._vocabulary = Vocabulary(language_codes(settings))
        self._known: dict[str, tuple[str, Prepared]] = {}  # by id, with the fingerprint
        self._covers: dict[str, object] = {}  # what `_contents` was made from
        self._contents = _Contents((), settings)
        self._layers: list[Placed] = []
        # In reading order.
        self._documents: list[Document] = []
        self._prepared: list[Prepared] = []
        self._sizes: Positions = np.zeros(0, np.intp)

    def build(self, pages: Sequence[tuple[Entry, Document]]) -> Index:
        """`pages` are those that learners may see."""
        self._known = {entry.id: self._prepare(entry, document) for entry, document in pages}
        covers = {entry.id: _cover(entry, document) for entry, document in pages}
        if covers != self._covers:
            self._covers, self._contents = covers, _Contents(pages, self._settings)
        documents = {entry.id: document for entry, document in pages}
        self._documents = [documents[info.id] for info in self._contents.outline]
        self._prepared = [self._known[info.id][1] for info in self._contents.outline]
        self._sizes = np.array([len(page.digests) for page in self._prepared], np.intp)
        self._layers = restack(self._layers, self._prepared)
        return self._index()

    def edit(self, pages: Sequence[tuple[Entry, Document]]) -> Index | None:
        """The last index with new texts for these pages. None if more than their texts differs."""
        if any(self._covers.get(each[0].id) != _cover(*each) for each in pages):
            return None
        self._documents, self._prepared = [*self._documents], [*self._prepared]
        self._sizes = self._sizes.copy()
        edited = [self._contents.by_id[entry.id] for entry, _ in pages]
        for number, (entry, document) in zip(edited, pages, strict=True):
            _, made = self._known[entry.id] = self._prepare(entry, document)
            self._documents[number], self._prepared[number] = document, made
            self._sizes[number] = len(made.digests)
        self._layers = revise(self._layers, self._prepared, edited)
        return self._index()

    def _prepare(self, entry: Entry, document: Document) -> tuple[str, Prepared]:
        known = self._known.get(entry.id)
        if known is not None and known[0] == entry.fingerprint:
            return known
        return entry.fingerprint, prepare(entry.path, document, self._vocabulary)

    def _index(self) -> Index:
        pages = self._documents, self._prepared, self._sizes
        return Index(self._contents, *pages, self._layers, self._vocabulary)


def _cover(entry: Entry, document: Document) -> object:
    """All that a page's place and names depend on."""
    bare = msgspec.structs.replace(
        document, text="", spans=bool(document.spans), cuts=[], removed={}
    )
    return entry.path, entry.hosted, entry.upload, entry.place, bare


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


def _passage(info: PageInfo, document: Document, span: Span) -> Passage:
    url = info.url
    if url and "#" not in url:
        if span.location and span.location.startswith("page "):
            url += "#" + span.location.replace(" ", "=")
        elif span.anchor and not info.path.lower().endswith((".docx", ".pptx")):
            url += "#" + quote(span.anchor)
    heading = span.headings[-1] if span.headings else None
    return Passage(info, passage_text(document, span), heading, span.location, url)
