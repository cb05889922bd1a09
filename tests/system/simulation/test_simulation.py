from collections import Counter

import psycopg
import trio

from support.memory_store import MemoryStore
from support.simulation import WEATHER, simulate
from tutorium.actors.state import Draft
from tutorium.actors.writer import Writer
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database
from tutorium.db.store import Receipt


def test_the_promises_hold():
    seen = Counter()
    for seed in range(120):
        world = simulate(seed)
        assert not world.violations, f"seed {seed}: {world.violations[0]}"
        seen += world.seen
    endings = {"Done", "Suspended", "Stopped", "Error", "Reset", "plain Done", "plain Error"}
    assert {"edited", "asked again", "cannot_take_back"} <= seen.keys()
    assert {"marked True", "marked False"} <= seen.keys()
    assert {"a repeat was kept", "a repeat was dropped"} <= seen.keys()
    assert {"held by a running turn", "held by a suspended turn"} <= seen.keys()
    assert {*endings, *WEATHER, "held up", "cited", "fallback", "quota_exceeded"} <= seen.keys()


def test_the_real_sql_does_what_the_simulations_store_does(database_url):
    async def prepare():
        async with open_database(database_url) as database:
            await migrate(database)

    trio.run(prepare)
    compared = Counter()
    with psycopg.connect(database_url, autocommit=True) as connection:
        for seed in range(1000, 1008):
            world = simulate(seed, connection)
            assert not world.violations, f"seed {seed}: {world.violations[0]}"
            compared += world.store.compared
    assert compared["load_questions"]
    assert {"apply", "load", "load_turn", "find_receipt", "beat", "leave"} <= compared.keys()


def test_a_seed_gives_the_same_run_again():
    first, second = simulate(7), simulate(7)
    assert (first.serial(), first.seen) == (second.serial(), second.seen)


def caught(promise):
    """Any change to scheduling deals the seeds anew, and some faults show in one of a hundred."""
    return any(promise in each for seed in range(1000) for each in simulate(seed).violations)


def test_it_fails_without_the_fence(monkeypatch):
    monkeypatch.setattr(MemoryStore, "fenced", False)
    assert caught("promise 1")


def test_it_fails_without_the_repair_of_a_dead_turns_calls(monkeypatch):
    monkeypatch.setattr(Draft, "repair", lambda draft, turn_id: None)
    assert caught("a tool call ran twice")


def test_it_fails_if_an_ended_turn_keeps_open_calls(monkeypatch):
    def end(draft, turn_id, ending, error_code=None, calls=None):
        draft.edit(turn_id, state="ended", ending=ending, error_code=error_code)

    monkeypatch.setattr(Draft, "end", end)
    assert caught("promise 3: the model refused a history")


def test_it_fails_if_unstored_output_is_not_retracted(monkeypatch):
    adopt = Writer.adopt
    monkeypatch.setattr(Writer, "adopt", lambda writer, draft, strays=False: adopt(writer, draft))
    assert caught("promise 2")


def test_it_fails_if_a_teachers_answer_leaves_no_receipt(monkeypatch):
    def receipt(key, *rest):
        return None if key.startswith("teacher") else Receipt(key, *rest)

    monkeypatch.setattr("tutorium.actors.actor.Receipt", receipt)
    assert caught("a teacher's answer is stored twice")


def test_it_fails_if_the_tokens_of_lost_work_are_dropped(monkeypatch):
    monkeypatch.setattr(Writer, "owe", lambda *arguments: None)
    assert caught("billed tokens were not stored")
