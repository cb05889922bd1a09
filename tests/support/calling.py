"""Helpers for tests of the model client."""

import json
from dataclasses import dataclass, field

import trio

from support.fake_model import Status
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.client.model import Completed, ItemDone, ModelError, TextDelta
from tutorium.responses.wire import message

REQUEST = {
    "model": "m",
    "stream": True,
    "max_output_tokens": 100,
    "input": [message("user", "Hi")],
}


@dataclass
class Outcome:
    events: list = field(default_factory=list)
    result: Completed | None = None
    error: ModelError | None = None

    @property
    def deltas(self):
        return [event.text for event in self.events if isinstance(event, TextDelta)]

    @property
    def text(self):
        return "".join(self.deltas)

    @property
    def items(self):
        return [event.item for event in self.events if isinstance(event, ItemDone)]


async def attempt(model, request=REQUEST, outcome=None):
    outcome = outcome or Outcome()
    try:
        outcome.result = await model.stream(request, outcome.events.append)
    except ModelError as error:
        outcome.error = error
    return outcome


async def ask(url, request=REQUEST, **endpoint):
    async with open_model(Endpoint(url, **endpoint), tick=0.002) as model:
        return await attempt(model, request)


def sse(*events):
    """A 200 with exactly these events: dictionaries, or the bytes of a whole event."""
    frames = (e if isinstance(e, bytes) else f"data: {json.dumps(e)}\n\n".encode() for e in events)
    return Status(200, b"".join(frames), {"content-type": "text/event-stream"})


async def until(condition):
    with trio.fail_after(20):
        while not condition():  # noqa: ASYNC110 (the fake model's state lives in other threads)
            await trio.sleep(0.005)
