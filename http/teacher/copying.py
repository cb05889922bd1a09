"""Making a course from another. A copy is a download and an import, without the file between."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

import msgspec
import trio
from msgspec import Struct
from msgspec.structs import replace

from tutorium.chatbots.catalog.layers import laid
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import ChatbotSettings, PauseSettings
from tutorium.chatbots.validation import Mistake, convert
from tutorium.core.class_codes import new_class_code
from tutorium.core.errors import Invalid
from tutorium.course.calendar.corrections import MAX_TEXT_CHARACTERS, Correction
from tutorium.course.calendar.reading import shifted_words
from tutorium.course.languages import language_code
from tutorium.course.search.dates import dates_in
from tutorium.course.settings import CourseError
from tutorium.course.shifting import later
from tutorium.course.sources.tree import Scratch
from tutorium.course.transfer import filling
from tutorium.course.transfer.parcel import Parcel
from tutorium.db.practice import QuestionTable
from tutorium.db.store import StoredQuestion
from tutorium.http.services import Services
from tutorium.http.teacher.material import editor_of, refusals
from tutorium.http.teacher.practice.collection import MAX_QUESTIONS, question_in
from tutorium.practice.questions import Unmarkable, checked

CLEANUP_SECONDS = 30
LINEAGE = 20  # how many terms back a copied link in an LMS still finds its tutor

# The settings that a course's file holds. Never list a key, a code or what names a model.
PORTABLE = (
    "name",
    "prompt",
    "instructions",
    "contact",
    "help",
    "help_by_path",
    "initial_message",
    "initial_suggestions",
    "suggestions",
    "grounding",
    "attachments",
    "hide_citations",
    "access",
    "allowed_origins",
    "limits",
    "transcripts",
    "ask_teacher",
    "retention_days",
    "pauses",
    "calendar",
)
# And those that a copy on the same server keeps too.
LOCAL = (
    "model",
    "fallback_model",
    "suggestion_model",
    "budget",
    "tool_categories",
    "compat",
    "turn_seconds",
    "sign_in",
    "notify",
    "locked",
)
_QUESTION_FIELDS = "record", "state", "page", "source", "passage", "identity", "digest"


class Made(Struct):
    chatbot: Chatbot
    notes: list[str]  # what is not as it was in the original


def _settings_of(services: Services, chatbot: Chatbot) -> ChatbotSettings:
    """With teachers' changes, but with no default filled in."""
    layers = services.catalog.layers(chatbot)
    if chatbot.mistake:
        raise Invalid(f"This tutor's settings must be mended first: {chatbot.mistake.problem}.")
    return laid(layers.key, layers.base, layers.values)


async def parcel_of(services: Services, chatbot: Chatbot, scratch: Scratch) -> Parcel:
    with refusals():
        parcel = await editor_of(services, chatbot).pack(scratch)
    manifest, settings = parcel.manifest, _settings_of(services, chatbot)
    manifest.settings = {name: msgspec.to_builtins(getattr(settings, name)) for name in PORTABLE}
    manifest.settings["name"] = chatbot.name
    stored = await QuestionTable(services.database.execute, chatbot.id).listed(MAX_QUESTIONS)
    # A question that was only filed under a page that stays behind has none of its words.
    kept = [each for each in stored if not (each.page in parcel.private and each.passage)]
    unplaced = {"page": None, "state": "draft"}
    manifest.questions = [
        {name: getattr(each, name) for name in _QUESTION_FIELDS}
        | (unplaced if each.page in parcel.private else {})
        for each in kept
    ]
    for fate, count in (
        ("written from those files were left out", len(stored) - len(kept)),
        ("on those files are drafts again", sum(each.page in parcel.private for each in kept)),
    ):
        if count:
            manifest.notes.append(f"Practice questions {fate} ({count:,}).")
    if settings.azure_search:
        manifest.notes.append("The Azure search index was left out.")
    return parcel


async def copy_course(
    services: Services, old: Chatbot, name: str, days: int, *, lms_key: str | None = None
) -> Made:
    """With `lms_key`, the copy has that key and lets in only those who come from its LMS."""
    settings = _settings_of(services, old)
    local = {each: getattr(settings, each) for each in LOCAL}
    local["copied_from"] = (old.key, *settings.copied_from)[:LINEAGE]
    if lms_key:
        local |= {"access": "signed_in", "sign_in": None}
    with closing(Scratch()) as scratch:
        parcel = await parcel_of(services, old, scratch)
        cache = old.course.id if old.course else None
        return await make_from(services, parcel, name, days, local, lms_key, cache)


async def make_from(
    services: Services,
    parcel: Parcel,
    name: str | None,
    days: int,
    local: dict[str, Any] | None = None,
    key: str | None = None,
    cache: str | None = None,
) -> Made:
    """Learners are kept out of the new course until it is published. On a failure it is removed."""
    manifest, administration = parcel.manifest, services.administration
    with refusals(), _damage():
        await trio.to_thread.run_sync(filling.check, parcel)
        course = filling.shifted_settings(manifest.course, days)
        language = language_code(course.language)
        settings = _shifted(parcel, days, language) | (local or {})
        questions = await trio.to_thread.run_sync(_questions, parcel)
    notes, old_name = [*manifest.notes], settings.pop("name")
    can_sign_in = key or settings.get("sign_in") or services.catalog.binder.host_signs_in
    if settings["access"] == "code" or (settings["access"] == "signed_in" and not can_sign_in):
        settings |= {"access": "code", "class_code": new_class_code()}
        notes.append("Learners need a new class code, which is under Share.")
    words = (settings[each] for each in ("instructions", "initial_message", "contact"))
    if days and any(each.sure for each in dates_in("\n".join(words), language)):
        notes.append(
            "The instructions, greeting or contact in Settings have a date. It is as it was."
        )
    chatbot = await administration.make_course(
        name or old_name or "", key=key, like=course, stage="preparing", **settings
    )
    try:
        await editor_of(services, chatbot).fill(parcel, days, cache)
        await QuestionTable(services.database.execute, chatbot.id).add(questions)
    except BaseException:
        with trio.move_on_after(CLEANUP_SECONDS, shield=True):
            await administration.remove_course(chatbot)
        raise
    return Made(chatbot, notes)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (Mistake, Unmarkable, ValueError, OverflowError, msgspec.ValidationError) as error:
        raise CourseError(f"the course has a wrong setting or question: {error}") from None


def _shifted(parcel: Parcel, days: int, language: str) -> dict[str, Any]:
    zone, given = parcel.manifest.course.zone(), parcel.manifest.settings
    # The new course gets a code of its own.
    portable = {name: given[name] for name in PORTABLE if name in given}
    old = convert(
        portable | {"class_code": "new" * (given.get("access") == "code")}, ChatbotSettings
    )

    def move(at: datetime) -> datetime:
        return datetime.fromtimestamp(later(at.timestamp(), days, zone), zone)

    def correct(each: Correction) -> Correction:
        if not (each.day and days):
            return each
        text = shifted_words(each.text, each.day, days, language)[:MAX_TEXT_CHARACTERS]
        return replace(each, day=each.day + timedelta(days), text=text)

    return {name: getattr(old, name) for name in PORTABLE} | {
        "pauses": tuple(PauseSettings(start=move(p.start), end=move(p.end)) for p in old.pauses),
        "calendar": tuple(map(correct, old.calendar)),
    }


def _questions(parcel: Parcel) -> list[StoredQuestion]:
    given = parcel.manifest.questions
    questions = [msgspec.convert(each | {"id": uuid4()}, StoredQuestion) for each in given]
    if len({each.identity for each in questions}) < len(questions) or len(given) > MAX_QUESTIONS:
        raise ValueError(f"it has a question twice, or more than {MAX_QUESTIONS:,}")
    for each in questions:
        checked(question_in(each))
        if each.state not in ("draft", "approved"):
            raise ValueError("a question is neither a draft nor approved")
    return questions
