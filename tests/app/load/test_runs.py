"""Runs against a sound server."""

import json
import socket
import time

import psycopg
import pytest
import trio

from tutorium.cli import main
from tutorium.load import LoadError, run_load
from tutorium.load.report import Percentiles, Tally


def stored_turns(server):
    with psycopg.connect(server.database_url) as connection:
        return connection.execute("SELECT count(*) FROM tutorium.turns").fetchone()[0]


def test_learners_ask_answer_stop_and_resume(server, capsys):
    before = stored_turns(server)
    status = main(["load", server.url, "--learners", "12", "--turns", "3", "--ramp", "1", "--json"])
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert (status, report["failures"], report["misses"]) == (0, {}, {})
    assert report["turns"] == stored_turns(server) - before == 36
    assert min(report["answers"], report["stops"], report["resumes"]) > 0
    assert 0 < report["first_delta_seconds"]["p50"] < report["end_seconds"]["p99"]
    assert report["turns_per_second"] == pytest.approx(36 / report["seconds"], rel=0.01)
    assert "of 36 turns" in printed.err


@pytest.mark.parametrize("chatbot", ["quotes", "compat", "closed"])
async def test_other_kinds_of_chatbot(server, chatbot):
    report = await run_load(
        server.url, learners=8, turns=2, ramp_seconds=0, chatbot=chatbot, class_code="sesam öffne"
    )
    assert report.ok, report
    assert report.turns == 16 and report.resumes


async def test_requests_are_spread_over_the_addresses(server, proxy):
    bare = server.url.removeprefix("http://") + "/"
    urls = [bare, f"{proxy.url}/api/chatbots"]
    report = await run_load(urls, learners=4, turns=2, ramp_seconds=0, chatbot="quotes")
    assert report.ok, report
    assert 0 < sum(path.endswith("send-message") for path in proxy.paths) < 8


async def test_a_seed_repeats_its_choices(server):
    async def questions(seed):
        await run_load(server.url, learners=1, turns=4, chatbot="quotes", seed=seed)
        with psycopg.connect(server.database_url) as connection:
            rows = connection.execute(
                "SELECT body->>'text' FROM tutorium.messages WHERE body->>'role' = 'user'"
                " ORDER BY created_at DESC LIMIT 4"
            )
            return rows.fetchall()

    assert await questions(1) == await questions(1) != await questions(2)


def test_a_failing_model_is_a_counted_cause(server, capsys):
    assert main(["load", server.url, "--learners", "1", "--turns", "1", "--chatbot", "broken"]) == 1
    printed = capsys.readouterr().out
    assert "1  the turn ended with Error model_rejected" in printed
    assert "Failed checks: none" in printed


async def test_it_notices_being_the_bottleneck(server):
    async def hog():
        while True:
            await trio.sleep(0.05)
            time.sleep(0.25)  # noqa: ASYNC251

    async with trio.open_nursery() as nursery:
        nursery.start_soon(hog)
        report = await run_load(server.url, learners=2, turns=1, ramp_seconds=0.7, chatbot="quotes")
        nursery.cancel_scope.cancel()
    assert report.generator_is_bottleneck and "itself a bottleneck" in str(report)
    assert Tally(1, 1, lags=[0.001]).report(10, cpu_seconds=9).generator_is_bottleneck
    assert "bottleneck" not in str(Tally(1, 1, lags=[0.001]).report(10, cpu_seconds=2))


def test_percentiles():
    assert Percentiles.of(range(200, 0, -1)) == Percentiles(100, 190, 198)
    assert Percentiles.of([]) is None


def test_an_unreachable_server_gets_one_line(capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["load", url]) == 1
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert f"cannot reach {url}" in line and "refused" in line and not printed.out


@pytest.mark.parametrize(
    ("address", "options", "cause"),
    [
        ("{}", {"chatbot": "nobody"}, "no chatbot 'nobody'; it has tutor, quotes"),
        ("{}", {"chatbot": "closed"}, "needs its --class-code"),
        ("{}", {"ramp_seconds": float("nan")}, "ramp"),
        ("{}", {"learners": 0}, "learners"),
        ("{}/elsewhere", {}, "no list of chatbots"),
        ("ftp://127.0.0.1", {}, "not an address"),
        ("http://127.0.0.1:port", {}, "not an address"),
    ],
)
async def test_a_run_that_cannot_begin_says_why(server, address, options, cause):
    with pytest.raises(LoadError, match=cause):
        await run_load(address.format(server.url), **options)
