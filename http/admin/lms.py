"""The administrator's routes for LMSs that register themselves."""

import secrets
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from quart import Blueprint

from tutorium.core.errors import Invalid, NotFound
from tutorium.db.access import PlatformTable
from tutorium.http.admin.operator import Removal
from tutorium.http.lti.platforms import Platforms
from tutorium.http.lti.registration import INVITATION, INVITATION_SECONDS, Invitation
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.share import Address

_Name = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00]+$")]


class Lms(Struct):
    id: UUID
    settings: LtiSettings


class KnownCourse(Struct):
    issuer: str
    client_id: str
    id: str
    name: str
    chatbots: list[str]  # their keys


class LmsWishes(Struct, forbid_unknown_fields=True):
    make_tutors: bool = False


class LmsInvitation(Struct):
    address: str
    expires_in: int


class LmsChanges(Struct, forbid_unknown_fields=True):
    make_tutors: bool | UnsetType = UNSET
    origins: tuple[_Name, ...] | UnsetType = UNSET
    courses: dict[_Name, _Name | tuple[_Name, ...]] | UnsetType = UNSET


def lms_routes(services: Services) -> Blueprint:
    routes = Blueprint("lms", __name__, url_prefix="/teacher/api/lms")
    platforms = Platforms(services)
    table, catalog = PlatformTable(services.database), services.catalog

    @routes.get("")
    @operation("administrator")
    async def list_lms() -> list[Lms]:
        """The LMSs that have registered themselves."""
        await catalog.sync()
        return [Lms(id, settings) for id, settings in platforms.registered.items()]

    @routes.get("/courses")
    @operation("administrator")
    async def list_lms_courses() -> list[KnownCourse]:
        """The LMSs' courses from which the tutor has been opened, each with its chatbots."""
        await catalog.sync()
        known, found = [*platforms], []
        for course in await table.courses():
            if platform := next((each for each in known if each.has(course)), None):
                keys = [each.key for each in platforms.tutors_of(platform, course)]
                found.append(
                    KnownCourse(course.issuer, course.client_id, course.id, course.name, keys)
                )
        return found

    @routes.post("/invitations")
    @operation("administrator")
    async def invite_lms(
        body: Body[LmsWishes | None], query: QueryString[Address]
    ) -> LmsInvitation:
        """Make an address that registers one LMS, when it is pasted there."""
        wishes, address = await body.read() or LmsWishes(), query.read().public
        claims = msgspec.to_builtins(Invitation(address, wishes.make_tutors, secrets.token_hex(12)))
        token = services.access.tokens.sign(INVITATION, claims, INVITATION_SECONDS)
        return LmsInvitation(f"{address}/lti/register?invitation={token}", INVITATION_SECONDS)

    @routes.patch("/<uuid:lms>")
    @operation("administrator")
    async def change_lms(lms: UUID, body: Body[LmsChanges]) -> Lms:
        """Replace some of an LMS's settings."""
        changes = msgspec.to_builtins(await body.read())
        await catalog.sync()
        if lms not in catalog.platforms:
            raise NotFound("There is no such LMS.")
        try:
            settings = msgspec.convert(catalog.platforms[lms] | changes, LtiSettings)
        except msgspec.ValidationError as error:
            raise Invalid(f"{error}.") from None
        # A link to a chatbot that has since been removed may stay.
        before = platforms.registered[lms]
        keys = {chatbot.key for chatbot in services.chatbots}
        for course in changes.get("courses", ()):
            if unknown := {*settings.chatbots_of(course)} - keys - {*before.chatbots_of(course)}:
                raise Invalid.at({"courses": f"names no chatbot's key: {min(unknown)!r}"})
        await table.change(lms, msgspec.json.encode(changes))
        await catalog.sync()
        return Lms(lms, settings)

    @routes.delete("/<uuid:lms>")
    @operation("administrator")
    async def remove_lms(lms: UUID) -> Removal:
        """Take no more launches from an LMS. The courses that it made stay."""
        removed = await table.remove(lms)
        await catalog.sync()
        return Removal(removed)

    return routes
