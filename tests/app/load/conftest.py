import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import psycopg
import pytest

from support.fake_model import Call, FakeModel, Reply, Status, Text
from support.server import Server

CONFIG = """
[chatbots.tutor]
[chatbots.quotes]
model = "quote"
[chatbots.closed]
access = "code"
class_code = "sesam öffne"
[chatbots.compat]
compat = true
[chatbots.broken]
prompt = "Refuse everything."
"""


def teach(request):
    if "Refuse everything." in json.dumps(request):
        return Status(400)
    if "Quiz me" in json.dumps(request["input"][-1]):
        question = {"question": "Which one repeats?", "choices": ["if", "for", "def"]}
        return Reply("Try this one.", Call("ask_multiple_choice_question", question))
    return Reply(Text("Hyvä", " question:", " a loop", " repeats 🙂", ".", pace=0.03))


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture(scope="package")
def server(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE load")
        url = psycopg.conninfo.make_conninfo(postgres_url, dbname="load")
        with (
            FakeModel(teach) as fake,
            Server(
                database_url=url, model=fake, config=CONFIG, env={"TUTORIUM_LIMITS": "off"}
            ) as server,
        ):
            server.database_url = url
            yield server
        connection.execute("DROP DATABASE load WITH (FORCE)")


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        proxy = self.server.proxy
        proxy.paths.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = proxy.refuse(self.path) or (None, None)
        if status is None:
            reply = proxy.client.request(
                self.command, self.path, headers=dict(self.headers), content=body
            )
            status, content = reply.status_code, reply.content
            if "ndjson" in reply.headers["Content-Type"]:
                content = b"".join(proxy.stream(content.splitlines(keepends=True)))
            elif "conversation_id=" in self.path:
                proxy.info(info := reply.json())
                content = json.dumps(info).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if proxy.cut(self.path):
            content, self.close_connection = content[: len(content) // 2], True
        self.wfile.write(content)

    do_GET = do_PUT = do_POST

    def handle(self):
        with suppress(ConnectionError):  # learners hang up
            super().handle()


@pytest.fixture
def proxy(server):
    """A faithful relay to the server, until a test replaces one of its four hooks."""
    with (
        httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        relay.proxy = SimpleNamespace(
            url=f"http://127.0.0.1:{relay.server_port}",
            client=client,
            paths=[],
            refuse=lambda path: None,
            stream=lambda lines: lines,
            info=lambda info: None,
            cut=lambda path: False,
        )
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay.proxy
        relay.shutdown()
