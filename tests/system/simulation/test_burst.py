from collections import Counter

import psycopg
import trio

from support.memory_store import MemoryStore
from support.sim_burst import Burst
from support.simulation import simulate
from tutorium.chatbots.spending.shares import Share
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database


def test_a_burst_keeps_to_the_budget_and_a_learner_to_their_limit():
    seen = Counter()
    for seed in range(1, 7):
        world = simulate(seed, kind=Burst)
        assert not world.violations, f"seed {seed}: {world.violations[0]}"
        seen += world.seen
    assert {"Done", "quoted", "quota_exceeded"} <= seen.keys()


def test_the_real_sql_shares_out_a_budget_as_the_simulations_store_does(database_url):
    async def prepare():
        async with open_database(database_url) as database:
            await migrate(database)

    trio.run(prepare)
    with psycopg.connect(database_url, autocommit=True) as connection:
        world = simulate(3, connection, Burst)
    assert len(world.processes) == 4 and not world.violations
    assert {"claim", "hold"} <= world.store.compared.keys()


def caught(promise):
    return any(promise in v for seed in range(3, 12) for v in simulate(seed, kind=Burst).violations)


def test_it_fails_if_nodes_do_not_see_each_others_shares(monkeypatch):
    grant = MemoryStore._grant

    def alone(store, claim):
        store.shares = {key: each for key, each in store.shares.items() if key == claim.holder}
        return grant(store, claim)

    monkeypatch.setattr(MemoryStore, "_grant", alone)
    assert caught("% was spent")


def test_it_fails_if_a_learners_rounds_hold_nothing(monkeypatch):
    monkeypatch.setattr("tutorium.actors.actor.largest_round", lambda chatbot: 1)
    assert caught("allowance:")


def test_it_fails_if_what_is_reserved_counts_as_spent(monkeypatch):
    spent = Share.is_spent.fget
    monkeypatch.setattr(Share, "is_spent", property(lambda share: spent(share) or share.scarce))
    assert caught("too soon")
