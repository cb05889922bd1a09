"""A scriptable model: a real HTTP server on loopback, in threads, for Trio and subprocess tests.

    with FakeModel() as fake:          # fake.url is a base URL, such as http://127.0.0.1:PORT/v1
        gate = Gate()
        fake.script(
            Reply(Reasoning(), Call("search", {"query": "loops"})),
            Status(429, headers={"retry-after": "0"}),
            Reply(Text("Half ", gate, "and the rest."), usage=(120, 7)),
            "A plain answer.",
        )

Each request takes the next scripted reply. When none is left it gets `fake.default`, which is also
the first argument. A reply is a string, a `Reply`, a `Status`, or a function from the request's
body to one of those. The same script serves `/responses` and `/chat/completions`.

Steps of a `Reply`: a string, `Text`, `Call`, `Reasoning`, `Search`, raw bytes; the waits `Gate`,
`Pause`, `Silence`, `KeepAlives`; the endings `Cut`, `RateLimited`, `Filtered`, `Truncated`. Waits
and endings may also stand among a `Text`'s pieces. Ready-made refusals: `OVERFLOW`,
`PROMPT_FILTERED`, `REASONING_REFUSED`. A `Gate` or `Cut` given as the reply acts before any header.

To look at: `requests` (bodies), `heads` (their path and headers), `refused` (why requests got a
400 from `refusal`; these take no reply from the script), `streaming` (replies under way, which
falls when the client hangs up), `open_connections` (idle ones too) and `connections` (ever made).
"""

import contextlib
import json
import select
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.fake_providers import PROVIDERS
from support.fake_replies import (
    OVERFLOW,
    PROMPT_FILTERED,
    REASONING_REFUSED,
    Call,
    Cut,
    Filtered,
    Gate,
    KeepAlives,
    Pause,
    RateLimited,
    Reasoning,
    Reply,
    Search,
    Silence,
    Status,
    Text,
    Truncated,
    chat_events,
    error,
    responses_events,
)
from support.fake_rules import refusal
from tutorium.responses.wire import text_of

__all__ = [
    "OVERFLOW",
    "PROMPT_FILTERED",
    "REASONING_REFUSED",
    "Call",
    "Cut",
    "FakeModel",
    "Filtered",
    "Gate",
    "KeepAlives",
    "Pause",
    "RateLimited",
    "Reasoning",
    "Reply",
    "Search",
    "Silence",
    "Status",
    "Text",
    "Truncated",
    "asked",
    "error",
    "refusal",
]


def asked(body):
    """The learner's newest words in a request, without the date and passages before them."""
    said = [each for each in body.get("input") or body["messages"] if each.get("role") == "user"]
    return text_of(said[-1]).rpartition("The learner's message:\n")[2]


class FakeModel:
    def __init__(
        self, default="Hello from the model.", *, apis=("responses", "chat"), tls=None, like=None
    ):
        """`apis` are the protocols that are not 404. `tls` is a server's `ssl.SSLContext`.
        `like` names one of `fake_providers`, whose own refusals it then adds."""
        self.default, self.apis, self.tls, self.like = default, apis, tls, like
        self.requests, self.heads, self.refused = [], [], []
        self.connections = 0
        self.window = None  # what llama.cpp's /props tells, and Ollama's /api/ps
        self._script = deque()
        self._sockets, self._streams = set(), set()
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.port = self._server.server_address[1]
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()

    def script(self, *replies):
        self._script.extend(replies)

    def drop_connections(self):
        for connection in list(self._sockets):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    @property
    def streaming(self):
        return len(self._streams)

    @property
    def open_connections(self):
        return len(self._sockets)

    def _reply_to(self, api, path, headers, body):
        with self._lock:
            self.heads.append((path, headers))
            self.requests.append(body)
            if api not in self.apis:
                return Status(404, error("Not found."))
            if reason := refusal(body):
                self.refused.append(reason)
                return Status(400, error(reason))
            if self.like and (status := PROVIDERS[self.like](body)):
                return status
            reply = self._script.popleft() if self._script else self.default
        reply = reply(body) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def finish_request(self, request, client_address):
        fake = self.fake
        with contextlib.suppress(OSError):
            if fake.tls:
                request = fake.tls.wrap_socket(request, server_side=True)
            with fake._lock:
                fake.connections += 1
                fake._sockets.add(request)
            try:
                super().finish_request(request, client_address)
            finally:
                fake._sockets.discard(request)
                request.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        window = self.server.fake.window
        told = {
            "/props": {"default_generation_settings": {"n_ctx": window}},
            "/api/ps": {"models": [{"name": "fake:latest", "context_length": window}]},
        }.get(self.path.partition("?")[0])
        self._send_status(Status(200, told) if window and told else Status(404))

    def do_POST(self):
        fake = self.server.fake
        length = int(self.headers.get("content-length", 1))
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        body = json.loads(data)
        api = {"responses": "responses", "completions": "chat"}.get(
            self.path.partition("?")[0].rpartition("/")[2]
        )
        headers = {name.lower(): value for name, value in self.headers.items()}
        fake._streams.add(self)
        try:
            reply = fake._reply_to(api, self.path, headers, body)
            if isinstance(reply, Gate):
                self._act(reply)
                reply = Reply("Hello from the model.")
            if isinstance(reply, Cut):
                self.close_connection = True
            elif isinstance(reply, Status):
                self._send_status(reply)
            else:
                events = chat_events if api == "chat" else responses_events
                self._send_stream(reply.headers, events(reply, body))
        finally:
            fake._streams.discard(self)

    def _send_head(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_status(self, reply):
        body = error(f"Status {reply.code}.") if reply.body is None else reply.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"content-type": "application/json", "content-length": len(body)}
        self._send_head(reply.code, headers | reply.headers)
        self.wfile.write(body)

    def _send_stream(self, headers, steps):
        usual = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._send_head(200, usual | headers)
        for step in steps:
            if step == Cut(clean=False):
                self.close_connection = True
                return
            if isinstance(step, Cut):
                break
            self._act(step)
        self.wfile.write(b"0\r\n\r\n")

    def _act(self, step):
        match step:
            case bytes():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
            case dict():
                name = f"event: {step['type']}\n" if "type" in step else ""
                text = f"{name}data: {json.dumps(step, ensure_ascii=False)}\n\n"
                # Surrogates have no UTF-8 form; this writes them as JSON's escapes.
                self._act(text.encode(errors="backslashreplace"))
            case Pause():
                self._listen(step.seconds)
            case Gate():
                step.reached = True
                while not step.opened.is_set():
                    self._listen(0.01)
            case KeepAlives():
                while True:
                    self._act(b': ping\n\ndata: {"type":"keepalive"}\n\n')
                    self._listen(step.every)
            case _:
                raise TypeError(f"not a step: {step!r}")

    def _listen(self, seconds):
        """Wait, unless the client hangs up: in mid-reply, nothing else makes it readable."""
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        if poll.poll(seconds * 1000):
            raise ConnectionResetError
