"""Texts to unit vectors, by a local model or an embeddings endpoint."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import httpx
import msgspec
import numpy as np
import trio
from numpy.typing import NDArray

from tutorium.course.languages import language_codes
from tutorium.course.settings import CourseSettings, SearchSettings

if TYPE_CHECKING:
    from tutorium.course.indexing.local_model import LocalModel

Vectors: TypeAlias = NDArray[np.float32]

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

HUB_ANSWER_SECONDS = 8
DOWNLOAD_SECONDS = 900
ENDPOINT_SECONDS = 60
QUESTION_SECONDS = 3  # a learner is waiting
RETRY_SECONDS = 60
QUESTIONS_PER_BATCH = 32
REMEMBERED_QUESTIONS = 5000  # 8 MB with the default models

# Models differ in scale: one gives unrelated texts a cosine of 0, another 0.7. Each is tried on
# these pairs, and its cosines are mapped so that unrelated is 0 and related is `RELATED`.
RELATED = 0.5
_PROBES = {
    "Why do leaves turn yellow?": "In autumn, trees break down the green pigment of their leaves.",
    "How is interest calculated?": "The bank multiplies the balance by the yearly rate.",
    "Who built the pyramids?": "Workers in ancient Egypt raised the tombs of the pharaohs.",
    "What does a compiler do?": "It translates source code into machine instructions.",
    "How many strings has a violin?": "The violin's four strings are tuned in fifths.",
    "When should I see a doctor?": "Seek medical care if the fever lasts three days.",
}


class EmbeddedQuery(NamedTuple):
    vector: Vectors
    unrelated: float = 0
    scale: float = 1


Embed: TypeAlias = Callable[[str], Awaitable[EmbeddedQuery | None]]  # None: only words can be used


class EmbeddingError(Exception):
    """The text says why, and holds no key, address or learner's words."""


def model_name(settings: SearchSettings, course: CourseSettings) -> str | None:
    if settings.model is None or not settings.model.strip():
        return ENGLISH_MODEL if language_codes(course) == ("en",) else MULTILINGUAL_MODEL
    return None if settings.model.strip().lower() == "off" else settings.model.strip()


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Item]


class Embedder:
    """One model, shared by every course that uses it. `load` must succeed before `embed`."""

    def __init__(self, name: str, settings: SearchSettings, report: Callable[[str], None]) -> None:
        self.name = name
        self.version = ""  # vectors are comparable only within one
        self._settings = settings
        self._report = report
        self._model: LocalModel | None = None
        self._client: httpx.AsyncClient | None = None
        self._threads = trio.CapacityLimiter(4)  # leaves Trio's threads to others in a rush
        self._size = 0
        self._asked: OrderedDict[bytes, Vectors] = OrderedDict()
        self._unrelated, self._scale = 0.0, 1.0
        self._loading = trio.Lock()
        self._failure: tuple[float, str] | None = None

    @property
    def batch_size(self) -> int:
        """In passages, each of a few windows."""
        return 16 if self._settings.url else 4

    async def load(self) -> None:
        async with self._loading:
            if self.version:
                return
            if self._failure and trio.current_time() < self._failure[0]:
                raise EmbeddingError(self._failure[1])
            try:
                version = await (self._connect() if self._settings.url else self._open())
                await self._calibrate()
                self.version = f"{version}/{self._size}"
            except EmbeddingError as error:
                self._failure = trio.current_time() + RETRY_SECONDS / 2, str(error)
                raise

    async def aclose(self) -> None:
        if self._client is not None:
            with trio.move_on_after(2, shield=True):
                await self._client.aclose()

    async def embed_question(self, question: str) -> EmbeddedQuery:
        """For a learner who is waiting."""
        with trio.move_on_after(QUESTION_SECONDS if self._settings.url else float("inf")):
            return (await self.embed_questions([question]))[0]
        raise EmbeddingError(f"the endpoint took more than {QUESTION_SECONDS} seconds")

    async def embed_questions(self, questions: Sequence[str]) -> list[EmbeddedQuery]:
        """The latest are remembered, by digest, since the next turn looks back at this one."""
        keys = {each: hashlib.sha256(each.encode()).digest() for each in questions}
        vectors = {each: self._asked[key] for each, key in keys.items() if key in self._asked}
        missing = [each for each in keys if each not in vectors]
        for start in range(0, len(missing), QUESTIONS_PER_BATCH):
            batch = missing[start : start + QUESTIONS_PER_BATCH]
            vectors.update(zip(batch, await self.embed(batch, query=True), strict=True))
        for each, key in keys.items():
            self._asked[key] = vectors[each]
            self._asked.move_to_end(key)
        while len(self._asked) > REMEMBERED_QUESTIONS:
            self._asked.popitem(last=False)
        return [EmbeddedQuery(vectors[each], self._unrelated, self._scale) for each in questions]

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        if "e5-" in self.name.lower():  # this family was trained with these prefixes
            texts = [f"{'query' if query else 'passage'}: {text}" for text in texts]
        if self._model is None:
            vectors = await self._post(texts)
        else:
            try:
                vectors = await trio.to_thread.run_sync(
                    self._model.embed, texts, limiter=self._threads
                )
            except Exception as error:  # onnxruntime's errors share no base class
                raise EmbeddingError(f"the model failed ({type(error).__name__})") from error
        if not np.isfinite(vectors).all():
            raise EmbeddingError("the model gave vectors that are not numbers")
        units: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return units

    async def _connect(self) -> str:
        self._client = self._client or await trio.to_thread.run_sync(httpx.AsyncClient)
        return self.name

    async def _calibrate(self) -> None:
        questions = await self.embed(list(_PROBES), query=True)
        self._size = questions.shape[1]
        cosines = questions @ (await self.embed(list(_PROBES.values()))).T
        paired = np.eye(len(_PROBES), dtype=bool)
        self._unrelated = float(cosines[~paired].mean())
        gap = float(cosines[paired].mean()) - self._unrelated
        # A model that cannot tell the pairs apart may know no English; take it as it is.
        self._scale = RELATED / gap if gap > 0.05 else 1

    async def _post(self, texts: Sequence[str]) -> Vectors:
        assert self._client is not None and self._settings.url is not None
        key = (self._settings.key or "").strip()
        try:
            url = httpx.URL(self._settings.url)
            path = url.path.rstrip("/").removesuffix("/embeddings") + "/embeddings"
            response = await self._client.post(
                url.copy_with(path=path),
                json={"model": self.name, "input": list(texts)},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(ENDPOINT_SECONDS, connect=5),
            )
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise EmbeddingError(
                f"the endpoint cannot be reached ({type(error).__name__})"
            ) from None
        if response.status_code != httpx.codes.OK:
            raise EmbeddingError(f"the endpoint answered HTTP {response.status_code}")
        try:
            items = msgspec.json.decode(response.content, type=_Answer).data
            items.sort(key=lambda item: item.index)
            vectors = np.array([item.embedding for item in items], dtype=np.float32)
        except (msgspec.DecodeError, ValueError):
            raise EmbeddingError("the endpoint's answer is not a list of embeddings") from None
        if len(vectors) != len(texts) or not vectors.size:
            raise EmbeddingError("the endpoint did not give one embedding for each text")
        if self._size and vectors.shape[1] != self._size:
            raise EmbeddingError("the endpoint's model has changed; restart to use the new one")
        return vectors

    async def _open(self) -> str:
        def find() -> Path | None:
            from tutorium.course.indexing.local_model import find_model

            return find_model(self.name)

        def build(folder: Path) -> "LocalModel":
            from tutorium.course.indexing.local_model import LocalModel

            return LocalModel(folder)

        try:
            folder = await trio.to_thread.run_sync(find) or await self._download()
            self._model = await trio.to_thread.run_sync(build, folder)
        except EmbeddingError:
            raise
        except Exception as error:  # the hub's, the tokenizer's and onnxruntime's
            raise EmbeddingError(str(error).partition("\n")[0][:200]) from error
        return self._model.version

    async def _download(self) -> Path:
        from tutorium.course.indexing.local_model import download_model

        if self._failure is None:
            self._report(f"Downloading the embedding model {self.name}")
        answered = threading.Event()
        started = trio.current_time()

        async def watch() -> None:
            # The hub's client would retry an unreachable hub for minutes.
            await trio.sleep(HUB_ANSWER_SECONDS)
            if answered.is_set():
                await trio.sleep_until(started + DOWNLOAD_SECONDS)
            nursery.cancel_scope.cancel()

        def download() -> Path | None:
            try:
                return download_model(self.name, answered.set)
            except Exception:  # its text may hold a proxy password or a token
                return None

        folder = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            folder = await trio.to_thread.run_sync(download, abandon_on_cancel=True)
            nursery.cancel_scope.cancel()
        if folder is None:
            raise EmbeddingError("the model hub cannot be reached, or does not have it")
        return folder
