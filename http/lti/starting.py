"""An instructor's first launch from an LMS course: starting empty, or from one of their courses."""

from dataclasses import dataclass

import trio

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid
from tutorium.db.access import LmsCourse, PlatformTable
from tutorium.db.audit import AuditTable
from tutorium.http.auth.staff import name_in_record
from tutorium.http.lti.launch import Launch
from tutorium.http.lti.platforms import Platforms, made_keys
from tutorium.http.services import Services
from tutorium.http.teacher.copying import CLEANUP_SECONDS, Made, copy_course


@dataclass(frozen=True)
class Offer:
    """Another course in the same LMS, from which this instructor has opened a tutor."""

    course: LmsCourse
    tutors: list[Chatbot]
    days: int | None  # from its start to the launching course's, if the LMS has told both
    is_original: bool  # the launching course is a copy of it


async def offers_for(services: Services, launch: Launch) -> list[Offer]:
    """The original first. An instructor can forge what the launch says of its history, so that
    only chooses among their own."""
    table, platforms, offers = PlatformTable(services.database), Platforms(services), []
    here = launch.course
    for course, begins in await table.taught_by(launch.principal.id, here.issuer, here.client_id):
        if course.deployment != here.deployment:
            continue
        if tutors := [each for each in platforms.tutors_of(launch.platform, course) if each.course]:
            days = round((launch.begins - begins) / 86_400) if begins and launch.begins else None
            is_named = launch.wanted and any(each.answers_to(launch.wanted) for each in tutors)
            offers.append(
                Offer(course, tutors, days, bool(is_named) or course.id in launch.history)
            )
    nearest = {id: at for at, id in enumerate(launch.history)}
    return sorted(offers, key=lambda o: (not o.is_original, nearest.get(o.course.id, len(nearest))))


async def start(services: Services, launch: Launch, offer: Offer | None, days: int) -> list[str]:
    """Make the launching course's tutors, all or none. Returns notes on what was left out."""
    keys, name = made_keys(launch.platform, launch.course), launch.course.name
    administration = services.administration

    async def record(chatbot: Chatbot, action: str, subject: str) -> None:
        entry = name_in_record(launch.principal), action, subject
        await AuditTable(services.database).add(*entry, chatbot_id=chatbot.id, course=chatbot.name)

    if offer is None:
        empty = await administration.make_course(
            name, key=keys[0], access="signed_in", stage="preparing"
        )
        await record(empty, "make_course", "by a launch from the LMS")
        return []
    if len(offer.tutors) > len(keys):
        raise Invalid(f"A course with more than {len(keys)} tutors cannot be copied from here.")
    made: list[Made] = []
    try:
        for key, old in zip(keys, offer.tutors, strict=False):
            made.append(
                await copy_course(services, old, old.name if made else name, days, lms_key=key)
            )
    except BaseException:
        with trio.move_on_after(CLEANUP_SECONDS, shield=True):
            for each in made:
                await administration.remove_course(each.chatbot)
        raise
    for each, old in zip(made, offer.tutors, strict=True):
        await record(old, "copy_chatbot", f"to {each.chatbot.key}, shift_days = {days}")
        await record(each.chatbot, "make_course", f"as a copy of {old.key}")
    return [note for each in made for note in each.notes]
