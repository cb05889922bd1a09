import json
from uuid import uuid4

import pytest
import trio
import trio.testing

from tutorium.actors.cluster.timers import Timers
from tutorium.actors.stream import events
from tutorium.actors.stream.reader import Reader
from tutorium.actors.stream.turn_log import Cursor, PackedLog, TurnLog
from tutorium.core.errors import NotFound, Unavailable
from tutorium.core.records import Turn


@pytest.mark.parametrize(("read", "expected"), [(0, ["Started", "Stopped"]), (3, ["Stopped"])])
async def test_a_stream_starts_once_even_if_its_conversation_is_deleted_first(read, expected):
    async def locate():
        raise NotFound("There is no such conversation.")

    turn_id = uuid4()
    reader = Reader(turn_id, locate, set(), Timers(), cursor=Cursor(turn_id, "first", read))
    assert [json.loads(line)["type"] for line in (await reader.read()).splitlines()] == expected
    assert await reader.read() is None


@pytest.mark.parametrize("only_lines", [False, True], ids=["live", "as from another node"])
async def test_code_in_this_process_reads_the_events_themselves(only_lines):
    turn = Turn(uuid4(), "ended", ending="done")
    turn_log, delta = TurnLog.of_stored(turn.id, []), events.Delta("Hi", uuid4())
    turn_log.publish(delta)
    turn_log.end(turn, [])
    turn_log = PackedLog(turn_log).unpack() if only_lines else turn_log
    reader = Reader(turn.id, None, set(), Timers(), turn_log, Cursor(turn.id, "older", 5))
    read = await reader.read_events()
    assert read == [events.Reset(), delta, events.Done()]
    assert (read[1] is delta) != only_lines
    assert await reader.read_events() is None


async def test_lines_are_offered_as_they_come_but_never_twice_and_never_the_last():
    turn, offered, read = Turn(uuid4(), "ended", ending="done"), [], []
    turn_log = TurnLog.of_stored(turn.id, [])
    reader = Reader(turn.id, None, set(), Timers(), turn_log)

    def offer(lines):
        offered.append(lines)
        return b"refused" not in lines

    async def follow():
        while lines := await reader.read(offer):
            read.append(lines)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(follow)
        for text in ("taken", "refused", "taken"):
            await trio.testing.wait_all_tasks_blocked()
            turn_log.publish(events.Delta(text, uuid4()))
        turn_log.end(turn, [])
    assert offered == turn_log.lines[1:4]
    assert read == turn_log.lines[::2]


async def test_a_reader_that_takes_no_reset_is_interrupted_once():
    turn = Turn(uuid4(), "ended", ending="done")
    first, second = TurnLog.of_stored(turn.id, []), TurnLog.of_stored(turn.id, [])
    for text in "abc":
        first.publish(events.Delta(text, uuid4()))
    second.generation = "another"
    second.end(turn, [])

    async def locate():
        return second

    reader = Reader(turn.id, locate, set(), Timers(), first, resettable=False)
    await reader.read_events()
    first.abandon()
    assert [event.code for event in await reader.read_events()] == ["interrupted"]
    assert await reader.read_events() is None


async def test_a_reader_does_not_wait_for_ever_on_a_failing_store(autojump_clock):
    async def locate():
        raise Unavailable("The database cannot be reached.")

    reader = Reader(uuid4(), locate, set(), Timers(stall=10))
    assert (await reader.read_events())[-1].code == "storage_unavailable"
    assert 10 <= trio.current_time() <= 11
