"""Carries teachers' answers from the table that they are stored in to their conversations' actors.

An answer is marked as delivered only after an actor has stored it, so a crash at any point leaves
it to be delivered again, by any node. The actor knows a repeat by its receipt.
"""

import re
from collections.abc import Collection
from typing import Protocol
from uuid import UUID

import trio

from tutorium.actors.commands import Deliver
from tutorium.actors.registry import Registry
from tutorium.core.languages import phrase, translate
from tutorium.core.records import TeacherAnswer
from tutorium.core.telemetry import Trouble
from tutorium.db.referrals import Referral

ANSWERS_AT_ONCE = 50
QUOTED_CHARACTERS = 200

_MARKUP = re.compile(r"[\\`*_<>#$~|&]")


class Outbox(Protocol):
    async def undelivered(self, chatbot_ids: Collection[UUID], most: int) -> list[Referral]: ...

    async def mark_delivered(self, referral: Referral) -> None: ...


def excerpt(question: str) -> str:
    """Its start, on one line."""
    line = " ".join(question.split())
    return line if len(line) <= QUOTED_CHARACTERS else f"{line[:QUOTED_CHARACTERS].rstrip()}…"


def as_message(referral: Referral) -> TeacherAnswer:
    """It says whose it is and what it answers, since it may come long after the question, and to
    a client that takes it for the tutor's."""
    assert referral.answer is not None and referral.answer_id is not None
    first, again = phrase("Your teacher answered"), phrase("Your teacher corrected their answer")
    heading = translate(again if referral.corrects else first, referral.language)
    # `\[` would open a formula, and `【` a citation.
    quoted = _MARKUP.sub(r"\\\g<0>", excerpt(referral.question))
    quoted = quoted.replace("[", "&#91;").replace("【", "&#12304;")
    return TeacherAnswer(referral.answer_id, f"**{heading}**\n\n> “{quoted}”\n\n{referral.answer}")


class Courier:
    def __init__(self, registry: Registry, outbox: Outbox) -> None:
        self._registry, self._outbox = registry, outbox
        self._woken = trio.Event()
        self._trouble = Trouble("a teacher's answer was not delivered yet")

    def wake(self) -> None:
        """There are answers to deliver. The catalog says so each second, until there are none."""
        self._woken.set()

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            await self._woken.wait()
            self._woken = trio.Event()
            with self._trouble.tolerate(Exception):
                await self._deliver_all()

    async def _deliver_all(self) -> None:
        answered = await self._outbox.undelivered(self._registry.node.chatbots, ANSWERS_AT_ONCE)
        failures: list[Exception] = []

        async def deliver(referrals: list[Referral]) -> None:
            try:
                for each in referrals:
                    command = Deliver(as_message(each))
                    await self._registry.deliver(each.chatbot_id, each.conversation_id, command)
                    await self._outbox.mark_delivered(each)
            except Exception as error:  # which must not hold up the other conversations
                failures.append(error)

        async with trio.open_nursery() as nursery:
            for id in dict.fromkeys(each.conversation_id for each in answered):
                nursery.start_soon(deliver, [r for r in answered if r.conversation_id == id])
        if failures:
            raise failures[0]
