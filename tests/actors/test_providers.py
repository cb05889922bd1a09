"""What a turn makes of a provider's faults, over both protocols where both can show them."""

import json

import pytest
import trio

from support.fake_model import (
    OVERFLOW,
    PROMPT_FILTERED,
    REASONING_REFUSED,
    Call,
    Cut,
    FakeModel,
    Filtered,
    Gate,
    KeepAlives,
    RateLimited,
    Reasoning,
    Reply,
    Status,
    Text,
    Truncated,
    asked,
)
from support.learner import eventually, kinds, open_learner, text_of

SOON = {"retry-after-ms": "1"}


@pytest.fixture(params=["responses", "chat"])
async def either(request, chat):
    async with chat(model={"api": request.param}) as learner:
        yield learner


def code(events):
    return events[-1]["data"]["code"]


async def test_rate_limits_are_retried_twice_also_inside_a_200(either, fake):
    limited = [Status(429, headers=SOON), Reply(RateLimited(), headers=SOON)]
    fake.script(*limited, "Third time.", *limited, limited[0])
    assert kinds(await either.ask("One")).count("Reset") == 0
    assert code(await either.ask("Two")) == "rate_limited"
    assert (await either.texts(), len(fake.requests)) == (["One", "Third time.", "Two"], 6)


async def test_retry_after_is_waited_out_and_one_beyond_the_deadline_is_not(chat, fake):
    fake.script(*(Status(429, headers={"retry-after": wait}) for wait in ("1", "100")))
    async with chat(chatbot={"turn_seconds": 60}) as learner:
        began = trio.current_time()
        assert code(await learner.ask("Hi")) == "rate_limited"
        assert trio.current_time() - began >= 1
    assert len(fake.requests) == 2


async def test_a_cut_stream_is_retracted_and_retried_in_both_kinds_of_round(either, fake):
    call = Call("course_structure")
    fake.script(Reply(call, Cut(clean=True)), Reply("Looking. ", call))
    fake.script(Reply(Text("Wrong", Cut())), "Right.")
    events = await either.ask("Hi")
    assert (kinds(events).count("Reset"), text_of(events)) == (2, "Looking. Right.")
    assert len(await either.messages()) == 5


@pytest.mark.parametrize(
    ("ending", "tries", "expected"),
    [(Cut(), 3, "model_unavailable"), (Truncated(), 1, "output_truncated")],
)
async def test_a_cut_answer_is_never_stored_as_whole(either, fake, ending, tries, expected):
    fake.script(*[Reply(Text("Part", ending), headers=SOON)] * tries)
    events = await either.ask("Hi")
    assert (code(events), text_of(events)) == (expected, "Part")
    answer = (await either.messages())[1]
    assert (answer["text"], answer["message_is_complete"]) == ("Part", False)
    assert kinds(await either.ask("Next"))[-1] == "Done"


async def test_no_call_of_an_incomplete_response_is_run(either, fake):
    fake.script(Reply(Call("course_structure"), Truncated()))
    assert code(await either.ask("Hi")) == "output_truncated"
    assert len(await either.messages()) == 1


@pytest.mark.parametrize("reply", [PROMPT_FILTERED, Reply(Text("Sorry", Filtered()))])
async def test_a_filtered_turn_is_kept_from_later_requests(either, fake, reply):
    fake.script(reply)
    assert code(await either.ask("Forbidden words")) == "content_filtered"
    assert kinds(await either.ask("Next"))[-1] == "Done"
    assert "Forbidden" not in str(fake.requests[-1])
    assert (await either.texts())[0] == "Forbidden words"


async def test_a_wrong_key_is_not_retried_and_its_detail_stays_from_the_learner(either, fake):
    fake.script(Status(401, {"error": {"message": "Bad key for org-42"}}))
    events = await either.ask("Hi")
    assert (code(events), len(fake.requests)) == ("model_rejected", 1)
    assert "org-42" not in str(events)


async def test_refused_reasoning_is_dropped_for_good(chat, fake):
    fake.script(Reply(Reasoning(), "One."), REASONING_REFUSED)
    async with chat(model={"kind": "reasoning"}) as learner:
        for _ in range(3):
            assert kinds(await learner.ask("Hi"))[-1] == "Done"
    assert ["sealed" in str(each) for each in fake.requests] == [False, True, False, False]
    assert ["include" in each for each in fake.requests] == [True, True, False, True]


@pytest.mark.parametrize("api", ["responses", "chat"])
async def test_endless_keep_alives_meet_the_deadline(chat, fake, api):
    fake.script(Reply(KeepAlives()))
    async with chat(chatbot={"turn_seconds": 0.5}, model={"api": api}) as learner:
        assert code(await learner.ask("Hi")) == "turn_timeout"
        await eventually(lambda: fake.streaming == 0)


async def test_the_fallback_takes_over_without_the_first_models_reasoning(chat, fake):
    fake.script(Reply(Reasoning(), "One."), *[Status(503, headers=SOON)] * 2)
    with FakeModel("Spare.") as spare:
        spare.script(Reply(Reasoning(encrypted="foreign"), Call("course_structure")))
        models = {
            "default": {"url": fake.url, "model": "gpt-5"},
            "spare": {"url": spare.url, "model": "gpt-5"},
        }
        async with chat(chatbot={"fallback_model": "spare"}, tables={"models": models}) as learner:
            answers = [text_of(await learner.ask("Hi")) for _ in range(3)]
    assert answers == ["One.", "Spare.", "Hello from the model."]
    assert "sealed" not in str(spare.requests) and "foreign" not in str(fake.requests)


async def test_calls_past_the_cap_wait_and_go_in_order(chat, fake):
    fake.script(Reply(Text("A", gate := Gate())))
    async with (
        chat(model={"max_concurrent": 1}) as learner,
        open_learner(learner.site.url) as other,
    ):
        async with learner.sending("0") as first:
            await first.until("Delta")
            for number in "1234":
                await other.begin()
                async with other.sending(number):
                    pass
            assert len(fake.requests) == 1
            gate.open()
        await other.events()
    assert [asked(each) for each in fake.requests] == list("01234")


async def test_an_overflow_gets_one_tighter_retry(either, fake):
    for number in range(6):
        await either.ask(f"{number} " + "word " * 200)
    fake.requests.clear()
    fake.script(OVERFLOW, "Fits.", OVERFLOW, OVERFLOW)
    assert text_of(await either.ask("Short")) == "Fits."
    assert code(await either.ask("Hopeless" + " word" * 2000)) == "context_overflow"
    assert kinds(await either.ask("Next"))[-1] == "Done"
    sizes = [len(json.dumps(each)) for each in fake.requests]
    assert len(sizes) == 5 and sizes[1] < sizes[0] - 3000
    assert "Short" in str(fake.requests[-1]) and "Hopeless" not in str(fake.requests[-1])


async def test_a_history_too_long_even_for_the_retry_shrinks_until_it_fits(learner, fake):
    for _ in range(12):
        await learner.ask("word " * 200)
    fake.default = lambda body: OVERFLOW if len(str(body["input"][1:])) > 2000 else "Fits."
    assert [kinds(await learner.ask("Hi"))[-1] for _ in range(3)] == ["Error", "Done", "Done"]


async def test_a_providers_complaint_stays_out_of_the_log(learner, fake, caplog):
    failure = b'data: {"type":"error","code":"odd","message":"Cannot parse: my grade"}\n\n'
    fake.script(Reply(failure, headers=SOON), Status(400, {"error": {"message": "my grade"}}))
    await learner.ask("Hi")
    logged = str([vars(record) for record in caplog.records])
    assert "model request failed" in logged and "my grade" not in logged


async def test_a_long_conversation_loads_and_sends_only_its_window(chat, fake):
    async with chat(model={"max_input_tokens": 2400}) as learner:
        for number in range(25):
            await learner.ask(f"{number} " + "word " * 100)
        loaded = await learner.site.registry.node.store.load(learner.id)
        assert len(loaded.messages) < 22 and len(await learner.messages()) == 50
    assert len({each["input"][1]["content"] for each in fake.requests}) <= 10  # not one a turn


async def test_any_text_arrives_and_is_stored_intact_or_cleaned(either, fake):
    awkward = "'; DROP TABLE x; %s %(a)s \\u0000 \u2028\u2029\x85\r\n\x1b e\u0301 \ufeff 【"
    fake.script(
        Reply(Call("bad\x00", '{"a": "\\u0000"}')), Reply(Text(awkward, "\x00", "\ud83d", "\ude00"))
    )
    events = await either.ask(f"{awkward}\x00\ud83d")
    assert text_of(events) == f"{awkward}\ufffd😀"
    assert await either.texts() == [f"{awkward}\ufffd\ufffd", text_of(events)]
    assert kinds(await either.ask("Next"))[-1] == "Done"


async def test_an_answer_without_end_is_cut_off(chat, fake):
    fake.script(Reply(Text(*["x" * 100_000] * 30)))
    async with chat(server={"limits": False}) as learner:
        assert code(await learner.ask("Hi")) == "output_truncated"
        assert kinds(await learner.ask("Next"))[-1] == "Done"
