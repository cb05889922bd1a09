from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest
import trio

from support.fake_model import FakeModel, Reply
from support.learner import eventually, open_learner, text_of
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql
from tutorium import BudgetSettings, ChatbotSettings, ModelSettings, Principal
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.spending.budget import Ledger, Reservation
from tutorium.core.records import Spend
from tutorium.db.store import Grant

PAID = ModelSettings(url="https://api.example.com/v1")
FREE = ModelSettings(url="http://192.168.1.5:8080/v1")
MONTH, DAY = 50_000_000, 86_400


@pytest.fixture
def template(indexed_template):
    return indexed_template


def chatbot_with(budget=None, **models):
    bound = {role: BoundModel(None, model) for role, model in models.items()}
    return Chatbot("a", ChatbotSettings(budget=budget), **bound)


@pytest.mark.parametrize(
    ("given", "tokens"),
    [
        ({"model": PAID}, MONTH),
        ({"model": ModelSettings(url="http://localhost:4000", key="k")}, MONTH),
        ({"model": FREE, "fallback": PAID}, MONTH),
        ({"suggester": PAID}, MONTH),
        ({"model": PAID, "budget": BudgetSettings(tokens=1)}, 1),
        ({"model": PAID, "budget": "unlimited"}, None),
        ({"model": ModelSettings(url=PAID.url, key="k", paid=False)}, None),
        ({"model": FREE}, None),
    ],
)
def test_any_paid_model_brings_a_budget(given, tokens):
    budget = chatbot_with(**given).budget
    assert (budget and budget.tokens) == tokens


class Month:
    """A ledger with the default budget, from the first of January on the virtual clock."""

    def __init__(self, nursery):
        self.ledger, self.chatbot, self.spent = Ledger(), chatbot_with(model=PAID), Counter()
        self.ledger.calendar.set(datetime(2031, 1, 1, tzinfo=UTC))
        nursery.start_soon(self.ledger.keep_shares, self)

    async def claim(self, claims):
        shares = (each.busy + each.kept + sum(each.waiting) for each in claims)
        return [Grant(self.spent.total(), share, 0) for share in shares]

    async def ask(self, address, tokens):
        asker = Principal("new", anonymous=True, address_hash=address)
        with closing(Reservation(self.ledger)) as reservation:
            if granted := await reservation.reserve(self.chatbot, asker, tokens, 4_096):
                await trio.sleep(1)
                self.spent[address] += tokens
                reservation.charge(Spend(None, tokens, 0))
            return granted

    async def flood(self, address, tokens):
        while await self.ask(address, tokens):
            pass


@pytest.fixture
async def month(nursery):
    return Month(nursery)


async def test_a_month_outlasts_one_address_that_never_stops(month, autojump_clock):
    async with trio.open_nursery() as nursery:
        for _ in range(400):
            nursery.start_soon(month.flood, "visitor", 28_000)
    assert MONTH / 8 <= month.spent["visitor"] < MONTH / 8 + 30_000
    while trio.current_time() < 30.5 * DAY:
        await trio.sleep(DAY / 4)
        await month.flood("visitor", 100_000)
        assert await month.ask("a learner at home", 5_000)
    assert 0.85 * MONTH < month.spent["visitor"] < 0.88 * MONTH


async def test_a_month_outlasts_any_number_of_addresses(month, autojump_clock):
    for day in range(31):
        for address in range(5):
            await month.flood(f"{day} {address}", 250_000)
        assert month.spent.total() < MONTH * (0.51 + day / 62)
        assert await month.ask("", 5_000)  # one who is signed in
        await trio.sleep(DAY - 200)
    assert month.spent.total() > 0.95 * MONTH


async def test_a_class_of_500_behind_one_address_asks_three_questions_each_at_once(
    month, autojump_clock
):
    async def learner():
        for tokens in (3_100, 3_600, 4_100):
            assert await month.ask("school", tokens)

    async with trio.open_nursery() as nursery:
        for _ in range(500):
            nursery.start_soon(learner)


async def test_new_tokens_buy_no_more_on_any_node_and_the_teacher_is_told(database_url):
    async def ask(site, address):
        async with open_learner(site.url, "tutor", headers={"X-Forwarded-For": address}) as new:
            return text_of(await new.ask("What is a list?"))

    def saved(column):
        return sql(database_url, f"SELECT 1 FROM tutorium.address_spending WHERE {column}")

    with FakeModel(Reply("Yes.", usage=(2_500_000, 0))) as fake:
        async with running_tutor(database_url, fake, model={"paid": True}) as site:
            answers = [await ask(site, "203.0.113.7") for _ in range(5)]
            assert answers[:3] == ["Yes."] * 3 and len(fake.requests) == 3
            assert all("for now" in each and "†source" in each for each in answers[3:])
            assert await ask(site, "203.0.113.8") == "Yes."
            await eventually(lambda: saved("refused_at IS NOT NULL"))
        fake.default = Reply("Yes.", usage=(1, 1))
        async with (
            running_tutor(database_url, fake, model={"paid": True}) as site,
            open_teacher(site) as teacher,
        ):
            assert (await got(teacher, "overview"))["chatbot"]["budget"]["paced"]
            with trio.fail_after(20):  # a node learns of the others' counts behind its first round
                while await ask(site, "203.0.113.7") == "Yes.":
                    pass
            await teacher.patch("settings", json={"budget": {"tokens": 2 * MONTH}})
            assert await ask(site, "203.0.113.7") == "Yes."
    assert "203.0.113" not in everything_stored(database_url)
