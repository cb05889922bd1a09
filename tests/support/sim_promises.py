"""The promises, checked against what the simulation's store holds and its readers saw."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from itertools import groupby

from tutorium.chatbots.citations import numbers_in
from tutorium.core.records import Call, Output, Reasoning, Text


def seen(events):
    """What a reader holds after these events."""
    held = {}
    for event in events:
        data = event.get("data")
        match event["type"]:
            case "Reset":
                held = {}
            case "Delta":
                held[data["message_id"]] = held.get(data["message_id"], "") + data["text"]
            case "Reasoning":
                held[data["reasoning_id"]] = data["finished"]
            case "ToolCall" if data["finished"]:
                held[data["tool_call_id"]] = (*held[data["tool_call_id"]][:2], True)
            case "ToolCall":
                held[data["tool_call_id"]] = (data["tool_name"], data["arguments"], False)
    return held


def stored(messages, turn_id):
    """The same, from storage."""
    held = {}
    for message in messages:
        body = message.body
        if message.turn_id != turn_id:
            continue
        if isinstance(body, Text) and body.role == "assistant":
            held[str(message.id)] = body.text
        elif isinstance(body, Reasoning):
            held[body.reasoning_id] = True
        elif isinstance(body, Call):
            held[body.call_id] = (body.name, body.arguments, False)
        elif isinstance(body, Output) and body.tool_kind != "client_tool":
            held[body.call_id] = (*held.get(body.call_id, ())[:2], True)
    return held


def _shown(row):
    return [each for each in row.messages if not each.deleted]


class Witness:
    """Sees every write, and notes each state in which a turn's stream could rightly end."""

    def __init__(self, violations, store, allowance):
        self.violations, self._store, self._allowance = violations, store, allowance
        self.rests, self.held_by, self.repeats = {}, [], []
        self.asked_again, self.taken_back = set(), set()  # turns' ids

    def on_change(self, change, row):
        gone = change.taken_back and change.taken_back.turn_id
        if gone:
            self.taken_back.add(gone)
            self._check_taking_back(gone, change, row)
        if any(each.deleted and each.turn_id != gone for each in change.updated):
            self.violations.append("promise 1: a message was deleted unasked")
        for turn in change.turns:
            before = row.turns.get(turn.id)
            if turn.replaces and turn.replaces not in self.asked_again:
                self.violations.append("promise 1: a turn was answered again unasked")
            if before is not None and before.state == "ended":
                self.violations.append("promise 1: a turn was written after its ending")
            if before is not None and len(turn.held) > len(before.held):
                self.held_by.append(f"held by a {turn.state} turn")
            starts = turn.state == "running" and (before is None or before.state == "queued")
            if starts and turn.options.capped and self._is_spent(row.conversation):
                self.violations.append("allowance: a turn began after it was spent")
            if turn.state in ("suspended", "ended"):
                rest = (turn.ending or turn.state, stored(row.messages + change.appended, turn.id))
                self.rests.setdefault(turn.id, []).append(rest)

    def _check_taking_back(self, gone, change, row):
        last = row.turns[_shown(row)[-1].turn_id]
        if last.replaces:  # a repeat comes to rest, and the better of the two stays
            [new] = (turn for turn in change.turns if turn.id == last.id)
            answered = new.ending == "done" or new.state == "suspended"
            self.repeats.append("a repeat was kept" if answered else "a repeat was dropped")
            right = gone == (last.replaces if answered else last.id) and new.state != "running"
        else:
            right = gone == last.id and gone in self.asked_again
            if change.taken_back.answered_again and last.ending == "done":
                self.violations.append("promise 1: an answer was given up before it had a better")
        if not right:
            self.violations.append("promise 1: a turn other than the last was taken back")

    def _is_spent(self, conversation):
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        return 0 < self._allowance <= self._store.tokens_used(conversation, today)

    def check_plain_stream(self, turn_id, events, deleted):
        """Of a reader that takes no `Reset`. Unless it is told of a failure, its text is right."""

        def text(held):
            return [each for each in held.values() if isinstance(each, str)]

        last, deleted = events[-1]["type"].lower(), deleted or turn_id in self.taken_back
        rests = [(ending, text(held)) for ending, held in self.rests.get(turn_id, [])]
        if any(event["type"] == "Reset" for event in events):
            self.violations.append("promise 2: a reader that takes no Reset got one")
        if last != "error" and (last, text(seen(events))) not in rests and not deleted:
            self.violations.append(f"promise 2: a reader holds text that is not stored: {events}")

    def check_stream(self, turn_id, events, deleted):
        last, deleted = events[-1]["type"].lower(), deleted or turn_id in self.taken_back
        if Counter(event["type"] for event in events)["Started"] != 1:
            self.violations.append("promise 2: a stream did not start exactly once")
        if (last, seen(events)) not in self.rests.get(turn_id, []) and not deleted:
            self.violations.append(f"promise 2: a reader holds what was not stored: {events}")


def check_conversation(row, tag, accepted):
    """Yields what is wrong with a conversation at rest."""
    messages = _shown(row)
    if [each.order_number for each in row.messages] != list(range(1, len(row.messages) + 1)):
        yield "promise 1: order numbers are not 1..n"
    runs = [turn_id for turn_id, _ in groupby(each.turn_id for each in messages)]
    if len(runs) != len(set(runs)):
        yield "promise 1: turns are interleaved"
    texts = [each.body for each in messages if isinstance(each.body, Text) and each.turn_id]
    asked = Counter(text.text for text in texts if text.role == "user")
    if set(accepted) - {each.body.text for each in row.messages if isinstance(each.body, Text)}:
        yield "promise 1: an accepted message is not stored"
    if any(count > 1 for count in asked.values()):
        yield "promise 1: a message is stored twice"
    if set(runs) - {None} != row.turns.keys():
        yield "promise 1: the turns are not those of the messages"
    if any(turn.state != "ended" for turn in row.turns.values()):
        yield "promise 1: a turn never ended"
    calls = Counter(each.body.call_id for each in messages if isinstance(each.body, Call))
    if calls != Counter(each.body.call_id for each in messages if isinstance(each.body, Output)):
        yield "promise 3: calls and outputs do not pair up"
    for each in messages:
        cited = numbers_in(each.body.text) if isinstance(each.body, Text) else []
        if any((each.turn_id, number) not in row.citations for number in cited):
            yield "citations: an answer cites what is not stored"
    if {found for text in texts for found in re.findall(r"<(\w+)>", text.text)} - {tag}:
        yield "promise 4: it holds another conversation's text"


def check_answers(row, answers):
    """Each of the teacher's answers is in the history once, as a turn of its own."""
    turns = {turn.id for turn in row.turns.values() if turn.by_teacher}
    stored = [each.body.text.rpartition("\n")[2] for each in _shown(row) if each.turn_id in turns]
    if set(answers) - set(stored):
        yield "promise 1: a teacher's answer is not stored"
    elif len(stored) != len(answers):
        yield "promise 1: a teacher's answer is stored twice"


def check_practice(row, marked):
    """The marks that count are those that the learner was given, each once."""
    outputs = (m.body for m in row.messages if isinstance(m.body, Output) and m.body.client_answer)
    told = [json.loads(each.output) for each in outputs if each.response_id == "practice"]
    if [(each["question_id"], each["correct"]) for each in told] != [
        (str(each.question_id), each.correct) for each in marked
    ]:
        yield "promise 1: the stored marks are not those in the history"


def check_bills(bills, usage):
    """Every token that a model billed is stored once. Only a node's end may lose any."""
    stored = Counter(each.spend.input_tokens for each in usage if not each.spend.estimated)
    if any(count > 1 or tokens not in bills for tokens, count in stored.items()):
        yield "usage: tokens were stored that were not billed"
    if any(tokens not in stored and not link.ended for tokens, link in bills.items()):
        yield "usage: billed tokens were not stored"
