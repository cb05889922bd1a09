"""Runs through a proxy that spoils what a sound server says."""

import json

import pytest

from tutorium.cli import main


@pytest.fixture
def run(proxy, capsys):
    def run():
        # With this seed the learner neither stops nor drops.
        options = ["--learners", "1", "--turns", "2", "--chatbot", "quotes", "--seed", "3"]
        status = main(["load", proxy.url, *options, "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def once(path_ending, result):
    results = iter([result])
    return lambda path: path.endswith(path_ending) and next(results, None)


def refusal(status, kind):
    return status, json.dumps({"type": kind, "message": "Not now."}).encode()


def test_a_faithful_proxy_passes(run):
    status, report = run()
    assert (status, report["endings"]) == (0, {"Done": 2})


def is_delta(line):
    return json.loads(line)["type"] == "Delta"


SPOILED_STREAMS = {
    "loses text": (lambda lines: [*filter(lambda x: not is_delta(x), lines)], "text differs"),
    "doubles text": (lambda lines: [x * (1 + is_delta(x)) for x in lines], "text differs"),
    "has no ending": (lambda lines: lines[:-1], "without an ending"),
    "ends twice": (lambda lines: [*lines, lines[-1]], "after its ending"),
    "has no start": (lambda lines: lines[1:], "begin with Started"),
    "is not JSON": (lambda lines: [b"<html>\n", *lines], "malformed"),
    "ends wrongly": (
        lambda lines: [x.replace(b'"Done"', b'"Error"') for x in lines],
        "ending differs",
    ),
    "stops unasked": (lambda lines: [x.replace(b'"Done"', b'"Stopped"') for x in lines], "unasked"),
}


@pytest.mark.parametrize("fault", SPOILED_STREAMS)
def test_a_spoiled_stream_is_caught(proxy, run, fault):
    proxy.stream, cause = SPOILED_STREAMS[fault]
    status, report = run()
    [miss] = report["misses"]
    assert status == 1 and cause in miss


def skip_within_a_turn(messages):
    messages[-1]["order_number"] += 1


def skip_between_turns(messages):
    if messages[0]["turn_id"] is None:
        for each in messages[1:]:
            each["order_number"] += 1


def lose_the_question(messages):
    for each in messages:
        if each["message"].get("message_role") == "user":
            each["message"]["text"] = ""


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (skip_within_a_turn, "order numbers have a gap"),
        (skip_between_turns, "order numbers have a gap"),
        (lose_the_question, "a learner's message was not stored exactly once"),
    ],
)
def test_spoiled_storage_is_caught(proxy, run, spoil, cause):
    proxy.info = lambda info: spoil(info["current_conversation_messages"])
    status, report = run()
    assert (status, report["misses"]) == (1, {cause: 1})


def test_learners_ask_about_the_course_and_miss_a_lost_citation(proxy, run):
    read = []
    proxy.info = read.append
    status, report = run()
    asked = read[-1]["current_conversation_messages"][-2]["message"]["text"]
    assert any(each["message"] in asked for each in read[0]["suggested_messages"])
    assert status == 0 and report["cited"] > 0
    assert read[-1]["current_conversation"]["conversation_title"]

    proxy.info = lambda info: info["current_conversation_message_citations"].clear()
    assert run()[1]["misses"] == {"an answer cites a passage that is not stored": 1}


def test_a_broken_connection_is_counted_and_resumed(proxy, run):
    proxy.cut = once("send-message", True)
    status, report = run()
    assert (status, report["turns"], report["misses"]) == (1, 2, {})
    assert report["failures"] == {"connection: the server closed the connection": 1}


def test_overload_is_counted_and_tried_again(proxy, run):
    proxy.refuse = once("send-message", refusal(503, "unavailable"))
    status, report = run()
    assert (status, report["turns"], report["misses"]) == (1, 2, {})
    assert report["failures"] == {"HTTP 503 unavailable: Not now.": 1}


@pytest.mark.parametrize("kind", ["rate_limited", "quota_exceeded"])
def test_a_limit_names_its_cure(proxy, run, kind):
    proxy.refuse = once("send-message", refusal(429, kind))
    status, report = run()
    [cause] = report["failures"]
    assert status == 1 and kind in cause and "TUTORIUM_LIMITS=off" in cause
