"""The turn's core, called directly: values in, values out."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from tutorium.actors.request import attempts
from tutorium.actors.request.attempts import Approach, Circumstances, Retry
from tutorium.actors.state import Draft, State
from tutorium.actors.stream import events
from tutorium.actors.turn import steps
from tutorium.actors.turn.steps import Outcome
from tutorium.chatbots.tools.output import Abort, Ran
from tutorium.core.records import Call, Conversation, Output, Spend, Text, Turn, TurnOptions
from tutorium.responses.client.model import ModelError
from tutorium.responses.wire import Usage

TURN = uuid4()
ANSWER = Text("assistant", "Because.", "r1")
SERVER_CALL = Call("c1", "look_up", "{}", "function", "r1")
CLIENT_CALL = Call("c2", "quiz", "{}", "client_tool", "r1")


def running(**fields):
    now = datetime.now(UTC)
    draft = Draft(State(Conversation(uuid4(), uuid4(), "user:a", now, now), {}, []), uuid4())
    draft.put(Turn(TURN, "queued", text="Why?", **fields))
    draft.start_next()
    return draft


def after(*bodies, error=None, **fields):
    draft = running(**fields)
    steps.after_round(draft, TURN, Outcome([(uuid4(), body) for body in bodies], error))
    return draft


def standing(draft):
    turn = draft.turns[TURN]
    return turn.error_code or turn.ending or turn.state


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        ([ANSWER], "done"),
        ([], "empty_answer"),
        ([ANSWER, SERVER_CALL], "running"),
        ([CLIENT_CALL], "suspended"),
        ([CLIENT_CALL, SERVER_CALL], "running"),
    ],
)
def test_what_follows_a_round(bodies, expected):
    assert standing(after(*bodies)) == expected


def test_server_calls_run_before_the_turn_waits_for_the_client():
    draft = after(CLIENT_CALL, SERVER_CALL)
    assert steps.next_call(draft, TURN) == SERVER_CALL
    steps.after_call(draft, TURN, Ran(SERVER_CALL, "found"))
    assert (standing(draft), draft.open_calls(TURN)) == ("suspended", [CLIENT_CALL])
    assert [message.order_number for message in draft.change().appended] == [1, 2, 3, 4]


def test_the_last_round_allowed_still_has_its_call_run():
    draft = after(SERVER_CALL, rounds=steps.MAX_ROUNDS - 1)
    assert standing(draft) == "running"
    steps.after_call(draft, TURN, Ran(SERVER_CALL, "found"))
    assert standing(draft) == "round_budget"


@pytest.mark.parametrize(
    ("error", "withheld"), [("content_filtered", True), ("turn_timeout", False)]
)
def test_a_failed_round_leaves_no_call_open(error, withheld):
    draft = after(SERVER_CALL, error=error)
    assert (standing(draft), draft.open_calls(TURN)) == (error, [])
    assert {message.withheld for message in draft.messages} == {withheld}


@pytest.mark.parametrize(
    ("fields", "handed_back", "expected"),
    [
        ({}, False, "running"),
        ({"failures": steps.MAX_FAILURES - 1}, False, "interrupted"),
        ({"failures": steps.MAX_FAILURES - 1}, True, "running"),
        ({"options": TurnOptions(resettable=False)}, True, "interrupted"),
    ],
)
def test_recovery_never_runs_a_call_again(fields, handed_back, expected):
    draft = after(SERVER_CALL, **fields)
    steps.recover(draft, TURN, handed_back=handed_back)
    assert draft.messages[-1].body == Output("c1", Abort.HANGING.output, "function", "r1")
    assert standing(draft) == expected


def next_attempt(error, approach=None, **changed):
    now = {"can_retract": True, "has_fallback": False, "seconds_left": 100.0, "jitter": 0.0}
    now |= {"history_tokens": 4000, "output_limit": 2000} | changed
    return attempts.after_failure(approach or Approach(), error, Circumstances(**now))


def test_a_model_that_is_down_is_waited_for_once_before_the_fallback_is_asked():
    down = ModelError("unavailable", "", retryable=True)
    first = next_attempt(down, has_fallback=True)
    assert first == Retry(Approach(retries=1), 0.5)
    second = next_attempt(down, first.approach, has_fallback=True)
    assert second == Retry(Approach(on_fallback=True))
    assert next_attempt(down, seconds_left=0.1) is None
    assert next_attempt(down, has_fallback=True, can_retract=False) is None


@pytest.mark.parametrize(
    ("fault", "cure"),
    [("context_overflow", Approach(room=2000)), ("reasoning_refused", Approach(reasoning=False))],
)
def test_a_refused_request_is_changed_once(fault, cure):
    assert next_attempt(ModelError(fault, "")).approach == cure
    assert next_attempt(ModelError(fault, ""), cure) is None


def test_an_attempt_costs_what_was_reported_or_else_an_estimate():
    guess = Spend(TURN, 900, 500)
    assert attempts.spend_of(guess, Usage(1000, 100, 5000), 7) == Spend(TURN, 1000, 100, 1000)
    assert attempts.spend_of(guess, Usage(0, 0), 7) == Spend(TURN, 900, 7, estimated=True)
    assert attempts.spend_of(guess, None, None) is None


def test_every_event_has_its_released_line_and_reads_back():
    call = {"tool_name": "quiz", "arguments": "{}", "tool_call_id": "c", "finished": False}
    released = [
        (events.Started(TURN), {"turn_id": str(TURN)}),
        (events.Delta("ä\n", TURN), {"text": "ä\n", "message_id": str(TURN)}),
        (events.Reasoning(True, "rs"), {"finished": True, "reasoning_id": "rs"}),
        (events.call_open("c", "quiz", "{}"), call),
        (events.ActionExecuted("c", [1]), {"tool_call_id": "c", "payload": [1]}),
        (events.Error("No.", "internal_error"), {"message": "No.", "code": "internal_error"}),
        *((kind(), None) for kind in (events.Reset, events.Done, events.Stopped, events.Suspended)),
    ]
    assert {type(event) for event, _ in released} == set(events.KINDS.values())
    for event, data in released:
        line = events.encode(event, b"a.b.1")
        expected = {"type": type(event).__name__, "cursor": "a.b.1"}
        assert json.loads(line) == expected | ({"data": data} if data else {})
        assert events.decode(line) == event
    assert events.decode(b'{"type":"FromANewerRelease"}') is None
