"""Open connections to models: the configuration's, and those that the administrator has stored."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeAlias

import trio

from tutorium.chatbots.chatbot import BoundModel
from tutorium.chatbots.consistency import QUOTE
from tutorium.chatbots.settings import ModelSettings
from tutorium.chatbots.validation import Mistake, convert
from tutorium.responses.client import Endpoint, open_model

KeySource: TypeAlias = Callable[[], str | Awaitable[str]]

RETIRE_SECONDS = 3600  # for which a replaced model stays open, for the turns that hold it


def check_model(name: str, model: ModelSettings) -> None:
    """Raises `Mistake`."""
    if name == QUOTE:
        raise Mistake(("models", name), "this name stands for quote mode; choose another")
    for setting, secret in (("url", None), ("key", model.key)):
        try:
            Endpoint(model.url, secret)
        except ValueError as error:
            raise Mistake(("models", name, setting), str(error)) from None


@asynccontextmanager
async def open_models(
    models: Mapping[str, ModelSettings], keys: Mapping[str, KeySource]
) -> AsyncIterator[dict[str, BoundModel]]:
    """Raises `Mistake`. Nothing is sent until a model is asked."""
    async with AsyncExitStack() as stack:
        bound = {}
        for name, model in models.items():
            try:
                key = keys.get(name) or model.key
                endpoint = Endpoint(model.url, key, model.api, model.context_tokens)
                client = await stack.enter_async_context(open_model(endpoint))
            except ValueError as error:
                raise Mistake(("models", name), str(error)) from None
            bound[name] = BoundModel(client, model)
        yield bound


class StoredModels:
    """Keeps each stored model open, in a task of its own, until it is changed or removed."""

    def __init__(self, nursery: trio.Nursery, report: Callable[[str], None]) -> None:
        self._nursery, self._report = nursery, report
        self._open: dict[tuple[str, str], tuple[BoundModel, trio.CancelScope] | None] = {}

    async def follow(self, stored: Mapping[str, str]) -> dict[str, BoundModel]:
        """Given each model's settings as JSON, returns those that can be used, in that order."""
        for gone in self._open.keys() - stored.items():
            if held := self._open.pop(gone):
                held[1].relative_deadline = RETIRE_SECONDS
        for name, text in stored.items() - self._open.keys():
            try:
                settings = convert(json.loads(text), ModelSettings, ("models", name))
                self._open[name, text] = await self._nursery.start(self._hold, name, settings)
            except Mistake as mistake:
                self._open[name, text] = None
                self._report(f"The model {name!r} is left out: {mistake}")
        return {name: held[0] for name, text in stored.items() if (held := self._open[name, text])}

    async def _hold(
        self,
        name: str,
        settings: ModelSettings,
        task_status: trio.TaskStatus[tuple[BoundModel, trio.CancelScope]],
    ) -> None:
        async with open_models({name: settings}, {}) as models:
            with trio.CancelScope() as scope:
                task_status.started((models[name], scope))
                await trio.sleep_forever()
