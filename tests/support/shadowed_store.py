"""The simulation's store, with each of its calls repeated on PostgreSQL and the results compared.

The simulation runs on a virtual clock, so the SQL is run at once, on a blocking connection. Only
leases and shares depend on the time: before a call, PostgreSQL's are made to agree with these.
"""

import json
from collections import Counter

import psycopg
import trio
from msgspec.structs import astuple, replace

from support.memory_store import MemoryStore
from tutorium.db.postgres.store import PostgresStore
from tutorium.db.store import (
    CapReached,
    DuplicateKey,
    EpochConflict,
    Grant,
    Snapshot,
    StoredQuestion,
)

_LEASES = """UPDATE tutorium.nodes
    SET lease = CASE WHEN id = ANY (%s) THEN interval '1 day' ELSE interval '-1 day' END"""
_SHARES = "DELETE FROM tutorium.budget_shares WHERE holder <> ALL (%s::uuid[])"
_QUESTION = """INSERT INTO tutorium.practice_questions
        (id, chatbot_id, record, state, version, source, identity, digest)
    VALUES (%s, gen_random_uuid(), %s, %s, %s, '', '', '') ON CONFLICT (id) DO UPDATE
    SET record = excluded.record, state = excluded.state, version = excluded.version"""
_SHADOWED = [
    "create",
    "load",
    "load_turn",
    "load_questions",
    "hold",
    "claim",
    "add_bill",
    "find_receipt",
    "beat",
    "leave",
]


class _BlockingDatabase:
    def __init__(self, connection):
        self._connection = connection

    async def execute(self, sql, params=None, urgent=False):
        cursor = self._connection.execute(sql, params)
        return cursor.fetchall() if cursor.description else []

    async def call(self, sql, *texts):
        cursor = psycopg.RawCursor(self._connection).execute(sql, [t.decode() for t in texts])
        row = cursor.fetchone() if cursor.description else None
        return row[0].encode() if row else None


def _at_once(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("a shadowed call waited")


def _outcome(call):
    """What it returned or raised, and the same in a form that can be compared."""
    try:
        value = call()
    except (EpochConflict, DuplicateKey, CapReached) as refusal:
        return refusal, repr(refusal)
    if isinstance(value, Snapshot):  # the time is the real clock's, and turns come in any order
        conversation = replace(value.conversation, updated_at=None)
        turns = {turn.id: turn for turn in value.turns}
        return value, (conversation, value.owner_alive, turns, value.messages)
    if isinstance(value, list) and value and isinstance(value[0], Grant):  # sums' rounding differs
        return value, [[n and round(n + 1e-7 / 3, 4) for n in astuple(each)] for each in value]
    if isinstance(value, list) and value and isinstance(value[0], StoredQuestion):
        return value, {each.id: each for each in value}
    return value, set(value) if isinstance(value, list) else value


class ShadowedStore(MemoryStore):
    def __init__(self, connection, differences):
        super().__init__()
        connection.execute(
            "TRUNCATE tutorium.conversations, tutorium.usage, tutorium.usage_sums,"
            " tutorium.budget_shares, tutorium.nodes, tutorium.practice_questions CASCADE"
        )
        self._connection, self._differences = connection, differences
        self._real = PostgresStore(_BlockingDatabase(connection))
        self._living = None
        self.compared = Counter()
        for name in _SHADOWED:
            setattr(self, name, self._shadowed(name, getattr(self, name)))

    def _shadowed(self, name, method):
        async def call(*arguments):
            return self._compare(name, lambda: _at_once(method(*arguments)), arguments)

        return call

    def put_question(self, question):
        super().put_question(question)
        facts = question.id, json.dumps(question.record), question.state, question.version
        self._connection.execute(_QUESTION, facts)

    def write(self, change):
        """Both `apply` and a batch's commit come through here."""
        return self._compare("apply", lambda: MemoryStore.write(self, change), [change])

    def _compare(self, name, in_memory, arguments):
        if (living := [node for node in self.leases if self._alive(node)]) != self._living:
            self._connection.execute(_LEASES, [living])
            self._living = living
        if name == "claim":
            now = trio.current_time()
            self._connection.execute(
                _SHARES, [[k for k, s in self.shares.items() if s.until > now]]
            )
        _, real = _outcome(lambda: _at_once(getattr(self._real, name)(*arguments)))
        result, simulated = _outcome(in_memory)
        self.compared[name] += 1
        if real != simulated:
            self._differences.append(f"the stores differ in {name}: {real} != {simulated}")
        if isinstance(result, Exception):
            raise result
        return result

    def compare_tables(self):
        """Those that no call reads back."""
        tables = {
            "SELECT turn_id, input_tokens, output_tokens FROM tutorium.usage": [
                astuple(each.spend)[:3] for each in self.usage
            ],
            "SELECT turn_id, number, title, message_id, used FROM tutorium.citations": [
                (*key, *cited) for row in self.rows.values() for key, cited in row.citations.items()
            ],
            "SELECT question_id, given, correct FROM tutorium.practice_answers": [
                (each.question_id, each.given, each.correct) for _, each in self.practice_answers
            ],
        }
        for query, rows in tables.items():
            if Counter(self._connection.execute(query).fetchall()) != Counter(rows):
                self._differences.append(f"the stores differ in: {query}")
