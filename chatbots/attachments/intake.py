"""Takes in learners' files, and checks those that a message names. Methods may raise `Refused`."""

import logging
from collections.abc import Sequence
from functools import partial
from uuid import UUID, uuid4

from tutorium.chatbots.attachments import limits, reading
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.spending.budget import Ledger
from tutorium.core.errors import Invalid, Unavailable
from tutorium.core.languages import phrase
from tutorium.core.records import Attachment, Spend
from tutorium.core.telemetry import log
from tutorium.db.attachments import AttachmentTable, File
from tutorium.db.erasure import Holding
from tutorium.db.postgres.pool import Database
from tutorium.db.store import Bill
from tutorium.db.usage import UsageTable
from tutorium.responses.wire import Usage

TURNED_OFF = phrase("Your teacher has turned attachments off.")
ONLY_QUOTES = phrase("This tutor only quotes the course, so it cannot read files.")
NO_PICTURES = phrase("This tutor cannot see pictures. Type or paste the text instead.")
FEWER_PICTURES = phrase("This tutor cannot see so many pictures at once. Send them one at a time.")
TOO_MUCH_TEXT = phrase("This is too much text for this tutor. Attach only the part that matters.")
GONE = phrase("An attached file is no longer kept. Remove it, and attach it again.")

_FILES_SHARE = 3 / 4  # the most that a message's text files take of the model's window


class AttachmentIntake:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self.table = AttachmentTable(database)
        self._usage, self._ledger = UsageTable(database), ledger
        self.pictures, self._documents = reading.PictureReader(), reading.DocumentReader()

    def reader_of(self, chatbot: Chatbot) -> BoundModel:
        """The model that would read a file."""
        if not chatbot.settings.attachments:
            raise Invalid(TURNED_OFF)
        if chatbot.model is None or self._ledger.is_spent(chatbot):
            raise Invalid(ONLY_QUOTES)
        return chatbot.model

    async def read(self, chatbot: Chatbot, name: str, data: bytes) -> File:
        """The file as it would be stored, if the chatbot can use it."""
        model = self.reader_of(chatbot)
        if reading.is_picture(data):
            if not model.picture_limit.most_pictures:
                raise Invalid(NO_PICTURES)
            file = await self.pictures.read(name, data)
            await model.picture_limit.test(model.stream, partial(self._count_test, chatbot))
        elif reading.is_document(data):
            file = await self._documents.read(name, data)
        else:
            file = reading.read_text(name, data)
        self.check(chatbot, [file.attachment])
        return file

    async def _count_test(self, chatbot: Chatbot, usage: Usage) -> None:
        """Towards the budget, but towards no learner's allowance."""
        spend = Spend(None, usage.input_tokens, usage.output_tokens, usage.cached_tokens)
        await self._usage.end_errand(Bill(uuid4(), UUID(int=0), chatbot.id, "", [spend]))
        await self._ledger.refresh([chatbot], age=0)

    async def keep_unsent(self, holding: Holding, file: File) -> None:
        # Only this bounds what visitors can store: sending a file costs tokens.
        if await self.table.unsent_bytes(holding.chatbot_id) > limits.MAX_UNSENT_BYTES:
            log("too many unsent attachments", logging.WARNING, chatbot_id=holding.chatbot_id)
            raise Unavailable(reading.BUSY, retry_after=600)
        await self.table.add(holding, file)
        await self.table.trim_unsent(holding, limits.MAX_UNSENT)

    async def named(
        self, chatbot: Chatbot, learner: str, ids: Sequence[UUID]
    ) -> tuple[Attachment, ...]:
        """The learner's files with these ids, if one message may carry them."""
        if not (ids := list(dict.fromkeys(ids))):
            return ()
        found = await self.table.describe(Holding(chatbot.id, learner), ids)
        if len(found) < len(ids):
            raise Invalid(GONE)
        attachments = tuple(found[id] for id in ids)
        self.check(chatbot, attachments)
        return attachments

    def check(self, chatbot: Chatbot, attachments: Sequence[Attachment]) -> None:
        """Refuse, unless one message may carry them all."""
        model = self.reader_of(chatbot)
        if len(attachments) > limits.MAX_COUNT:
            raise Invalid(limits.TOO_MANY)
        if sum(each.is_picture for each in attachments) > (
            most := model.picture_limit.most_pictures
        ):
            raise Invalid(FEWER_PICTURES if most else NO_PICTURES)
        window = min(filter(None, [model.settings.max_input_tokens, model.settings.context_tokens]))
        if sum(each.tokens for each in attachments if not each.is_picture) > window * _FILES_SHARE:
            raise Invalid(TOO_MUCH_TEXT)
