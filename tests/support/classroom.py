"""Several learners with streams open at once, so that they can share one fault and one wait.

async with open_classroom(server.url) as room:
    learner = await room.learner()
    stream = await room.hold(learner, "hold this")  # has read the first delta
"""

from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress

import httpx
import trio
from prometheus_client.parser import text_string_to_metric_families

from support.learner import kinds, open_learner, text_of
from support.server import METRICS_KEY

NO_LIMITS = {"TUTORIUM_LIMITS": "off"}
SHORT_LEASE = "[server]\nlease_seconds = 2"  # a tutorium.toml, for tests that wait for a takeover


class Classroom:
    def __init__(self, url, stack):
        self._url, self._enter = url, stack.enter_async_context

    async def learner(self, url=None):
        return await self._enter(open_learner(url or self._url))

    async def send(self, learner, message, until="Started", **fields):
        stream = await self._enter(learner.sending(message, **fields))
        await stream.until(until)
        return stream

    async def hold(self, learner, message, **fields):
        return await self.send(learner, message, "Delta", **fields)

    async def follow(self, learner, after=None):
        return await self._enter(learner.following(after))


@asynccontextmanager
async def open_classroom(url):
    async with AsyncExitStack() as stack:
        yield Classroom(url, stack)


@contextmanager
def together(*servers):
    """Start servers side by side, and print their output, which pytest shows on a failure."""
    with ExitStack() as stack:
        for server in servers:
            stack.push(server.launch())
            stack.callback(lambda server=server: print(server.output()))
        yield [server.start() for server in servers]


def at(server, learner):
    learner.url = server.url
    return learner


def outcome(events):
    """What a reader is left with: the text, and the ending."""
    return text_of(events), kinds(events)[-1]


def call_id(events):
    return next(each["data"]["tool_call_id"] for each in events if each["type"] == "ToolCall")


async def endings(learner):
    return [turn["ending"] for turn in (await learner.info())["turns"]]


def is_try_later(response):
    return (
        response.status_code == 503
        and response.json()["type"] == "unavailable"
        and int(response.headers["Retry-After"]) >= 1
    )


async def readiness(learner, status, seconds=20):
    """Wait until /readyz gives this status."""
    with trio.fail_after(seconds):
        while (await learner.client.get(f"{learner.url}/readyz")).status_code != status:  # noqa: ASYNC110
            await trio.sleep(0.05)


async def broken(stream):
    """The events of a stream that its server leaves unfinished."""
    with suppress(httpx.TransportError):
        await stream.rest()
    return stream.events


async def metrics(learner):
    """Such as {"tutorium_active_actors": 1, "tutorium_turns_total done": 2}."""
    key = {"Authorization": f"Bearer {METRICS_KEY}"}
    async with httpx.AsyncClient(headers=key, trust_env=False, verify=False, timeout=60) as client:
        text = (await client.get(f"{learner.url}/metrics")).raise_for_status().text
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


@contextmanager
def within(seconds, what):
    """A promised bound. `pytest -rP` shows the time taken."""
    began = trio.current_time()
    with trio.fail_after(seconds):
        yield
    print(f"TIME {what}: {trio.current_time() - began:.2f} s")
