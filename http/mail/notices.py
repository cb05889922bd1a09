"""Telling staff of waiting questions, held pages and budgets. Mail has counts, and no one's words.

Every node looks, and takes an address's turn in the database before it sends. So an address gets
at most one mail in 24 hours, from one node. The turn is given back if the mail surely did not go.
"""

import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator
from urllib.parse import quote

import trio

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.spending.shares import ceiling
from tutorium.core.email_addresses import email_address
from tutorium.core.telemetry import Trouble, log_failure
from tutorium.course.report import counted
from tutorium.db.mailings import Mailings
from tutorium.db.site import SiteTable
from tutorium.db.teacher import Role
from tutorium.http.mail.smtp import MailFailure, send
from tutorium.http.services import Services

LOOK_SECONDS = 600
NEARLY_SPENT = 0.8

_WHY = (
    "You get this mail, at most once a day, because you are on the staff of these courses or are"
    " named in their settings. Their teachers or the administrator can take you off."
)


class Notices:
    def __init__(self, services: Services) -> None:
        self._services, self._mailings = services, Mailings(services.database)
        self._site = SiteTable(services.database, services.secret_key)

    async def run(self) -> None:
        """Until cancelled."""
        trouble = Trouble("mail to staff was not sent")
        while True:
            await trio.sleep(LOOK_SECONDS)
            with trouble.tolerate(Exception):
                await self.send_due()

    async def send_due(self) -> None:
        if (settings := (await self._site.read()).mail) is None:
            return
        for email, text in (await self._texts(settings.address)).items():
            if not await self._mailings.take_turn(email, hashlib.sha256(text.encode()).digest()):
                continue
            try:
                await send(settings, email, "Your courses in Tutorium need you", text)
            except MailFailure as error:
                log_failure("mail to staff was not sent", error)
                await self._mailings.note_failure(email, str(error), retry=not error.may_have_gone)
                if not error.is_about_recipient:
                    break

    async def _texts(self, address: str) -> dict[str, str]:
        """By address, for those who have something to be told."""
        chatbots = self._services.chatbots
        await self._services.catalog.ledger.refresh(chatbots)
        waiting, staff = await self._mailings.waiting(), await self._mailings.staff()
        parts = defaultdict(list)
        for chatbot in sorted(chatbots, key=lambda each: (each.name, each.key)):
            named: list[tuple[str, Role]] = [
                (str(email_address(each)), "teacher") for each in chatbot.settings.notify
            ]
            roles = defaultdict(set)
            for email, role in *named, *staff.get(chatbot.id, ()), *staff.get(None, ()):
                roles[email].add(role)
            news = (
                [each async for each in self._news(chatbot, waiting.get(chatbot.id, 0))]
                if roles
                else []
            )
            link = f"{address}/teacher?chatbot={quote(chatbot.key, safe='')}"
            for email, held in roles.items():
                if lines := [f"- {line}" for line, readers in news if held & readers]:
                    parts[email].append("\n".join([chatbot.name, *lines, link]))
        return {email: "\n\n".join([*each, _WHY]) for email, each in parts.items()}

    async def _news(self, chatbot: Chatbot, waiting: int) -> AsyncIterator[tuple[str, set[Role]]]:
        """Each line, with the roles that are told it."""
        catalog = self._services.catalog
        if waiting:
            yield (
                f"Waiting for an answer: {counted(waiting, 'question')}.",
                {"teacher", "assistant"},
            )
        if chatbot.settings.stage == "closed":  # nobody waits for its pages or its budget
            return
        editor = chatbot.course and catalog.library.editor(chatbot.course.id)
        if editor and (held := (await editor.listing()).counts.unconfirmed):
            yield f"Held until a teacher decides: {counted(held, 'page')}.", {"teacher"}
        if catalog.ledger.is_spent(chatbot):
            yield (
                "The budget is spent, so the tutor only quotes the course.",
                {"teacher", "administrator"},
            )
        elif (
            chatbot.budget
            and catalog.ledger.used(chatbot) >= NEARLY_SPENT * ceiling(chatbot.budget) > 0
        ):
            yield f"The budget is at least {NEARLY_SPENT:.0%} used.", {"teacher", "administrator"}
