"""One contract for PostgreSQL and for the simulation's stand-in."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
import trio
from msgspec.structs import replace

from support.memory_store import MemoryStore
from tutorium.actors.state import Draft, State
from tutorium.core.errors import StorageError
from tutorium.core.records import (
    Call,
    Cap,
    Conversation,
    Message,
    Output,
    Principal,
    Reasoning,
    Spend,
    Text,
    Turn,
)
from tutorium.db.postgres.store import PostgresStore
from tutorium.db.store import Bill, CapReached, DuplicateKey, EpochConflict, Receipt, Unfinished

ME, OTHER = uuid4(), uuid4()
LEARNER = Principal("ada")


@pytest.fixture(params=["postgres", "memory"])
def store(request, database):
    return PostgresStore(database) if request.param == "postgres" else MemoryStore()


async def new(store, chatbot_id=None):
    now = datetime.now(UTC)
    conversation = Conversation(uuid4(), chatbot_id or uuid4(), LEARNER.key, now, now, next_order=2)
    greeting = [Message(uuid4(), 1, None, Text("assistant", "Hi", "initial-message"), 0)]
    await store.create(conversation, greeting)
    return State(conversation, {}, greeting)


def asking(state, text="Why?", node=ME, rank=0):
    draft = Draft(state, node)
    turn = Turn(uuid4(), "queued", LEARNER, text, rank=rank)
    draft.put(turn)
    draft.start_next()
    return draft, turn.id


async def commit(store, draft):
    await store.apply(draft.change())
    return draft.result()


async def test_what_is_loaded_equals_what_was_held_in_memory(store):
    draft, turn = asking(await new(store), 'Hyvää "päivää" \\ \u2028 😀')
    draft.append(turn, Reasoning("rs_1", "r1", ("a", "b"), "secret"))
    draft.append(turn, Call("c1", "ask", '{"b": 1,  "a": 2}', "client_tool", "r1"))
    draft.append(turn, Output("c1", "out", "client_tool", "r1", {"choice_index": 1}))
    state = await commit(store, draft)
    loaded = await store.load(state.conversation.id)
    assert loaded.messages == state.messages
    assert loaded.turns == list(state.turns.values())
    assert (loaded.conversation.epoch, loaded.conversation.owner) == (1, ME)


async def test_an_unknown_conversation_loads_as_none(store):
    assert await store.load(uuid4()) is None
    assert await store.load_turn(uuid4(), None) is None


async def test_creating_twice_stores_once(store):
    state = await new(store)
    await store.create(state.conversation, state.messages)
    assert (await store.load(state.conversation.id)).messages == state.messages


async def test_the_read_for_display_has_no_encrypted_reasoning(store):
    draft, turn = asking(await new(store))
    draft.append(turn, Reasoning("rs_1", "r1", ("a",), "secret"))
    state = await commit(store, draft)
    shown = await store.load_turn(state.conversation.id, turn)
    assert [m.body for m in shown.messages] == [
        Text("user", "Why?"),
        Reasoning("rs_1", "r1", ("a",)),
    ]


async def test_updates_and_soft_deletes(store):
    draft, turn = asking(await new(store))
    answer = draft.append(turn, Text("assistant", "Half", "r1", complete=False))
    draft = Draft(await commit(store, draft), ME)
    draft.update(answer, body=Text("assistant", "Whole answer", "r1"), withheld=True)
    draft.update(draft.messages[1], deleted=True)
    state = await commit(store, draft)
    loaded = (await store.load(state.conversation.id)).messages
    assert loaded == state.messages
    assert [(m.order_number, m.body.text, m.withheld) for m in loaded] == [
        (1, "Hi", False),
        (3, "Whole answer", True),
    ]


async def test_only_the_window_is_loaded(store):
    draft, _ = asking(await new(store))
    draft.move_window(2)
    state = await commit(store, draft)
    assert [m.order_number for m in (await store.load(state.conversation.id)).messages] == [2]


async def test_a_write_from_an_older_epoch_conflicts_and_writes_nothing(store):
    state = await new(store)
    first, _ = asking(state, "first")
    await commit(store, first)
    with pytest.raises(EpochConflict):
        await commit(store, asking(state, "second")[0])
    assert (await store.load(state.conversation.id)).messages == first.messages


async def test_of_racing_claims_exactly_one_wins(store):
    state, won = await new(store), []

    async def claim():
        try:
            won.append(await commit(store, asking(state, node=uuid4())[0]))
        except EpochConflict:
            return

    async with trio.open_nursery() as nursery:
        for _ in range(10):
            nursery.start_soon(claim)
    assert len(won) == 1


async def test_a_repeat_of_the_newest_change_succeeds_and_writes_nothing(store):
    draft, turn = asking(await new(store))
    draft.receipt = Receipt("key", "hash", turn)
    change = draft.change()
    await store.apply(change)
    await store.apply(change)
    loaded = await store.load(change.conversation_id)
    assert (loaded.conversation.epoch, len(loaded.messages)) == (1, 2)


async def test_a_living_owner_cannot_be_displaced_and_a_displaced_one_cannot_write(store):
    await store.beat(ME, 60)
    state = await commit(store, asking(await new(store))[0])
    assert (await store.load(state.conversation.id)).owner_alive
    with pytest.raises(EpochConflict):
        await commit(store, Draft(state, OTHER))
    await store.leave(ME)
    await commit(store, Draft(state, OTHER))
    with pytest.raises(EpochConflict):
        await commit(store, Draft(state, ME))


async def test_a_beat_finds_busy_conversations_that_no_other_living_node_has(store):
    await store.beat(OTHER, 60)
    await store.beat(dying := uuid4(), 0.01)
    await new(store)
    await commit(store, asking(await new(store), node=OTHER)[0])
    mine = await commit(store, asking(await new(store))[0])
    orphan = await commit(store, asking(await new(store), node=dying)[0])
    draft, _ = asking(await new(store), node=OTHER)
    draft.release = True
    released = await commit(store, draft)
    await trio.sleep(0.02)
    assert set(await store.beat(ME, 60)) == {
        Unfinished(each.conversation.id, each.conversation.chatbot_id, each is mine)
        for each in (mine, orphan, released)
    }


async def test_among_many_nodes_a_dead_ones_turns_come_to_be_seen_by_all(store):
    nodes = sorted(uuid4() for _ in range(24))
    dead, gone = {nodes[0], nodes[10], nodes[11], nodes[-1]}, nodes[18]
    orphans = set()
    for node in nodes:
        await store.beat(node, 0.001 if node in dead else 60)
        state = await commit(store, asking(await new(store), node=node)[0])
        orphans |= {state.conversation.id} if node in {*dead, gone} else set()
    await store.leave(gone)
    living = [node for node in nodes if node not in {*dead, gone}]
    await trio.sleep(0.002)
    for node in living:
        await store.beat(node, 60)
    for node in living:
        found = await store.beat(node, 60)
        assert {each.conversation_id for each in found if not each.mine} == orphans
        assert sum(each.mine for each in found) == 1


async def test_writers_that_overlap_neither_wait_nor_lose_from_the_sums(database):
    store, chatbot = PostgresStore(database), uuid4()
    now, day = datetime.now(UTC), timedelta(days=1)
    drafts = [asking(await new(store, chatbot))[0] for _ in range(2)]
    for draft in drafts:
        draft.spends, draft.hold = [Spend(None, 70, 30)], 10
        draft.caps = [Cap("day", 1_000, now - day, now + day)]
    async with store.batch() as batch:
        await batch.apply(drafts[0].change())
        assert not await store.apply(drafts[1].change())  # it cannot see the other's hold yet
    sums = "SELECT sum(input_tokens + output_tokens), count(*) FROM tutorium.usage_sums"
    assert await database.execute(sums) == [(200, 2)]
    await database.execute("DELETE FROM tutorium.usage")
    assert await database.execute(sums) == [(0, 2)]


async def test_an_order_number_cannot_be_used_twice(store):
    state = await new(store)
    state.conversation = replace(state.conversation, next_order=1)
    with pytest.raises(StorageError, match="unique"):
        await commit(store, asking(state)[0])


async def test_a_key_is_accepted_once_and_found_only_by_its_learner(store):
    draft, turn = asking(await new(store))
    receipt = draft.receipt = Receipt("key", "hash", turn)
    state = await commit(store, draft)
    again, second = asking(state)
    again.receipt = Receipt("key", "hash", second)
    with pytest.raises(DuplicateKey):
        await commit(store, again)
    assert await store.find_receipt(state.conversation.id, LEARNER.key, "key") == receipt
    assert await store.find_receipt(state.conversation.id, "user:eve", "key") is None


async def test_a_cap_counts_the_learners_other_conversations_even_erased_ones(store):
    spent = Draft(await new(store), ME)
    spent.spends, spent.erase = [Spend(None, 70, 30)], True
    await commit(store, spent)
    assert await store.load(spent.conversation.id) is None
    now, day = datetime.now(UTC), timedelta(days=1)
    draft, _ = asking(await new(store, spent.conversation.chatbot_id))
    draft.caps = [Cap("day", 100, now - day, now + day), Cap("week", 101, now - day, now + 2 * day)]
    with pytest.raises(CapReached, match="day"):
        await commit(store, draft)
    draft.caps = draft.caps[1:]
    await commit(store, draft)


async def test_a_bill_counts_once_and_not_at_all_if_its_change_was_stored(store):
    spent = Draft(await new(store), ME)
    spent.spends, spent.erase = [Spend(None, 70, 30)], True
    await store.apply(change := spent.change())
    who = (spent.conversation.id, spent.conversation.chatbot_id, LEARNER.key)
    lost = Bill(uuid4(), *who, [Spend(None, 5, 5)])
    for bill in (Bill(change.id, *who, spent.spends), lost, lost):
        await store.add_bill(bill)
    now, day = datetime.now(UTC), timedelta(days=1)
    draft, _ = asking(await new(store, spent.conversation.chatbot_id))
    draft.caps = [Cap("day", 110, now - day, now + day), Cap("week", 111, now - day, now + 2 * day)]
    with pytest.raises(CapReached, match="day"):
        await commit(store, draft)


async def test_the_current_turn_is_the_running_one_then_the_next_then_the_last(store):
    async def current():
        return [each.id for each in (await store.load_turn(state.conversation.id, None)).turns]

    state = await new(store)
    assert await current() == []
    ids = []
    for rank in (0, 1, -1):
        draft, turn = asking(state, rank=rank)
        state = await commit(store, draft)
        ids.append(turn)
    assert await current() == [ids[0]]
    draft = Draft(state, ME)
    draft.end(ids[0], "done")
    draft = Draft(await commit(store, draft), ME)
    assert await current() == [ids[2]]
    for turn in (ids[2], ids[1]):
        draft.start_next()
        draft.end(turn, "done")
    assert (await commit(store, draft)).conversation.owner is None
    assert await current() == [ids[1]]
    assert (await store.load_turn((await new(store)).conversation.id, ids[0])).turns == []


async def test_a_batch_commits_whole_or_not_at_all(store):
    state = await new(store)
    first = Draft(state, ME)
    second, _ = asking(first.result())
    with pytest.raises(ZeroDivisionError):
        async with store.batch() as batch:
            await batch.apply(first.change())
            raise ZeroDivisionError
    assert (await store.load(state.conversation.id)).conversation.epoch == 0
    async with store.batch() as batch:
        await batch.apply(first.change())
        await batch.apply(second.change())
    assert (await store.load(state.conversation.id)).messages == second.messages
