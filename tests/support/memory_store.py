"""The actors' store in memory, on Trio's clock. tests/db/test_store_contract.py holds it to the
same contract as PostgreSQL. Every method takes effect at one instant."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import mul
from typing import NamedTuple

import trio
from msgspec.structs import replace

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.core.records import Conversation, Reasoning
from tutorium.db.store import CapReached, DuplicateKey, EpochConflict, Grant, Snapshot, Unfinished

_BUSY = ("queued", "running")


@dataclass
class Row:
    conversation: Conversation
    messages: list
    turns: dict = field(default_factory=dict)
    receipts: dict = field(default_factory=dict)
    last_change: object = None
    citations: dict = field(default_factory=dict)  # `Cited`, by turn and number
    held: int = 0


class Cited(NamedTuple):
    title: str
    message_id: object
    used: bool = False


class Used(NamedTuple):
    chatbot_id: object
    learner: str
    at: datetime
    change_id: object
    spend: object


class Shared(NamedTuple):
    claim: object
    amount: float
    until: float


class MemoryBatch:
    """Also its own `transaction`, whose statements are only recorded."""

    def __init__(self, store):
        self.transaction = self
        self.changes, self.statements = [], []
        self._trial = MemoryStore()
        self._trial.rows, self._trial.usage = dict(store.rows), list(store.usage)
        self._trial.leases = store.leases

    async def apply(self, change):
        self._trial.write(change)
        self.changes.append(change)

    async def execute(self, sql, params=None):
        self.statements.append((sql, params))
        return []


class MemoryStore:
    fenced = True

    def __init__(self):
        self.rows, self.leases, self.usage, self.statements = {}, {}, [], []
        self.shares, self.questions, self.practice_answers = {}, {}, []
        self.on_change = lambda change, row: None

    def _alive(self, node):
        return node in self.leases and self.leases[node] > trio.current_time()

    def _snapshot(self, row, turns, messages):
        kept = [each for each in messages if not each.deleted]
        return Snapshot(row.conversation, self._alive(row.conversation.owner), turns, kept)

    async def create(self, conversation, messages):
        self.rows.setdefault(conversation.id, Row(conversation, list(messages)))

    async def load(self, conversation_id):
        if (row := self.rows.get(conversation_id)) is None:
            return None
        turns = [turn for turn in row.turns.values() if turn.state != "ended"]
        start = row.conversation.window_start
        return self._snapshot(row, turns, [m for m in row.messages if m.order_number >= start])

    async def load_turn(self, conversation_id, turn_id):
        if (row := self.rows.get(conversation_id)) is None:
            return None

        def precedence(turn):
            if turn.state in ("running", "queued"):
                return (turn.state == "queued", turn.rank)
            return (2, -turn.first_order)

        if turn_id is None:
            turn = min(row.turns.values(), key=precedence, default=None)
        else:
            turn = row.turns.get(turn_id)
        if turn is None:
            return self._snapshot(row, [], [])
        shown = [
            replace(m, body=replace(m.body, encrypted=None)) if isinstance(m.body, Reasoning) else m
            for m in row.messages
            if m.turn_id == turn.id
        ]
        return self._snapshot(row, [turn], shown)

    def put_question(self, question):
        self.questions[question.id] = question

    async def load_questions(self, ids):
        return [self.questions[id] for id in sorted(ids) if id in self.questions]

    async def apply(self, change):
        return self.write(change)

    def write(self, change):
        row = self.rows.get(change.conversation_id)
        if row is None:
            raise EpochConflict
        answer = change.practice_answer
        if answer and self.questions[answer.question_id].version != answer.version:
            raise EpochConflict
        if row.last_change == change.id:
            return False
        old = row.conversation
        if self.fenced and old.epoch != change.epoch:
            raise EpochConflict
        if change.receipt and change.receipt.key in row.receipts:
            raise DuplicateKey
        held = change.hold if change.caps and self._has_room(old, change.caps) else 0
        if self.fenced and old.owner not in (None, change.node) and self._alive(old.owner):
            raise EpochConflict
        taken = {each.order_number for each in row.messages}
        if self.fenced and taken & {each.order_number for each in change.appended}:
            raise StorageError("duplicate key value violates unique constraint")

        self._use(old, change.id, change.spends)
        if change.erase:
            del self.rows[old.id]
            return False
        if answer:
            self.practice_answers.append((old.id, answer))
        updated = {each.id: each for each in change.updated}
        turns = row.turns | {turn.id: turn for turn in change.turns}
        if change.taken_back:
            del turns[change.taken_back.turn_id]
        self.on_change(change, row)
        lasts = old.owner == change.node and change.keep and not (change.hold or change.spends)
        self.rows[old.id] = Row(
            replace(
                old,
                epoch=old.epoch + 1,
                owner=change.node if change.keep else None,
                next_order=change.next_order,
                window_start=change.window_start,
            ),
            [updated.get(each.id, each) for each in row.messages + change.appended],
            turns,
            row.receipts | ({change.receipt.key: change.receipt} if change.receipt else {}),
            change.id,
            self._citations(row, change),
            row.held if lasts else held * any(t.state in _BUSY for t in turns.values()),
        )
        return bool(held)

    def _has_room(self, asker, caps):
        for cap in sorted(caps, key=lambda cap: cap.until, reverse=True):
            if self.tokens_used(asker, cap.since) >= cap.tokens:
                raise CapReached(cap)
        others = sum(
            row.held
            for key, row in self.rows.items()
            if key != asker.id
            and (row.conversation.chatbot_id, row.conversation.learner)
            == (asker.chatbot_id, asker.learner)
        )
        return all(self.tokens_used(asker, cap.since) + others < cap.tokens for cap in caps)

    async def hold(self, hold):
        """For a round. Errands are left to the tests with PostgreSQL."""
        row = self.rows.get(hold.conversation_id)
        if row is None or row.conversation.owner != hold.node:
            return False
        row.held = 0
        row.held = hold.tokens * self._has_room(row.conversation, hold.caps)
        return bool(row.held)

    async def claim(self, claims):
        return [self._grant(claim) for claim in claims]

    def _grant(self, claim):
        now, spent = trio.current_time(), 0
        for chatbot_id, _, at, _, spend in self.usage:
            if chatbot_id in (claim.chatbot, claim.trial) and at.date() >= claim.since:
                cache = spend.cached_tokens, spend.cache_write_tokens
                counts = spend.input_tokens - sum(cache), *cache, spend.output_tokens
                spent += sum(map(mul, counts, claim.prices)) / 1e6
        self.shares = {key: each for key, each in self.shares.items() if each.until > now}
        own = self.shares.get(claim.holder)
        if own and own.claim.serial > claim.serial:
            return Grant(spent)
        self.shares.pop(claim.holder, None)
        others = [each for each in self.shares.values() if each.claim.chatbot == claim.chatbot]
        taken = sum(each.amount for each in others if each.claim.in_money == claim.in_money)
        room, needed = claim.ceiling - spent - taken - claim.busy, 0
        for amount in claim.waiting:
            if spent >= claim.ceiling or (needed >= room and needed + amount > room + claim.slack):
                break
            needed += amount
        fair = max(room - needed, 0) / (4 * (len(others) + 1))
        share = claim.busy + needed + max(claim.kept if own else 0, min(claim.spare, fair))
        if share:
            self.shares[claim.holder] = Shared(claim, share, now + claim.seconds)
        return Grant(spent, share, fair)

    def _citations(self, row, change):
        new = {(c.turn_id, c.number): Cited(c.title, c.message_id) for c in change.citations}
        for each in change.recalls:
            if old := row.citations.get((each.from_turn_id, each.from_number)):
                new[each.turn_id, each.number] = Cited(old.title, old.message_id)
        if self.fenced and new.keys() & row.citations.keys():
            raise StorageError("duplicate key value violates unique constraint")
        citations = row.citations | new
        if back := change.taken_back:
            citations = {key: cited for key, cited in citations.items() if key[0] != back.turn_id}
        for link in change.relinks:
            for (turn_id, number), cited in citations.items():
                if turn_id == link.turn_id:
                    used = cited.used or number in link.used
                    citations[turn_id, number] = Cited(cited.title, link.message_id, used)
        return citations

    def tokens_used(self, by, since):
        return sum(
            each.spend.input_tokens + each.spend.output_tokens
            for each in self.usage
            if each[:2] == (by.chatbot_id, by.learner) and each.at >= since
        )

    def _use(self, by, change_id, spends):
        now = datetime.now(UTC)
        self.usage += [Used(by.chatbot_id, by.learner, now, change_id, each) for each in spends]

    async def add_bill(self, bill):
        if all(each.change_id != bill.change_id for each in self.usage):
            gone = bill.conversation_id not in self.rows
            spends = [replace(each, turn_id=None) if gone else each for each in bill.spends]
            self._use(bill, bill.change_id, spends)

    async def probe(self):
        pass

    @asynccontextmanager
    async def batch(self):
        batch = MemoryBatch(self)
        yield batch
        try:
            for change in batch.changes:
                self.write(change)
        except EpochConflict:  # PostgreSQL would have made the other writer wait, or timed this out
            raise StorageUnavailable("the transaction was ended") from None
        self.statements += batch.statements

    async def find_receipt(self, conversation_id, learner, key):
        row = self.rows.get(conversation_id)
        return row.receipts.get(key) if row and row.conversation.learner == learner else None

    async def beat(self, node, lease_seconds):
        self.leases[node] = trio.current_time() + lease_seconds
        return [
            Unfinished(each.id, each.chatbot_id, each.owner == node)
            for row in self.rows.values()
            if any(turn.state in _BUSY for turn in row.turns.values())
            and ((each := row.conversation).owner == node or not self._alive(each.owner))
        ]

    async def leave(self, node):
        self.leases.pop(node, None)
