import json
import sys
from contextlib import AsyncExitStack
from copy import copy
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
import trio

from support.fake_model import Call, Gate, Pause, Reasoning, Reply, Text, Truncated
from support.learner import eventually, open_learner, text_of
from support.server import running_tutor
from tutorium.chatbots.spending.budget import Ledger
from tutorium.chatbots.spending.periods import period_around
from tutorium.core.text import estimate_tokens

SPENT = "budget is spent"


async def allowance(learner):
    return (await learner.client.get(f"{learner.conversations}/../allowance")).json()


async def mode(site, chatbot="a"):
    return (await site.client.get(chatbot)).json()["mode"]


@pytest.mark.parametrize(
    ("period", "start", "end"),
    [
        ("day", (2028, 12, 31), (2029, 1, 1)),
        ("week", (2028, 12, 25), (2029, 1, 1)),
        ("month", (2028, 12, 1), (2029, 1, 1)),
        ("year", (2028, 1, 1), (2029, 1, 1)),
    ],
)
def test_periods_follow_the_calendar(period, start, end):
    moment = datetime(2028, 12, 31, 23, 59, tzinfo=UTC)
    expected = datetime(*start, tzinfo=UTC), datetime(*end, tzinfo=UTC)
    assert period_around(moment, period) == expected


async def test_a_cap_holds_across_conversations_and_erasure(serve, fake):
    fake.default = Reply("Yes.", usage=(500, 100))
    chatbots = {
        "day": {"limits": {"daily_tokens": 1000, "weekly_tokens": 0}},
        "week": {"limits": {"daily_tokens": 0, "weekly_tokens": 1000}},
    }
    async with serve(chatbots) as site:
        for period, other in (("day", "week"), ("week", "day")):
            async with open_learner(site.url, period) as learner:
                await learner.ask("One")
                left = await allowance(learner)
                assert left[other] is None
                assert (left[period]["limit"], left[period]["used"]) == (1000, 600)
                await learner.ask("Two")
                erased = await learner.client.delete(f"{learner.conversations}/../my-data")
                assert erased.status_code == 200
                await learner.begin()
                refusal = await learner.send("Three")
                assert (refusal.status_code, refusal.json()["type"]) == (429, "quota_exceeded")
                wait = datetime.fromisoformat(left[period]["resets_at"]) - datetime.now(UTC)
                assert abs(int(refusal.headers["Retry-After"]) - wait.total_seconds()) < 60
                assert (await allowance(learner))[period]["used"] == 1200
        async with open_learner(site.url, "day") as classmate:
            assert text_of(await classmate.ask("One")) == "Yes."


async def test_a_stopped_turn_is_counted_by_estimate(serve, fake):
    fake.script(Reply(Text("word " * 400, Gate(), "never")))
    async with (
        serve({"a": {"budget": {"tokens": 600}}, "b": {}}) as site,
        open_learner(site.url, "a") as learner,
    ):
        async with learner.sending("Go") as stream:
            await stream.until("Delta")
            await learner.stop()
            await stream.rest()
        assert (await mode(site), await mode(site, "b")) == ("budget_spent", "model")


async def test_a_question_that_is_stopped_before_any_reply_still_counts(serve, fake):
    fake.script(Gate())
    async with (
        serve({"a": {}}) as site,
        open_learner(site.url, "a") as learner,
    ):
        async with learner.sending("What is a list?") as stream:
            await eventually(lambda: fake.requests)
            await learner.stop()
            await stream.rest()
        assert (await allowance(learner))["day"]["used"] > 500


async def test_money_is_spent_at_the_teachers_prices_and_stays_spent(serve, fake, database_url):
    fake.default = Reply("Yes.", usage=(100_000, 2_000))  # 0.20 + 0.20
    chatbots = {"a": {"budget": {"money": 1, "input_price": 2, "output_price": 100}}}
    async with serve(chatbots) as site, serve(chatbots) as other:
        for _ in range(3):
            async with open_learner(site.url, "a") as fresh:
                assert text_of(await fresh.ask("What is a list?")) == "Yes."
        with trio.fail_after(30):
            while await mode(other) != "budget_spent":  # noqa: ASYNC110
                await trio.sleep(0.1)
        for node in (site, other):
            async with open_learner(node.url, "a") as fresh:
                answer = text_of(await fresh.ask("What is a list?"))
                assert SPENT in answer
                assert "†source" in answer
    async with serve(chatbots) as restarted:
        assert await mode(restarted) == "budget_spent"
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE tutorium.usage SET created_at = now() - interval '32 days'")
    async with serve(chatbots) as next_month:
        assert await mode(next_month) == "model"
    assert len(fake.requests) == 3


async def test_a_burst_waits_for_what_is_reserved_and_keeps_to_the_budget(serve, fake):
    gate, answers = Gate(), []
    fake.default = Reply(gate, "Yes.", usage=(500, 3000))
    chatbots = {"a": {"budget": {"tokens": 35_000}}}

    async def ask(learner):
        answers.append(text_of(await learner.ask("What is a list?")))

    async with serve(chatbots) as one, serve(chatbots) as two, AsyncExitStack() as stack:
        enter = stack.enter_async_context
        learners = [await enter(open_learner(site.url, "a")) for site in [one, two] * 10]
        async with trio.open_nursery() as nursery:
            for learner in learners:
                nursery.start_soon(ask, learner)
            running = [site.registry.node.running for site in (one, two)]
            await eventually(lambda: sum(map(len, running)) == 20 and len(fake.requests) > 2)
            assert (answers, await mode(one), await mode(two)) == ([], "model", "model")
            gate.open()
    assert 10 <= answers.count("Yes.") == len(fake.requests) <= 11
    assert all(answer == "Yes." or SPENT in answer for answer in answers)


async def in_parallel(learner, request, count):
    """The responses to one request in each of several new conversations."""
    tabs, responses = [], []
    for _ in range(count):
        await learner.begin()
        tabs.append(copy(learner))

    async def make(tab):
        responses.append(await request(tab))

    async with trio.open_nursery() as nursery:
        for tab in tabs:
            nursery.start_soon(make, tab)
    return responses


async def test_many_conversations_at_once_pass_a_learners_limit_by_one_round(serve, fake):
    fake.default = Reply(Pause(0.05), "Yes.", usage=(500, 3000))
    async with (
        serve({"a": {"limits": {"daily_tokens": 10_000}}}) as site,
        open_learner(site.url, "a") as learner,
    ):
        responses = await in_parallel(learner, lambda tab: tab.send("Why?"), 15)
    assert len(fake.requests) == 3
    assert sum("quota_exceeded" in each.text for each in responses) == 12


async def test_a_turn_of_many_rounds_ends_at_the_learners_limit(serve, fake):
    fake.default = Reply(Call("no_such_tool"), usage=(500, 100))
    async with (
        serve({"a": {"limits": {"daily_tokens": 1_000}}}) as site,
        open_learner(site.url, "a") as learner,
    ):
        assert (await learner.ask("Why?"))[-1]["data"]["code"] == "quota_exceeded"
    assert len(fake.requests) == 2


@pytest.mark.parametrize("bound", [{"limits": {"daily_tokens": 729}}, {"budget": {"tokens": 729}}])
async def test_suggestions_keep_to_what_is_left_and_count_when_they_fail(
    serve, fake, database_url, bound
):
    def reply(request):
        if "format" not in request.get("text", {}):
            return Reply("Yes.", usage=(1, 1))
        return Reply(Reasoning(), Pause(0.05), Truncated(), usage=(100, 400))

    async def ask_and_suggest(tab):
        await tab.ask("Why?")
        asked.append(tab)
        await eventually(lambda: len(asked) == 8)
        return await tab.post("suggestions")

    fake.default, asked = reply, []
    async with (
        serve({"a": {"suggestion_model": "default"} | bound}) as site,
        open_learner(site.url, "a") as learner,
    ):
        await in_parallel(learner, ask_and_suggest, 8)
    suggested = len(fake.requests) - 8
    assert 1 <= suggested <= 2
    with psycopg.connect(database_url) as connection:
        [(stored,)] = connection.execute(
            "SELECT sum(input_tokens + output_tokens) FROM tutorium.usage"
        )
        assert stored == 16 + 500 * suggested
        assert connection.execute("SELECT 1 FROM tutorium.errands").fetchall() == []


@pytest.mark.parametrize("bound", [{"limits": {"daily_tokens": 999}}, {"budget": {"tokens": 999}}])
async def test_a_nodes_own_clock_does_not_matter(serve, fake, monkeypatch, bound):
    class Ahead(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=40)

    fake.default = Reply("Yes.", usage=(400, 100))
    async with serve({"a": bound}) as site, open_learner(site.url, "a") as learner:
        await learner.ask("One")
        with monkeypatch.context() as patch:
            for name, module in list(sys.modules.items()):
                if name.startswith("tutorium.") and getattr(module, "datetime", None) is datetime:
                    patch.setattr(module, "datetime", Ahead)
            await site.tutor._services.catalog.sync()
            for text in ("Two", "Three"):
                await learner.send(text)
        await site.tutor._services.catalog.sync()
        await learner.send("Four")
    assert len(fake.requests) == 2


@pytest.mark.parametrize(("given", "cost"), [({}, 0.125), ({"cache_write_price": 4}, 0.2)])
async def test_cache_writes_have_their_own_price(serve, fake, given, cost):
    fake.default = Reply("Yes.", usage=(100_000, 0, 30_000, 0, 50_000))
    prices = {"input_price": 2, "cached_input_price": 1, "output_price": 9} | given
    async with (
        serve({"a": {"budget": {"money": 5} | prices}}) as site,
        open_learner(site.url, "a") as learner,
    ):
        await learner.ask("One")
        services = site.tutor._services
        chatbot, elsewhere = services.chatbot("a"), Ledger()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(elsewhere.keep_shares, site.registry.node.store)
            while not elsewhere.used(chatbot):
                await elsewhere.refresh([chatbot])
            nursery.cancel_scope.cancel()
        for ledger in (services.catalog.ledger, elsewhere):
            assert ledger.used(chatbot) == pytest.approx(0.04 + 0.03 + cost)


TOPICS = ["loops", "lists", "slicing arrays", "functions", "plotting", "assertions"]


async def test_the_defaults_allow_30_grounded_questions_in_one_conversation(
    database_url, fake, shared
):
    """Each gets passages and a 250-word answer; every request is charged by its size."""

    def tutor(request):
        size = estimate_tokens(json.dumps([request["input"], request["tools"]], ensure_ascii=False))
        return Reply(Text("words " * 250), usage=(size, 700))

    fake.default = tutor
    folder = shared / "courses" / "python-novice-inflammation"
    tables = {"courses": {"python": {"id": "python", "folder": str(folder)}}}
    async with (
        running_tutor(database_url, fake, tables=tables) as site,
        open_learner(site.url, "tutor") as learner,
    ):
        for topic in TOPICS * 5:
            await learner.ask(f"Could you explain {topic} to me?")
        assert len((await learner.info())["current_conversation_message_citations"]) >= 30
        left = await allowance(learner)
        assert left["day"]["limit"] / 2 < left["day"]["used"] < left["day"]["limit"]
