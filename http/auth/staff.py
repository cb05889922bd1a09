"""Who may use the teacher's API, and for which chatbots. Each method may raise `Refused`.

There are three ways in: the administrator's link opens everything, an invited teacher's link opens
one chatbot, and so does being signed in to that chatbot as a teacher.
"""

from contextlib import suppress

from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core.errors import Forbidden, NotFound, Unauthorized
from tutorium.core.records import Principal
from tutorium.db.teacher import TOKEN_PREFIX, Link, TeacherTable
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.services import Services

ADMINISTRATOR = Principal("link:administrator", "teacher")


class Teachers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._table = TeacherTable(services.database)

    async def taught(self, id_or_key: str) -> Chatbot:
        """The chatbot, if the caller teaches it."""
        return (await self.teaching(id_or_key))[0]

    async def teaching(self, id_or_key: str) -> tuple[Chatbot, Principal]:
        """The chatbot and the caller, who may be `ADMINISTRATOR`."""
        link, catalog = await self._link(), self._services.catalog
        if link and stable_id(id_or_key) not in catalog:
            await catalog.sync()  # it may just have been made, on another node
        chatbot = self._services.chatbot(id_or_key)
        if chatbot.trial_of:
            raise NotFound("There is no such chatbot.")
        [found] = await self._among([chatbot], link)
        return found

    async def all_taught(self) -> list[Chatbot]:
        if link := await self._link():
            await self._services.catalog.sync()
        return [chatbot for chatbot, _ in await self._among(self._services.chatbots, link)]

    async def is_administrator(self) -> bool:
        """Refuses whoever is not even a teacher."""
        link = await self._link()
        if link is None:
            await self._among(self._services.chatbots, None)
        return link is not None and link.teacher is None

    async def administrator(self) -> None:
        if not await self.is_administrator():
            raise Forbidden("Only the administrator can do this.")

    async def _link(self) -> Link | None:
        if not (token := bearer_token()).startswith(TOKEN_PREFIX):
            return None
        if link := await self._table.link(token):
            return link
        raise Unauthorized("This link is incomplete, or has been revoked or replaced.")

    async def _among(
        self, chatbots: list[Chatbot], link: Link | None
    ) -> list[tuple[Chatbot, Principal]]:
        """Those of them that the caller teaches. Only the administrator may teach none."""
        if link and link.teacher is None:
            return [(chatbot, ADMINISTRATOR) for chatbot in chatbots]
        known = []
        for chatbot in chatbots:
            if link is None:
                with suppress(Unauthorized):
                    if principal := await self._services.access.identify(chatbot):
                        known.append((chatbot, principal))
            elif chatbot.id == link.chatbot:
                known.append((chatbot, Principal(f"link:{link.teacher}", "teacher")))
        if theirs := [each for each in known if each[1].role == "teacher"]:
            return theirs
        if known or link:
            raise Forbidden("Only this tutor's teachers can see this.")
        raise Unauthorized("Open the teacher's link, or sign in again as a teacher.")
