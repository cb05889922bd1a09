"""The unreliable parts of the simulation: a link to the store, a bus, a model and tools."""

import json
import re
from contextlib import asynccontextmanager

import msgspec
import trio

from support.fake_rules import refusal
from tutorium import ConfirmationTool, ServerTool
from tutorium.chatbots.citations import marker, numbers_in
from tutorium.chatbots.tools.multiple_choice import MULTIPLE_CHOICE
from tutorium.core.errors import StorageUnavailable
from tutorium.responses import wire
from tutorium.responses.client.model import (
    Completed,
    Created,
    ItemAdded,
    ItemDone,
    ModelError,
    TextDelta,
)

CALM = "calm"  # a message that starts so is always answered well


class Link:
    """One node's way to the store. A request in flight lands even if its sender is gone."""

    def __init__(self, world):
        self._world = world
        self.stalled_until = 0  # nothing passes, as if the node were frozen or cut off
        self.ended = False  # its node has crashed or stopped

    async def _travel(self):
        await trio.sleep(self._world.chance.choice((0, 0, 0, 0.03)))
        if self.stalled_until > trio.current_time():
            await trio.sleep_until(self.stalled_until)

    def _fail_if_full(self):
        if trio.current_time() < self._world.disk_full_until:
            raise StorageUnavailable("simulated", sqlstate="53100")

    def _fail_now_and_then(self):
        if trio.current_time() < self._world.store_down_until or self._world.mishap(0.02):
            raise StorageUnavailable("simulated")

    def __getattr__(self, name):
        async def call(*arguments):
            done, result = trio.Event(), []

            async def fly():
                try:
                    await self._travel()
                    self._fail_now_and_then()
                    if name in ("create", "apply", "add_bill", "probe"):
                        self._fail_if_full()
                    value = await getattr(self._world.store, name)(*arguments)
                    await self._travel()
                    self._fail_now_and_then()  # the reply is lost
                    result.append(value)
                except Exception as error:
                    result.append(error)
                done.set()

            self._world.nursery.start_soon(fly)
            await done.wait()
            if isinstance(result[0], Exception):
                raise result[0]
            return result[0]

        return call

    @asynccontextmanager
    async def batch(self):
        await self._travel()
        self._fail_now_and_then()
        async with self._world.store.batch() as batch:
            yield batch
            await self._travel()
            self._fail_now_and_then()
        await self._travel()
        self._fail_now_and_then()


class Outbox:
    """The table of a teacher's answers, over a node's link."""

    def __init__(self, world, link):
        self._world, self._link = world, link

    async def _leg(self):
        await self._link._travel()
        self._link._fail_now_and_then()

    async def undelivered(self, chatbot_ids, most):
        found = self._world.owed()[:most]
        await self._leg()
        return found

    async def mark_delivered(self, referral):
        await self._leg()
        self._world.undelivered.pop(referral.id, None)


class Bus:
    def __init__(self, world, node, link):
        self._world, self._link = world, link
        world.inboxes[node], self._inbox = trio.open_memory_channel(10_000)

    async def send(self, node, payloads):
        await self._link._travel()
        if not self._world.mishap(0.02):
            self._world.inboxes[node].send_nowait(payloads)

    async def receive(self):
        payloads = await self._inbox.receive()
        await self._link._travel()
        return payloads


class Model:
    """Each word that it writes names the conversation that it was written for."""

    def __init__(self, world, name, link):
        self._world, self._name, self._link = world, name, link

    def _bill(self):
        """No two bills are for the same number of tokens, so each can be found in the store."""
        tokens = 1_000 + len(self._world.bills)
        self._world.bills[tokens] = self._link
        return wire.Usage(tokens, 5)

    async def stream(self, request, on_event):
        world, chance = self._world, self._world.chance
        if problem := refusal(request):
            world.violations.append(f"promise 3: the model refused a history: {problem}")
            raise ModelError("rejected", problem)
        asked = [item["content"] for item in request["input"] if item.get("role") == "user"]
        calm = asked[-1].startswith(CALM)
        tag = re.search(r"<(\w+)>", asked[-1])[1]
        if any(f"<{tag}>" not in text for text in asked):
            world.violations.append("promise 4: a request held another conversation's message")
        sealed = {item["encrypted_content"] for item in request["input"] if "summary" in item}
        if sealed - {self._name * 10}:
            world.violations.append("promise 3: a model was sent another's reasoning")
        world.seen[self._name] += 1
        # It cites what it was shown, in any turn, and sometimes what it was not.
        citable = [*numbers_in(json.dumps(request["input"], ensure_ascii=False)), 77]

        async def pause():
            await trio.sleep(chance.choice((0, 0, 0.6)))
            if calm or not world.mishap(0.04):
                return
            if chance.random() < 0.15:
                await trio.sleep_forever()
            fault = chance.choice(
                ["unavailable"] * 5
                + ["rate_limited", "content_filtered", "output_truncated", "context_overflow"]
                + ["reasoning_refused", "rejected"]
            )
            retryable = fault in ("unavailable", "rate_limited")
            usage = self._bill() if fault == "output_truncated" else None
            raise ModelError(fault, "simulated", retryable=retryable, usage=usage)

        if self._name == "primary" and trio.current_time() < world.primary_down_until and not calm:
            raise ModelError("unavailable", "simulated", retryable=True)
        await pause()
        on_event(Created(f"resp_{world.serial()}"))
        kinds = ["text"] if calm else self._plan()
        for slot, kind in enumerate(kinds):
            item = self._item(kind)
            on_event(ItemAdded(slot, item))
            for _ in range(chance.randint(1, 3) if kind == "text" else 0):
                await pause()
                text = f"<{tag}>{world.serial()} {marker(chance.choice(citable))}"
                cut = chance.randint(1, len(text) - 1)
                on_event(TextDelta(slot, text[:cut]))
                on_event(TextDelta(slot, text[cut:]))
            await pause()
            on_event(ItemDone(slot, item))
        return Completed(self._bill())

    def _plan(self):
        chance = self._world.chance
        kinds = ["reasoning"] * chance.choice((0, 0, 1, 2))
        if chance.random() < 0.5:
            return [*kinds, "text"]
        calls = ["work", "work", "work", "ask", "act", "unknown"]
        return (
            kinds + ["text"] * chance.randint(0, 1) + chance.choices(calls, k=chance.randint(1, 3))
        )

    def _item(self, kind):
        number = self._world.serial()
        if kind == "text":
            return wire.message("assistant", "")
        if kind == "reasoning":
            return {"type": "reasoning", "id": f"rs_{number}", "encrypted_content": self._name * 10}
        name, arguments = kind, {"number": number}
        if kind == "ask":
            name, arguments = MULTIPLE_CHOICE.name, {"question": "?", "choices": ["a", "b"]}
        return wire.function_call(f"call_{number}", name, json.dumps(arguments))


class Numbered(msgspec.Struct):
    number: int


def tools(world):
    async def work(context, arguments):
        if arguments.number in world.worked:
            world.violations.append("promise 1: a tool call ran twice")
        world.worked.add(arguments.number)
        await trio.sleep(world.chance.choice((0, 0.5, 2, 100)))
        return f"worked {context.cite(f'source {arguments.number}', 'A passage.')}"

    async def act(context, arguments, transaction):
        await transaction.execute("act", arguments.number)
        return "acted"

    common = {"description": "A tool.", "arguments": Numbered}
    return {
        "work": ServerTool(name="work", run=work, timeout=3, **common),
        "act": ConfirmationTool(name="act", title="Act?", apply=act, **common),
        MULTIPLE_CHOICE.name: MULTIPLE_CHOICE,
    }
