"""Who may use the teacher's API, for which chatbots, and in which role.

A token from `db/teacher.py` is a link's or a session's, and opens what its holder was invited to.
Otherwise the caller must be signed in to the chatbot itself, as a teacher or an assistant.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from quart import g

from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core.errors import Forbidden, NotFound, Unauthorized
from tutorium.core.records import Principal
from tutorium.db.teacher import SESSION_PREFIX, TOKEN_PREFIX, CourseRole, Holder, TeacherTable
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.operations import Operation
from tutorium.http.services import Services


@dataclass(frozen=True)
class Staff:
    """A caller who has passed a gate."""

    principal: Principal
    name: str  # as the audit record has it
    chatbots: list[Chatbot]  # those that the route is open to them for; its own, if it names one
    roles: Mapping[UUID, CourseRole]  # in each of those
    is_administrator: bool = False


class StaffGates:
    """The checks behind `operation("teacher")` and `operation("administrator")`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._table = TeacherTable(services.database)

    async def check(self, path: Mapping[str, Any], operation: Operation) -> dict[str, object]:
        holder, id_or_key = await self._holder(), path.get("bot")
        services, chatbot = self._services, None
        if operation.gate == "administrator" and not (holder and holder.is_administrator):
            await self._among(services.chatbots, holder, assistants=True)  # or it is 401
            raise Forbidden("Only the administrator can do this.")
        if holder and (id_or_key is None or stable_id(id_or_key) not in services.catalog):
            await services.catalog.sync()  # one may just have been made, on another node
        if id_or_key is not None and (chatbot := services.chatbot(id_or_key)).trial_of:
            raise NotFound("There is no such chatbot.")
        chatbots = [chatbot] if chatbot else services.chatbots
        caller = await self._among(chatbots, holder, assistants=operation.assistants)
        g.actor = caller.name, chatbot
        return {"caller": caller, "chatbot": chatbot}

    async def is_administrator(self) -> bool:
        holder = await self._holder()
        return holder is not None and holder.is_administrator

    async def _holder(self) -> Holder | None:
        if not (token := bearer_token()).startswith(TOKEN_PREFIX):
            return None
        if holder := await self._table.holder(token):
            return holder
        if token.startswith(SESSION_PREFIX):
            raise Unauthorized("Your sign-in has ended. Sign in again.")
        raise Unauthorized("This link is incomplete, or has been revoked, replaced or turned off.")

    async def _among(
        self, chatbots: list[Chatbot], holder: Holder | None, *, assistants: bool
    ) -> Staff:
        """The caller, with those of them that they teach. Only the administrator may teach none."""
        if holder and holder.is_administrator:
            everywhere: dict[UUID, CourseRole] = {each.id: "teacher" for each in chatbots}
            return Staff(Principal(holder.id, "teacher"), holder.name, chatbots, everywhere, True)
        known = []
        for chatbot in chatbots:
            if holder is None:
                with suppress(Unauthorized):
                    if principal := await self._services.access.identify(chatbot):
                        known.append((chatbot, principal))
            elif role := holder.roles.get(chatbot.id):
                known.append((chatbot, Principal(holder.id, role)))
        roles: dict[UUID, CourseRole] = {
            chatbot.id: principal.role
            for chatbot, principal in known
            if principal.role != "learner" and (assistants or principal.role == "teacher")
        }
        if theirs := [each for each in known if each[0].id in roles]:
            principal = theirs[0][1]
            name = holder.name if holder else name_in_record(principal)
            return Staff(principal, name, [chatbot for chatbot, _ in theirs], roles)
        if any(principal.role == "assistant" for _, principal in known):
            raise Forbidden("An assistant answers questions and reads activity. Ask a teacher.")
        if known or holder:
            raise Forbidden("Only this tutor's teachers can see this.")
        raise Unauthorized("Open the teacher's link, or sign in again as a teacher.")


def name_in_record(principal: Principal) -> str:
    name = principal.attributes.get("name")
    return f"{name} ({principal.id})" if name else principal.id
