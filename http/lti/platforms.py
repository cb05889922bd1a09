"""Every LMS that this tutor knows, from the configuration file or by its own registration."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from uuid import UUID

import msgspec

from tutorium.chatbots.catalog.binding import LAUNCHED_PREFIX
from tutorium.chatbots.chatbot import NOT_READY, Chatbot, stable_id
from tutorium.core.errors import Forbidden
from tutorium.core.languages import phrase
from tutorium.db.access import LmsCourse, PlatformTable
from tutorium.http.lti.launch import Launch
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.services import Services

MAX_MADE = 10


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([*map(str, parts)]).encode()).hexdigest()[:20]


def _keys_start(platform: LtiSettings) -> str:
    """What begins the key of every chatbot that a launch from this platform has made."""
    return f"{LAUNCHED_PREFIX}{_digest(platform.issuer, platform.client_id)}-"


def made_keys(platform: LtiSettings, course: LmsCourse) -> list[str]:
    """Those that launches may give a course's tutors. It gets several as a copy of one that had."""
    first = _keys_start(platform) + _digest(course.deployment, course.id)
    return [first, *(f"{first}-{number}" for number in range(2, MAX_MADE + 1))]


def _launches(platform: LtiSettings, chatbot: Chatbot) -> bool:
    named = {name for course in platform.courses for name in platform.chatbots_of(course)}
    made = chatbot.key.startswith(_keys_start(platform))
    return made or not named.isdisjoint((chatbot.key, str(chatbot.id)))


class Platforms:
    def __init__(self, services: Services) -> None:
        self._services = services

    @property
    def registered(self) -> Mapping[UUID, LtiSettings]:
        stored = self._services.catalog.platforms
        return {id: msgspec.convert(settings, LtiSettings) for id, settings in stored.items()}

    def __iter__(self) -> Iterator[LtiSettings]:
        yield from self._services.lti.values()
        yield from self.registered.values()

    def launching(self, chatbot: Chatbot) -> list[LtiSettings]:
        """The platforms that have a course with this chatbot."""
        return [each for each in self if _launches(each, chatbot)]

    def origins_framing(self, chatbot: Chatbot) -> list[str]:
        return [origin for each in self.launching(chatbot) for origin in each.page_origins]

    def tutors_of(self, platform: LtiSettings, course: LmsCourse) -> list[Chatbot]:
        """Those that are linked to a course and still exist, or else those made for it."""
        for names in (platform.chatbots_of(course.id), made_keys(platform, course)):
            found = (self._services.catalog.get(stable_id(name)) for name in names)
            if tutors := [each for each in found if each is not None]:
                return tutors
        return []

    async def taught_beside(self, chatbot: Chatbot, person: str) -> list[Chatbot]:
        """The other tutors that they have lately launched as a teacher, from this one's LMS."""
        table = PlatformTable(self._services.database)
        found = {
            tutor.id: tutor
            for platform in self.launching(chatbot)
            for course, _ in await table.taught_by(person, platform.issuer, str(platform.client_id))
            for tutor in self.tutors_of(platform, course)
        }
        return [each for each in found.values() if each.id != chatbot.id]

    async def offered(self, launch: Launch) -> list[Chatbot]:
        """The launching course's chatbots. Empty if this instructor is to start one."""
        services, platform, course = self._services, launch.platform, launch.course
        person, teaches = launch.principal.id, launch.principal.role == "teacher"
        table = PlatformTable(services.database)
        await table.note_course(course, launch.begins, person, teaches=teaches)
        await services.catalog.sync()  # one may just have been made, on another node
        if tutors := self.tutors_of(platform, course):
            return tutors
        if not platform.make_tutors:
            raise no_tutor(course)
        if not teaches:
            raise Forbidden(NOT_READY)
        return []


def no_tutor(course: LmsCourse, wanted: str = "") -> Forbidden:
    refusal = Forbidden(phrase("No tutor has been set up here yet."))
    if wanted:
        refusal.add_note(f"This course has no tutor named {wanted!r}.")
    refusal.add_note(f"The course's id, for the tutor's administrator, is {course.id!r}.")
    return refusal
