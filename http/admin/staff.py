"""Inviting a chatbot's staff and further administrators, and shutting them out."""

from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.email_addresses import email_address
from tutorium.core.errors import Invalid
from tutorium.db.site import SiteTable
from tutorium.db.teacher import MAX_TEACHERS, CourseRole, Role, Teacher, TeacherTable
from tutorium.http import audit
from tutorium.http.admin.operator import Removal
from tutorium.http.auth.staff import Staff
from tutorium.http.lti.platforms import Platforms
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.share import Address

_Short = Annotated[str, Meta(max_length=200)]


class StaffMember(Struct):
    administrator: bool
    name: str
    # The names of their other tutors in an LMS. Only it knows whether they still teach those, so
    # each opens by a launch from its own course.
    in_lms: list[str]


class Invitee(Struct, forbid_unknown_fields=True):
    name: _Short = ""
    email: _Short = ""
    group: _Short = ""


class CourseInvitee(Invitee):
    role: CourseRole = "teacher"


class Invitation(Struct):
    id: UUID
    link: str | None  # None for those who sign in with the school's provider


def staff_routes(services: Services) -> Blueprint:
    routes = Blueprint("staff", __name__, url_prefix="/teacher/api")
    table, site = TeacherTable(services.database), SiteTable(services.database, services.secret_key)

    async def invite(
        chatbot_id: UUID | None, role: Role, given: Invitee, address: str = ""
    ) -> Invitation:
        name, group = given.name.strip(), given.group.strip() or None
        email = email_address(given.email) if given.email.strip() else None
        if given.email.strip() and not email:
            raise Invalid.at({"email": "must be one address, such as ada@example.edu"})
        if email and group:
            raise Invalid.at({"group": "cannot be given together with an address"})
        settings = await site.read()
        by_link = not (group or (email and settings.provider) or role == "administrator")
        if not (email or group or (by_link and settings.links)):
            raise Invalid.at({"email": "is needed, or else a group"})
        if not (by_link or settings.provider):
            raise Invalid("Set up the school's sign-in first.")
        invited = await table.invite(
            chatbot_id, name, role, email=email, group=group, by_link=by_link
        )
        if invited is None:
            raise Invalid(f"There can be at most {MAX_TEACHERS} invitations here.")
        id, token = invited
        audit.note(_described(id, name, email, group))
        return Invitation(id, token and f"{address}/teacher#token={token}")

    async def revoke(chatbot_id: UUID | None, id: UUID) -> Removal:
        if gone := await table.revoke(chatbot_id, id):
            audit.note(_described(id, gone.name, gone.email, gone.group))
        return Removal(gone is not None)

    @routes.get("/me")
    @operation("teacher", assistants=True)
    async def get_standing(caller: Staff) -> StaffMember:
        """Who the caller is, and whether they are an administrator."""
        others, person = [], caller.principal.id
        if person.startswith("lti:"):
            others = await Platforms(services).taught_beside(caller.chatbots[0], person)
        return StaffMember(caller.is_administrator, caller.name, [each.name for each in others])

    @routes.get("/chatbots/<bot>/teachers")
    @operation("administrator")
    async def list_teachers(chatbot: Chatbot) -> list[Teacher]:
        """Those who have been invited to teach a chatbot, or to assist."""
        return await table.teachers(chatbot.id)

    @routes.post("/chatbots/<bot>/teachers")
    @operation("administrator")
    async def invite_teacher(
        chatbot: Chatbot, body: Body[CourseInvitee | None], query: QueryString[Address]
    ) -> Invitation:
        """Let a person or a group in to this chatbot only. A link is shown this once."""
        given = await body.read() or CourseInvitee()
        return await invite(chatbot.id, given.role, given, query.read().public)

    @routes.delete("/chatbots/<bot>/teachers/<uuid:teacher>")
    @operation("administrator")
    async def revoke_teacher(chatbot: Chatbot, teacher: UUID) -> Removal:
        """End an invitation, at once."""
        return await revoke(chatbot.id, teacher)

    @routes.get("/administrators")
    @operation("administrator")
    async def list_administrators() -> list[Teacher]:
        """Those who are administrators when they sign in with the school's provider."""
        return await table.teachers(None)

    @routes.post("/administrators")
    @operation("administrator")
    async def invite_administrator(body: Body[Invitee]) -> Invitation:
        """Make administrators of an address or a group."""
        return await invite(None, "administrator", await body.read())

    @routes.delete("/administrators/<uuid:teacher>")
    @operation("administrator")
    async def revoke_administrator(teacher: UUID) -> Removal:
        """End an administrator's invitation, at once."""
        return await revoke(None, teacher)

    return routes


def _described(id: UUID, name: str, email: str | None, group: str | None) -> str:
    way = email or (f"group {group}" if group else f"link {id.hex[:8]}")
    return f"{name} ({way})" if name else way
