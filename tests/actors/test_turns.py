import gc
import weakref

import quart
import trio

from support.fake_model import Call, Gate, Reasoning, Reply, Silence, Text, asked
from support.learner import ENDINGS, events_of, eventually, kinds, text_of
from tutorium.actors.cluster.timers import Timers


async def test_an_answer_streams_and_is_stored_under_the_id_that_it_streamed_with(learner, fake):
    gate = Gate()
    fake.script(Reply(Reasoning("Hm."), Text("Half ", gate, "and the rest.")))
    async with learner.sending("Why?") as stream:
        first = await stream.until("Delta")
        assert first["data"]["text"] == "Half "
        gate.open()
        events = await stream.rest()
    assert kinds(events) == ["Started", "Reasoning", "Reasoning", "Delta", "Delta", "Done"]
    assert "data" not in events[-1]
    question, thought, answer = await learner.messages()
    assert (question["text"], question["response_id"]) == ("Why?", None)
    assert thought["summary"] == "Hm." and "sealed" not in str(thought)
    assert (answer["text"], answer["message_is_complete"]) == ("Half and the rest.", True)
    assert answer["chatbot_conversation_message_id"] == first["data"]["message_id"]


async def test_text_and_calls_may_share_a_response(learner, fake):
    fake.script(Reply("Let me look.", Call("course_structure", "", "c1")), "Here.")
    events = await learner.ask("What is there?")
    calls = [each["data"] for each in events if each["type"] == "ToolCall"]
    assert [call["finished"] for call in calls] == [False, False, True]
    assert calls[-1] == {
        "tool_name": None,
        "arguments": None,
        "tool_call_id": "c1",
        "finished": True,
    }
    _, _, call, output, _ = await learner.messages()
    assert (output["tool_kind"], output["response_id"]) == ("function", call["response_id"])
    assert text_of(events) == "Let me look.Here."


async def test_a_turn_ends_after_fifteen_rounds_and_the_next_one_works(learner, fake):
    fake.script(*[Reply(Call("course_structure", {}, "same_id"))] * 15)
    assert (await learner.ask("Loop"))[-1]["data"]["code"] == "round_budget"
    assert len(fake.requests) == 15
    assert kinds(await learner.ask("Again"))[-1] == "Done"


async def test_unknown_items_are_skipped_and_an_empty_answer_is_an_error(learner, fake):
    odd = b'data: {"type":"response.output_item.done","item":{"type":"hologram","id":"h"}}\n\n'
    fake.script(Reply(odd, "Fine."), Reply(odd))
    assert kinds(await learner.ask("One"))[-1] == "Done"
    assert (await learner.ask("Two"))[-1]["data"]["code"] == "empty_answer"
    assert await learner.texts() == ["One", "Fine.", "Two"]


async def test_fifty_simultaneous_sends_are_answered_in_whole_turns(learner, fake):
    fake.default = lambda body: f"Re: {asked(body)}"
    answers = {}

    async def ask(number):
        answers[number] = text_of(await learner.ask(f"q{number}"))

    async with trio.open_nursery() as nursery:
        for number in range(50):
            nursery.start_soon(ask, number)
    assert answers == {number: f"Re: q{number}" for number in range(50)}
    texts = await learner.texts()
    assert sorted(texts[::2]) == sorted(f"q{number}" for number in range(50))
    assert texts[1::2] == [f"Re: {question}" for question in texts[::2]]


async def test_a_disconnect_does_not_stop_the_turn_and_every_cursor_resumes_it(learner, fake):
    gate = Gate()
    fake.script(Reply(Reasoning(), Text("a", gate, "b", "c", pace=0.1)))
    async with learner.sending("Go") as stream:
        await stream.until("Delta")
    async with learner.following(stream.events[-1]["cursor"]) as one, learner.following() as two:
        gate.open()
        whole = stream.events + await one.rest()
        assert await two.rest() == whole
    for position, event in enumerate(whole, 1):
        assert await learner.events(event["cursor"]) == whole[position:]
    assert (text_of(whole), len(fake.requests)) == ("abc", 1)


async def test_our_own_page_may_disconnect_from_a_compat_chatbot(chat, fake):
    fake.script(Reply(Text("a", gate := Gate(), "b", "c", pace=0.1)))
    async with chat(chatbot={"compat": True}) as learner:
        learner.client.headers["X-Requested-With"] = "tutorium"
        async with learner.sending("Go") as stream:
            await stream.until("Delta")
        gate.open()
        assert text_of(await learner.events()) == "abc"


async def test_a_cursor_whose_log_is_gone_gets_a_reset_and_the_stored_turn(learner):
    events = await learner.ask("One")
    for _ in range(3):
        await learner.ask("More")
    rebuilt = await learner.events(events[1]["cursor"])
    assert kinds(rebuilt) == ["Reset", "Delta", "Done"]
    assert text_of(events[:2] + rebuilt) == text_of(events)
    assert await learner.events(rebuilt[0]["cursor"]) == rebuilt[1:]


async def test_stop_closes_a_silent_model_call_and_keeps_the_text_as_cut_short(learner, fake):
    fake.script(Reply(Text("So far", Silence())))
    async with learner.sending("One") as first:
        turn_id = (await first.until("Started"))["data"]["turn_id"]
        await first.until("Delta")
        async with learner.sending("Two") as queued:
            await learner.stop()
            assert kinds(await first.rest())[-1] == "Stopped"
            assert kinds(await queued.rest())[-1] == "Done"
    await eventually(lambda: fake.streaming == 0)
    cut = (await learner.messages())[1]
    assert (cut["text"], cut["message_is_complete"]) == ("So far", False)

    fake.script(Reply(Text("More", gate := Gate(), ".")))
    async with learner.sending("Three") as later:
        await learner.stop(turn_id=turn_id)
        gate.open()
        assert kinds(await later.rest())[-1] == "Done"
    await learner.stop()


async def test_stop_retracts_a_call_that_will_never_be_stored(learner, fake):
    fake.script(Reply("Looking.", Call("course_structure"), Silence()))
    async with learner.sending("Go") as stream:
        await stream.until("ToolCall")
        await learner.stop()
        assert kinds(await stream.rest())[-3:] == ["Reset", "Delta", "Stopped"]
    assert await learner.texts() == ["Go", "Looking."]
    assert kinds(await learner.ask("Again"))[-1] == "Done"


async def test_the_three_busy_policies(learner, fake):
    fake.script(Reply(Text("A", Silence())), "Ha", "Ho")
    async with learner.sending("a") as running:
        await running.until("Delta")
        refused = await learner.send("never", when_busy="reject")
        assert (refused.status_code, refused.json()["type"]) == (409, "busy")
        async with learner.sending("b") as queued:
            turns = (await learner.info())["turns"]
            assert [(t["state"], t["text"]) for t in turns] == [("running", None), ("queued", "b")]
            assert text_of(await learner.ask("c", when_busy="interrupt")) == "Ha"
            assert text_of(await queued.rest()) == "Ho"
        assert kinds(await running.rest())[-1] == "Stopped"
    assert await learner.texts() == ["a", "A", "c", "Ha", "b", "Ho"]


async def test_a_queued_turn_that_is_stopped_by_name_is_stored_but_not_answered(learner, fake):
    fake.script(Reply(Text("A", gate := Gate())))
    async with learner.sending("a") as running, learner.sending("b") as queued:
        await learner.stop(turn_id=(await queued.next())["data"]["turn_id"])
        gate.open()
        assert kinds(await running.rest())[-1] == "Done"
        assert kinds(await queued.rest()) == ["Started", "Stopped"]
    assert await learner.texts() == ["a", "A", "b"]
    await learner.ask("c")
    assert [item["content"] for item in fake.requests[-1]["input"][-3:-1]] == ["a", "A"]


async def test_queued_messages_do_not_get_round_the_allowance(chat, fake):
    fake.script(Reply(Text("A", gate := Gate()), usage=(900, 100)))
    async with chat(chatbot={"limits": {"daily_tokens": 1000}}) as learner:
        async with learner.sending("a"), learner.sending("b") as queued:
            gate.open()
            assert (await queued.rest())[-1]["data"]["code"] == "quota_exceeded"
        assert (await learner.texts(), len(fake.requests)) == (["a", "A", "b"], 1)


async def test_the_queue_is_bounded(chat, fake):
    fake.script(Reply(Silence()))
    async with chat(server={"limits": False}) as learner:
        for _ in range(65):
            async with learner.sending("Wait"):
                pass
        full = await learner.send("One too many")
        assert (full.status_code, full.json()["type"]) == (429, "queue_full")
        assert len((await learner.info())["turns"]) == 65


async def test_a_repeated_key_gets_the_same_turn_even_when_busy_and_never_another_body(
    learner, fake
):
    fake.script(Reply(Text("Once", gate := Gate())))
    sending = {"key": "k", "when_busy": "reject"}
    async with learner.sending("Hi", **sending) as first, learner.sending("Hi", **sending) as again:
        gate.open()
        assert await first.rest() == await again.rest()
    assert await learner.ask("Hi", **sending) == first.events
    other = await learner.send("Bye", key="k")
    assert (other.status_code, other.json()["type"]) == (409, "idempotency_conflict")
    assert (await learner.texts(), len(fake.requests)) == (["Hi", "Once"], 1)


async def test_delete_ends_every_turn_and_leaves_only_the_token_counts(learner, fake):
    fake.script(Reply(Text("Secret", Silence())))
    async with learner.sending("One", key="k") as running, learner.sending("Two") as queued:
        await running.until("Delta")
        assert (await learner.client.delete(learner.conversation)).status_code == 200
        for stream in (running, queued):
            assert [kind for kind in kinds(await stream.rest()) if kind in ENDINGS] == ["Stopped"]
    assert (await learner.send("One", key="k")).status_code == 404
    assert (await learner.client.get(f"{learner.conversation}/events")).status_code == 404
    database = learner.site.tutor._services.database
    for table, rows in {"conversations": 0, "turns": 0, "messages": 0, "usage": 1}.items():
        assert await database.execute(f"SELECT count(*) FROM tutorium.{table}") == [(rows,)]


async def test_a_command_that_races_with_retirement_is_not_lost(learner):
    learner.site.registry.node.timers = Timers(idle=0.003)
    for number in range(20):
        await trio.sleep(number / 4000)
        assert kinds(events_of(await learner.send("Hi")))[-1] == "Done"
    await eventually(lambda: not learner.site.registry._actors)


async def test_an_actor_holds_no_request_and_goes_without_the_collector(learner):
    registry = learner.site.registry
    await learner.ask("Hi")
    [actor] = registry._actors.values()
    assert not actor._nursery.parent_task.context.run(quart.has_request_context)
    gc.disable()
    try:
        registry.node.timers = Timers(idle=0)
        actor.order("check")
        actor = weakref.ref(actor)
        await eventually(lambda: actor() is None)
    finally:
        gc.enable()


async def test_a_silent_stream_gets_blank_lines(learner, fake):
    learner.site.registry.node.timers = Timers(heartbeat=0.1)
    fake.script(Reply(Silence()))
    async with learner.sending("Hi") as stream:
        await stream.until("Started")
        assert await anext(stream._chunks) == b"\n"


async def test_a_plain_turn_takes_two_statements_and_three_when_cold(learner, monkeypatch):
    store, used = learner.site.registry.node.store, []
    for name in ("load", "load_turn", "apply", "find_receipt"):

        def counted(*arguments, name=name, method=getattr(store, name)):  # noqa: B008
            used.append(name)
            return method(*arguments)

        monkeypatch.setattr(store, name, counted)
    learner.site.registry.node.timers = Timers(idle=0)
    await learner.ask("Warm", key="a")
    await eventually(lambda: not learner.site.registry._actors)
    await learner.ask("Cold", key="b")
    assert used == ["apply", "apply", "load", "apply", "apply"]
