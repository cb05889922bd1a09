"""What the routes work with."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

import trio

from tutorium.actors.registry import Registry
from tutorium.actors.suggestions import Suggester
from tutorium.actors.teacher_answers import Courier
from tutorium.chatbots.attachments.intake import AttachmentIntake
from tutorium.chatbots.catalog.administration import Administration
from tutorium.chatbots.catalog.catalog import Catalog
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core.errors import NotFound, check_owner
from tutorium.core.records import Principal
from tutorium.db.display import Display
from tutorium.db.hosted_chatbots import HostedTable
from tutorium.db.postgres.pool import Database
from tutorium.db.secret_key import SecretKey
from tutorium.db.usage import UsageTable
from tutorium.http.auth.access import Access
from tutorium.http.lti.settings import LtiSettings


@dataclass(frozen=True)
class Services:
    catalog: Catalog
    database: Database
    secret_key: SecretKey
    display: Display
    usage: UsageTable
    registry: Registry
    suggester: Suggester
    intake: AttachmentIntake
    courier: Courier
    access: Access
    background: trio.Nursery  # for work that outlives its request, and must not raise
    prefix: str
    lti: Mapping[str, LtiSettings]

    @property
    def administration(self) -> Administration:
        return Administration(self.catalog, HostedTable(self.database, self.secret_key))

    @property
    def chatbots(self) -> list[Chatbot]:
        return list(self.catalog.values())

    def chatbot(self, id_or_key: str) -> Chatbot:
        chatbot = self.catalog.get(stable_id(id_or_key))
        if chatbot is None:
            raise NotFound("There is no such chatbot.")
        return chatbot

    async def owned(self, id_or_key: str, conversation_id: UUID) -> tuple[Chatbot, Principal]:
        """The chatbot and the caller, if the conversation is theirs."""
        chatbot = self.chatbot(id_or_key)
        principal = await self.access.require(chatbot)
        conversation = await self.display.conversation(conversation_id)
        if conversation is None:
            raise NotFound("There is no such conversation.")
        check_owner(conversation, chatbot.id, principal)
        return chatbot, principal

    async def admit(self, chatbot: Chatbot, principal: Principal) -> None:
        """Refuse, or count, a learner's request that would call the model."""
        chatbot.check_open()
        await self.access.admit(chatbot, principal)
