"""Code that raises what it should not, and turns that have lost their chatbot."""

import asyncio
from datetime import UTC, datetime
from uuid import uuid4

import msgspec
import pytest
import trio

from support.fake_model import Call, Reply
from support.learner import kinds
from support.memory_store import MemoryStore
from tutorium import Principal, ServerTool
from tutorium.actors.cluster.node import Node
from tutorium.actors.registry import open_registry
from tutorium.actors.state import Draft, State
from tutorium.core.records import Conversation, Turn
from tutorium.responses.foreign import Escaped, foreign_code


class Nothing(msgspec.Struct):
    pass


async def test_a_tool_that_raises_asyncios_cancellation_only_fails(chat, fake):
    async def cancelled(context, arguments):
        raise asyncio.CancelledError

    common = {"description": "A tool.", "arguments": Nothing, "run": cancelled}
    tools = [ServerTool(name="a", **common), ServerTool(name="b", allow=cancelled, **common)]
    fake.script(Reply(Call("a", {})), "Sorry.")
    async with chat(tools=tools) as learner:
        assert kinds(await learner.ask("Hi"))[-1] == "Done"
    assert "The tool failed." in fake.requests[-1]["input"][-1]["output"]
    assert "b" not in [tool["name"] for tool in fake.requests[0]["tools"]]


@pytest.mark.parametrize(
    "error", [SystemExit(2), BaseExceptionGroup("", [ValueError(), asyncio.CancelledError()])]
)
def test_only_an_exception_leaves_foreign_code(error):
    with pytest.raises(Escaped), foreign_code():
        raise error


async def test_trios_own_cancellation_passes_through_foreign_code():
    with trio.CancelScope() as scope, foreign_code():
        scope.cancel()
        try:
            await trio.sleep(1)
        except trio.Cancelled as ours:
            raise BaseExceptionGroup("", [ours, asyncio.CancelledError()]) from None
    assert scope.cancelled_caught


async def test_the_turns_of_a_chatbot_that_no_node_serves_are_ended(autojump_clock):
    store, now, ada = MemoryStore(), datetime.now(UTC), Principal("ada")
    conversation = Conversation(uuid4(), uuid4(), ada.key, now, now)
    await store.create(conversation, [])
    draft = Draft(State(conversation, {}, []), uuid4())
    for rank, text in enumerate(["running", "queued"]):
        draft.put(Turn(uuid4(), "queued", ada, text, rank=rank))
    draft.start_next()
    await store.apply(draft.change())

    node = Node(store, {})
    async with open_registry(node):
        await trio.sleep(node.timers.lease * 2)  # a node that does serve it has had its chance
        assert store.rows[conversation.id].conversation.epoch == 1
        await trio.sleep(node.timers.lease * 2)
    row = store.rows[conversation.id]
    assert [turn.error_code for turn in row.turns.values()] == ["chatbot_removed"] * 2
    assert [message.body.text for message in row.messages] == ["running", "queued"]
    assert row.conversation.owner is None
