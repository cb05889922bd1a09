"""Every LMS that this tutor knows, from the configuration file or by its own registration."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from uuid import UUID

import msgspec

from tutorium.chatbots.catalog.binding import LAUNCHED_PREFIX
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Forbidden
from tutorium.http.lti.launch import Launch
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.services import Services

_NAME_CHARACTERS = 100


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([*map(str, parts)]).encode()).hexdigest()[:20]


def _keys_start(platform: LtiSettings) -> str:
    """What begins the key of every chatbot that a launch from this platform has made."""
    return f"{LAUNCHED_PREFIX}{_digest(platform.issuer, platform.client_id)}-"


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

    def origins_framing(self, chatbot: Chatbot) -> list[str]:
        """Those of the platforms that have a course with this chatbot."""
        return [origin for each in self if _launches(each, chatbot) for origin in each.page_origins]

    async def tutors(self, launch: Launch) -> list[Chatbot]:
        """The launching course's chatbots. An instructor's first launch may make one."""
        services, platform, course = self._services, launch.platform, launch.course
        if named := platform.chatbots_of(course.id):
            return [services.chatbot(name) for name in named]
        # A course's id is unique only within its deployment.
        key = _keys_start(platform) + _digest(launch.deployment, course.id)
        await services.catalog.sync()  # it may just have been made, on another node
        if made := [chatbot for chatbot in services.chatbots if chatbot.key == key]:
            return made
        if not platform.make_tutors:
            raise Forbidden(
                "This course has no tutor yet. Its id, for `courses` in the tutor's LTI settings,"
                f" is {course.id!r}."
            )
        if launch.principal.role != "teacher":
            raise Forbidden("This course has no tutor until one of its teachers has opened it.")
        name = " ".join(course.name.split())[:_NAME_CHARACTERS]
        return [await services.administration.make_course(name, key=key, access="signed_in")]
