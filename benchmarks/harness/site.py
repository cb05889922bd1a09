"""A running Tutorium, and what its teacher, learners and host do to it over HTTP."""

import asyncio
import itertools
import json
import re
import subprocess
import sys
import uuid
from contextlib import asynccontextmanager

import httpx

from harness.answer import ordering
from harness.stage import Usage
from support.programs import wait_for
from support.server import Server
from tutorium.course.indexing.embedding import ENGLISH_MODEL

API_KEY, OPERATOR_KEY = "this-benchmark-calls-v1", "this-benchmark-is-the-operator"
PATIENCE_SECONDS = 900

_VECTORS = "SELECT count(*) FROM tutorium.course_vectors"
_numbers = itertools.count(1)


def new_client(url, token=None, **headers):
    """It raises an error for any refusal."""

    async def check(reply):
        if reply.is_error:
            raise RuntimeError(f"{reply.url} got status {reply.status_code}: {await reply.aread()}")

    return httpx.AsyncClient(
        base_url=url,
        headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}),
        event_hooks={"response": [check]},
        limits=httpx.Limits(keepalive_expiry=2),  # sooner than the server hangs up
        timeout=PATIENCE_SECONDS,
        trust_env=False,
        verify=False,  # spares loading certificates; there is no TLS here
    )


async def until(condition, seconds=0.2):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(seconds)


def bank(questions):
    """In Aiken's format."""
    choices = "A. A list\nB. A string\nC. A number\nD. None of them\nANSWER: A\n"
    return "\n".join(f"Which type has value {n} here?\n{choices}" for n in range(questions))


class Site:
    """It has the chatbot "tutor". `teacher`, `v1` and `operator` are clients of those APIs."""

    def __init__(self, stage, server, database):
        self._stage = stage
        self.server, self.database, self.usage = server, database, Usage(server.process.pid)

    def relaunch(self, meaning):
        """After `server.kill()`. Its `start()` then waits until it serves."""
        self.server.env["TUTORIUM_EMBEDDINGS"] = ENGLISH_MODEL if meaning else "off"
        self.usage = Usage(self.server.launch().process.pid)

    async def indexed(self):
        """Equal passages share vectors, so this waits for most, and for the server to rest."""
        cpu = [0]

        async def is_done():
            if "cannot use" in (output := self.server.output()):
                raise RuntimeError("the embedding model could not be loaded")
            told = re.search(r"pages?, ([\d,]+) passage", output)
            if not told or self.server.env["TUTORIUM_EMBEDDINGS"] == "off":
                return told
            cpu.append(self.usage.cpu_seconds())
            most = 0.9 * int(told[1].replace(",", ""))
            return cpu[-1] - cpu[-2] < 0.015 and self._stage.query(self.database, _VECTORS) >= most

        await until(is_done, 0.5)

    def command(self, *arguments, **variables):
        """Runs `tutorium ARGUMENTS` beside the server, and returns what it printed."""
        command = [sys.executable, "-m", "tutorium", *map(str, arguments)]
        options = {"cwd": self.server.folder, "env": self.server.env | variables}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if done.returncode:
            raise RuntimeError(f"tutorium {arguments[0]} failed: {done.stderr}")
        return done.stdout

    @asynccontextmanager
    async def learner(self):
        """A new visitor at an address of their own, with a conversation."""
        address = "10.{}.{}.{}".format(*next(_numbers).to_bytes(3))
        url = f"{self.server.url}/api/chatbots/{self.chatbot}/"
        async with new_client(url, **{"X-Forwarded-For": address}) as client:
            begun = (await client.post("conversations/new")).json()
            client.headers["Authorization"] = f"Bearer {begun['anonymous_token']}"
            yield Learner(client, begun["id"])

    async def approve_questions(self):
        while drafts := (await self.teacher.get("practice-questions?state=draft")).json()["items"]:
            change = {"ids": [each["id"] for each in drafts], "state": "approved"}
            await self.teacher.patch("practice-questions", json=change)

    async def call_v1(self, route, question, exchanges=0, **answer):
        earlier = [{"role": "user", "content": question}, {"role": "assistant", "content": "So."}]
        last = {"role": "user", "content": ordering(question, **answer)}
        field, end = (
            ("input", "response.completed") if route == "responses" else ("messages", '"stop"')
        )
        body = {field: [*earlier * exchanges, last], "user": str(next(_numbers))}
        reply = await self.v1.post(route, json=body | {"model": "tutor", "stream": True})
        if end not in reply.text:
            errors = re.findall(r'"error":\{[^}]*', reply.text)
            raise RuntimeError(f"a turn failed: {errors or reply.text[-300:]}")


class Learner:
    def __init__(self, client, conversation):
        self.client, self.conversation = client, conversation

    async def _stream(self, route, body, endings):
        headers = {"Idempotency-Key": str(uuid.uuid4()), "Prefer": "after-turn"}
        route = f"conversations/{self.conversation}/{route}"
        reply = await self.client.post(route, json=body, headers=headers)
        events = [json.loads(line) for line in reply.content.splitlines() if line]
        if events[-1]["type"] not in endings:
            raise RuntimeError(f"a turn failed: {events[-1]}")
        return events

    async def ask(self, question, **answer):
        return await self._stream(
            "send-message", {"message": ordering(question, **answer)}, ["Done"]
        )

    async def practise(self, questions, thinking_seconds=0):
        events = await self._stream("practice", {"count": questions}, ["Suspended"])
        answer = {"answer": {"type": "Data", "data": {"result": {"choice_indexes": [0]}}}}
        for left in reversed(range(questions)):
            await asyncio.sleep(thinking_seconds)
            call = {name: events[-2]["data"][name] for name in ("tool_call_id", "tool_name")}
            ending = "Suspended" if left else "Done"
            events = await self._stream("tool-response", call | answer, [ending])


@asynccontextmanager
async def open_site(stage, folder=None, *, meaning=False, limits=False):
    """A server on an empty database. The chatbot's course is `folder`, or else empty."""
    database = stage.new_database()
    variables = {
        "TUTORIUM_MODEL_URL": f"https://127.0.0.1:{stage.model_ports['https']}/v1",
        "TUTORIUM_MODEL": "fake",
        "TUTORIUM_API_KEY": API_KEY,
        "TUTORIUM_OPERATOR_KEY": OPERATOR_KEY,
        "TUTORIUM_EMBEDDINGS": ENGLISH_MODEL if meaning else "off",
        "TUTORIUM_LIMITS": "on" if limits else "off",
        "SSL_CERT_FILE": str(stage.folder / "ca.pem"),
        "no_proxy": "127.0.0.1",
    }
    config = f"""
        chatbots.tutor = {{ course = "course", budget.tokens = 1_000_000_000_000 }}
        [courses.course]
        {f"folder = {json.dumps(str(folder))}" if folder else ""}
    """
    with Server(database_url=stage.database_url(database), config=config, env=variables) as server:
        site = Site(stage, server, database)
        wait_for(lambda: "#token=" in server.output())
        token = re.search(r"#token=(\S+)", server.output())[1]
        async with (
            new_client(f"{server.url}/teacher/api/chatbots/tutor/", token) as site.teacher,
            new_client(f"{server.url}/v1/", API_KEY) as site.v1,
            new_client(f"{server.url}/operator/", OPERATOR_KEY) as site.operator,
        ):
            site.chatbot = (await site.teacher.get("overview")).json()["chatbot"]["id"]
            try:
                yield site
            except Exception as error:
                error.add_note(
                    f"The server's output ended:\n{server.output().replace(token, '')[-2000:]}"
                )
                raise
