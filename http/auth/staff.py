"""Who may use the teacher's API, and for which chatbots.

There are three ways in: the administrator's link opens everything, an invited teacher's link opens
one chatbot, and so does being signed in to that chatbot as a teacher.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core.errors import Forbidden, NotFound, Unauthorized
from tutorium.core.records import Principal
from tutorium.db.teacher import TOKEN_PREFIX, Link, TeacherTable
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.services import Services

_ADMINISTRATOR = Principal("link:administrator", "teacher")


@dataclass(frozen=True)
class Staff:
    """A caller who has passed a gate."""

    principal: Principal
    chatbots: list[Chatbot]  # those that they teach; only the route's, if it names one

    @property
    def is_administrator(self) -> bool:
        return self.principal is _ADMINISTRATOR


class StaffGates:
    """The checks behind `operation("teacher")` and `operation("administrator")`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._table = TeacherTable(services.database)

    async def teacher(self, path: Mapping[str, Any]) -> dict[str, object]:
        return await self._admit(await self._link(), path.get("bot"))

    async def administrator(self, path: Mapping[str, Any]) -> dict[str, object]:
        link = await self._link()
        if not (await self._among(self._services.chatbots, link)).is_administrator:
            raise Forbidden("Only the administrator can do this.")
        return await self._admit(link, path.get("bot"))

    async def is_administrator(self) -> bool:
        link = await self._link()
        return link is not None and link.teacher is None

    async def _admit(self, link: Link | None, id_or_key: str | None) -> dict[str, object]:
        catalog = self._services.catalog
        if link and (id_or_key is None or stable_id(id_or_key) not in catalog):
            await catalog.sync()  # one may just have been made, on another node
        if id_or_key is None:
            return {"caller": await self._among(self._services.chatbots, link)}
        chatbot = self._services.chatbot(id_or_key)
        if chatbot.trial_of:
            raise NotFound("There is no such chatbot.")
        return {"caller": await self._among([chatbot], link), "chatbot": chatbot}

    async def _link(self) -> Link | None:
        if not (token := bearer_token()).startswith(TOKEN_PREFIX):
            return None
        if link := await self._table.link(token):
            return link
        raise Unauthorized("This link is incomplete, or has been revoked or replaced.")

    async def _among(self, chatbots: list[Chatbot], link: Link | None) -> Staff:
        """The caller, with those of them that they teach. Only the administrator may teach none."""
        if link and link.teacher is None:
            return Staff(_ADMINISTRATOR, chatbots)
        known = []
        for chatbot in chatbots:
            if link is None:
                with suppress(Unauthorized):
                    if principal := await self._services.access.identify(chatbot):
                        known.append((chatbot, principal))
            elif chatbot.id == link.chatbot:
                known.append((chatbot, Principal(f"link:{link.teacher}", "teacher")))
        if theirs := [each for each in known if each[1].role == "teacher"]:
            return Staff(theirs[0][1], [chatbot for chatbot, _ in theirs])
        if known or link:
            raise Forbidden("Only this tutor's teachers can see this.")
        raise Unauthorized("Open the teacher's link, or sign in again as a teacher.")
