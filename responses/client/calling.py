"""One attempt at a model over HTTP.

Requests go straight to an httpx transport. With no client above it, no redirect can carry the key
elsewhere, no cookie passes between conversations, and no URL is logged. Every error leaves through
`_HttpModel.stream`, which takes the key out of it: providers quote keys that they refuse.
"""

import logging
import re
import ssl
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace

import httpx
import trio

from tutorium.responses.client.chat_stream import ChatDecoder
from tutorium.responses.client.decoding import Decoder, as_object, dumps, loads
from tutorium.responses.client.dialect import Dialect
from tutorium.responses.client.endpoint import Endpoint, auth_headers, current_key, request_url
from tutorium.responses.client.faults import (
    apply_headers,
    cut_short,
    most_pictures,
    provider_error,
    redacted,
)
from tutorium.responses.client.model import Completed, Created, Model, ModelError, ModelEvent
from tutorium.responses.client.pacing import Flow, Ticker
from tutorium.responses.client.proxy import ProxyTransport, proxy_for
from tutorium.responses.client.responses_stream import ResponsesDecoder
from tutorium.responses.client.sse import MAX_EVENT_BYTES, EventFramer
from tutorium.responses.client.thoughts import ThoughtFilter
from tutorium.responses.client.transport import DirectTransport
from tutorium.responses.client.window import Window
from tutorium.responses.wire import Json, Usage, has_format, pictures_of

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.065  # between reads of a stream, after its first text
_SMALL_BODY_BYTES = 64 * 1024
_SMALL_BODY_SECONDS = 5
_BROKEN = (httpx.TransportError, ssl.SSLError)
_HEADERS = {
    "accept": "text/event-stream, application/json",
    "accept-encoding": "identity",
    "content-type": "application/json",
    "user-agent": "tutorium",
}
_SSE_START = re.compile(rb"(\xef\xbb\xbf)?\s*(:|data|event|id:|retry:|$)")


@asynccontextmanager
async def open_model(endpoint: Endpoint, *, tick: float = TICK_SECONDS) -> AsyncIterator[Model]:
    """After its first text, a stream is read once every `tick` seconds; 0 reads at once.

    Raises `ValueError` if the environment names a proxy or certificates that cannot be used.
    """
    url = request_url(endpoint)
    context = _tls_context() if url.scheme == "https" else None
    proxy = proxy_for(url)
    transport = ProxyTransport(proxy, context) if proxy else DirectTransport(context)
    try:
        async with transport, trio.open_nursery() as nursery:
            if isinstance(transport, DirectTransport):
                nursery.start_soon(transport.close_idle)
            yield _HttpModel(endpoint, transport, Ticker(tick) if tick else None)
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        # The nursery is our detail, so the caller's own exception comes back as it was raised.
        errors = [error for error in group.exceptions if not isinstance(error, trio.Cancelled)]
        if len(errors) != 1:
            raise
    else:
        return
    raise errors[0]


def _tls_context() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise ValueError(f"cannot load the certificates of SSL_CERT_FILE: {error}") from error


class _HttpModel:
    def __init__(
        self, endpoint: Endpoint, transport: httpx.AsyncBaseTransport, ticker: Ticker | None
    ) -> None:
        self._endpoint, self._transport, self._ticker = endpoint, transport, ticker
        self._url = request_url(endpoint)
        self._chat_url = request_url(replace(endpoint, api="chat"))
        self._dialects: dict[str, Dialect] = {}  # by the model's name
        self._mid_thought: dict[str, bool] = {}  # whether its last text began in a thought
        self._windows: defaultdict[str, Window] = defaultdict(Window)
        self._said: set[tuple[str, str]] = set()
        seconds = httpx.Timeout(endpoint.read_timeout, connect=endpoint.connect_timeout)
        self._timeouts = seconds.as_dict()

    async def stream(self, request: Json, on_event: Callable[[ModelEvent], None]) -> Completed:
        key = await current_key(self._endpoint)
        name = request.get("model") or ""
        thoughts = ThoughtFilter(on_event, expect_close=self._mid_thought.get(name, False))
        response_id = ""

        def hear(event: ModelEvent) -> None:
            nonlocal response_id
            if isinstance(event, Created):
                response_id = event.response_id
            thoughts.on_event(event)

        try:
            completed = thoughts.complete(await self._negotiate(request, key, hear))
        except ModelError as error:
            query = [value for name, value in self._url.params.items() if name != "api-version"]
            error.args = (redacted(str(error), [key, *query]),)
            error.__cause__ = error.__context__ = None
            raise
        # A format may leave a model no room for the thoughts that it otherwise writes.
        if thoughts.lacked_opening or not (thoughts.lacked_opening is None or has_format(request)):
            self._mid_thought[name] = thoughts.lacked_opening
        if thoughts.lacked_opening:
            self._say(name, "it thinks aloud with no <think> tag, so text waits for </think>")
        await self._check_read_whole(request, key, response_id, completed.usage or Usage())
        said = sorted(sentence for model, sentence in self._said if model == name)
        return replace(
            completed,
            adjustments=tuple(said),
            mid_thought=bool(thoughts.lacked_opening),
            window=self._windows[name].tokens,
        )

    async def _check_read_whole(
        self, request: Json, key: str, response_id: str, usage: Usage
    ) -> None:
        """An answer to a part of the prompt may lack its instructions, so it is no answer."""
        name = request.get("model") or ""
        window, is_news = self._windows[name], False
        if window.should_ask(response_id, trio.current_time()):
            is_news = window.hear(await self._get("/api/ps", name, key), name, trio.current_time())
        was_cut = window.was_cut(request, usage, is_news=is_news)
        if was_cut or is_news:
            self._say(name, f"it cuts long prompts, so they are fitted to {window.tokens:,} tokens")
        if was_cut:
            error = ModelError("context_overflow", "the server has cut the prompt", usage=usage)
            error.window = window.tokens
            raise error

    async def _negotiate(
        self, request: Json, key: str, on_event: Callable[[ModelEvent], None]
    ) -> Completed:
        """Ask until the request is taken. Only lessons that led there are remembered, so that
        one odd request cannot change how everyone else's are sent."""
        name = request.get("model") or ""
        known = dialect = self._dialects.get(name) or Dialect(self._endpoint.api)
        if dialect.must_know_server(request):
            window = await self._llama_cpp_window(request, key)
            dialect = dialect.with_server(is_llama_cpp=window is not None)
        while True:
            body = dialect.body(request)
            try:
                if dialect.api == "chat":
                    decoder = ChatDecoder(on_event, body)
                    completed = await self._post(self._chat_url, body, key, decoder)
                else:
                    completed = await self._responses(body, key, on_event)
            except ModelError as error:
                if (most := most_pictures(error, _count_pictures(request))) is not None:
                    # Which to leave out, and whom to tell, is for the caller to decide.
                    error.fault, error.most_pictures = "pictures_refused", most
                    error.retryable = False
                    raise
                taught = dialect.after(request, error)
                if taught is None:
                    if error.fault == "output_truncated" and dialect is not known:
                        self._remember(name, dialect)
                    raise
                if "tools" in taught.lessons.keys() - dialect.lessons.keys():
                    # The caller may want to make up for them, so it gets to ask again.
                    self._remember(name, taught)
                    error.fault, error.retryable, error.retry_after = "tools_refused", True, 0
                    raise
                dialect = taught
            else:
                if dialect is not known:
                    self._remember(name, dialect)
                return completed

    def _remember(self, name: str, dialect: Dialect) -> None:
        if meanwhile := self._dialects.get(name):
            dialect.lessons = meanwhile.lessons | dialect.lessons
            dialect.efforts = meanwhile.efforts | dialect.efforts
            dialect.output_cap = dialect.output_cap or meanwhile.output_cap
        self._dialects[name] = dialect
        for sentence in dialect.lessons.values():
            self._say(name, sentence)

    def _say(self, name: str, sentence: str) -> None:
        if (name, sentence) not in self._said:
            self._said.add((name, sentence))
            logger.warning("model %s: %s", name, sentence, extra={"fields": {"model": name}})

    async def _responses(
        self, request: Json, key: str, on_event: Callable[[ModelEvent], None]
    ) -> Completed:
        decoder = ResponsesDecoder(on_event, request)
        result = await self._post(self._url, request, key, decoder)
        if usage := result.usage:
            # llama.cpp calls an answer completed that filled its window. Its windows are round
            # numbers, so there is seldom cause to ask.
            total = usage.input_tokens + usage.output_tokens
            suspect = decoder.like_llama_cpp and total > 0 and total % 256 == 0
            if total == self._endpoint.context_tokens or (
                suspect and total == await self._llama_cpp_window(request, key)
            ):
                raise ModelError("output_truncated", "the model's window is full", usage=usage)
        return result

    async def _llama_cpp_window(self, request: Json, key: str) -> object:
        properties = await self._get("/props", request.get("model") or "", key)
        return as_object(properties.get("default_generation_settings")).get("n_ctx")

    async def _get(self, path: str, name: str, key: str) -> Json:
        """What a local server tells of itself beside `/v1`. Empty if this one does not."""
        base = self._chat_url.path.removesuffix("/chat/completions").removesuffix("/v1")
        url = self._url.copy_with(path=base + path).copy_set_param("model", name)
        with trio.move_on_after(_SMALL_BODY_SECONDS), suppress(ModelError, *_BROKEN):
            response = await self._transport.handle_async_request(self._request(url, key, Flow()))
            assert isinstance(response.stream, httpx.AsyncByteStream)
            async with aclosing(response.stream) as stream:
                return as_object(loads(await _small_body(stream)))
        return {}

    async def _post(self, url: httpx.URL, body: Json, key: str, decoder: Decoder) -> Completed:
        flow = Flow()
        post = self._request(url, key, flow, dumps(body))
        try:
            response = await self._transport.handle_async_request(post)
        except _BROKEN as error:
            raise self._broken(error) from None
        stream = response.stream
        assert isinstance(stream, httpx.AsyncByteStream)
        try:
            if not response.is_success:
                raise await _refusal(response.status_code, stream)
            result = await self._read(stream, decoder, flow)
            flow.finished = True
            return result
        except ModelError as error:
            apply_headers(error, response.headers, time.time())
            raise
        finally:
            await stream.aclose()

    def _request(
        self, url: httpx.URL, key: str, flow: Flow, body: bytes | None = None
    ) -> httpx.Request:
        return httpx.Request(
            "POST" if body else "GET",
            url,
            headers=_HEADERS | auth_headers(self._endpoint, self._url, key),
            content=body,
            extensions={"timeout": self._timeouts, "flow": flow},
        )

    async def _read(self, stream: httpx.AsyncByteStream, decoder: Decoder, flow: Flow) -> Completed:
        framer = EventFramer()
        result: Completed | None = None
        # Content types are often wrong, so a body counts as a stream from its first event on.
        document: bytearray | None = bytearray()

        def take(piece: bytes) -> None:
            nonlocal result, document
            for data in framer.feed(piece):
                document = None
                if result := decoder.event(data):
                    flow.finished = True
                    return
            decoder.flush()
            if decoder.text_seen:
                # Readers are shown a marker only whole, so another tick would double their wait.
                flow.ticker = None if decoder.is_mid_marker else self._ticker
            elif document is not None and len(document) <= MAX_EVENT_BYTES:
                document += piece

        flow.take = take
        try:
            async for piece in stream:
                take(piece)
                if result:
                    break
            if not result:
                take(b"\n\n")  # a last event may lack its blank line
        except _BROKEN as error:
            return decoder.end(self._broken(error))
        except ModelError:
            decoder.flush()
            raise
        finally:
            flow.take = None  # that cycle would keep the whole round until a full collection
        if result:
            return result
        if document is None or _SSE_START.match(document):
            return decoder.end()
        return _whole(bytes(document), decoder)

    def _broken(self, error: Exception) -> ModelError:
        cause = str(error) or type(error).__name__
        broken = cut_short(f"the connection to {self._url.netloc.decode()} failed: {cause}")
        broken.retryable = "CERTIFICATE_VERIFY_FAILED" not in cause
        return broken


def _count_pictures(request: Json) -> int:
    items = request.get("input")
    return sum(len(pictures_of(item)) for item in items) if isinstance(items, list) else 0


async def _refusal(status: int, stream: httpx.AsyncByteStream) -> ModelError:
    if status < 400:
        detail = f"HTTP {status}: redirects are not followed; set the model URL to the new address"
        return ModelError("rejected", detail, status=status)
    data = await _small_body(stream)
    try:
        body = loads(data)
    except ModelError:
        body = data.decode(errors="replace")
    return provider_error(body, status)


async def _small_body(stream: httpx.AsyncByteStream) -> bytes:
    """As much as comes, within bounds."""
    data = b""
    with trio.move_on_after(_SMALL_BODY_SECONDS), suppress(*_BROKEN):
        async for piece in stream:
            data += piece
            if len(data) > _SMALL_BODY_BYTES:
                break
    return data


def _whole(data: bytes, decoder: Decoder) -> Completed:
    """A 200 that is no stream: a whole response, an error, or some other site's page."""
    if not data.lstrip().startswith(b"{"):
        raise ModelError("rejected", "the reply is neither events nor JSON; check the model URL")
    body = as_object(loads(data))
    if body.get("error"):
        raise provider_error(body)
    return decoder.document(body)
