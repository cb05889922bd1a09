"""How many pictures a model takes in a request. Nothing is guessed from its name.

Its settings may say. Otherwise it is shown a tiny picture when a learner first attaches one, so
that they can be told before they send it, or first asks about a figure. A refusal in any later
request counts too.
"""

import logging
import math
from collections.abc import Awaitable, Callable
from typing import TypeAlias

import trio

from tutorium.chatbots.attachments.limits import MAX_COUNT
from tutorium.chatbots.settings import ModelSettings
from tutorium.core.telemetry import log
from tutorium.responses import wire
from tutorium.responses.client.model import Completed, ModelError, ModelEvent, TextDelta
from tutorium.responses.wire import Json, Usage

Ask: TypeAlias = Callable[[Json, Callable[[ModelEvent], None]], Awaitable[Completed]]

TEST_SECONDS = 20
# For which a refusal holds, or a test that settled nothing. An operator may swap the model.
MEMORY_SECONDS = 600

_QUESTION = "What colour is the picture? Answer in one English word."
_GREEN_SQUARE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEUAqgDzkmm5"
    "AAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)


class PictureLimit:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._most, self._until = MAX_COUNT, -math.inf
        self._testing = trio.Lock()
        self.tested = trio.Event()  # once, whatever came of it

    @property
    def most_pictures(self) -> int:
        """As far as is known."""
        if self._settings.pictures is False:
            return 0
        return self._most if self._is_known() else MAX_COUNT

    @property
    def surely_sees(self) -> bool:
        """Its settings say so, or it has passed the test."""
        return self._settings.pictures is True or self._until == math.inf

    @property
    def needs_test(self) -> bool:
        return self._settings.pictures is None and not (self._is_known() or self._testing.locked())

    def _is_known(self) -> bool:
        return trio.current_time() < self._until

    def refused(self, most: int) -> None:
        if most < self.most_pictures:
            what = f"only {most} picture(s) in a request" if most else "no pictures"
            log(f"model {self._settings.model}: it takes {what}", logging.WARNING)
            self._most, self._until = most, trio.current_time() + MEMORY_SECONDS

    async def test(self, ask: Ask, count: Callable[[Usage], Awaitable[None]]) -> None:
        """Unless the answer is known. `count` is given what each request has cost."""
        async with self._testing:
            if self._settings.pictures is not None or self._is_known():
                return
            sees = None
            with trio.move_on_after(TEST_SECONDS):
                sees = await self._sees(ask, count)
            self.tested.set()
            if sees is False:
                self.refused(0)
            elif not self._is_known():
                self._most = MAX_COUNT
                self._until = trio.current_time() + (math.inf if sees else MEMORY_SECONDS)
                if not sees:
                    log("it is not known whether the model takes pictures", logging.WARNING)

    async def _sees(self, ask: Ask, count: Callable[[Usage], Awaitable[None]]) -> bool | None:
        async def put(*pictures: str) -> tuple[ModelError | None, int, str]:
            """The refusal if there is one, the tokens read, and the answer."""
            request = {"model": self._settings.model, "stream": True, "store": False}
            request |= {"input": [wire.message("user", _QUESTION, pictures)]}
            events: list[ModelEvent] = []
            try:
                usage = (await ask(request | {"max_output_tokens": 16}, events.append)).usage
            except ModelError as error:
                if error.fault != "output_truncated":
                    return error, 0, ""
                usage = error.usage
            if usage:
                await count(usage)
            answer = "".join(each.text for each in events if isinstance(each, TextDelta))
            return None, usage.input_tokens if usage else 0, answer.lower()

        refusal, read, answer = await put(_GREEN_SQUARE)
        if refusal and refusal.fault == "pictures_refused":
            return False
        if refusal and refusal.fault != "rejected":
            return None
        if "green" in answer:
            return True
        # Some servers refuse in words of their own, and some drop a picture in silence. The same
        # question without the picture shows both.
        failure, read_without, _ = await put()
        if failure:
            return None
        return not refusal and (not read or read != read_without)
