"""What a turn learns from its course before it asks a model. It needs no database."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import get_args

from tutorium.actors.request import history, prompt
from tutorium.actors.request.composing import Ground
from tutorium.actors.withdrawn import outdated_results
from tutorium.chatbots import passages
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.tools.course import page_context
from tutorium.core.records import Message, Turn
from tutorium.course.calendar.agenda import Agenda, agenda_for
from tutorium.course.calendar.corrections import corrected
from tutorium.course.languages import language_code
from tutorium.course.material import Course, Findings, Inquiry, PageInfo, Passage
from tutorium.course.search.follow_ups import MAX_LOOK_BACK, wants_solution
from tutorium.course.search.numbered import asked_for
from tutorium.course.search.periods import MAX_CHARACTERS, asks_when, period_in
from tutorium.course.search.small_talk import small_talk
from tutorium.course.settings import Help
from tutorium.course.visibility.rules import Patterns

# With the prompt and the built-in tools, a first request then stays within 2,800 tokens.
PASSAGE_TOKENS = 2_000

_STRICTEST_FIRST: tuple[Help, ...] = get_args(Help)


async def survey(
    chatbot: Chatbot, turn: Turn, messages: Sequence[Message], model: BoundModel | None
) -> Ground:
    """`model` is the one to be asked, or None in quote mode."""
    course, settings = chatbot.course, chatbot.settings
    if course is None or not turn.options.uses_course:
        return Ground(settings.help)
    searches_first = "course_material" in settings.tool_categories and (
        model is None
        or settings.grounding == "first"
        or (settings.grounding == "auto" and not model.takes_tools)
    )
    page = await course.page(turn.options.page) if turn.options.page else None
    outline = await course.outline()
    help_varies = bool(settings.help_by_path) or any(each.help for each in outline)
    question, findings = history.question(messages, turn.id), None
    today, agenda = course.settings.today(), None
    level = turn.options.help or settings.help
    # A later round has the first one's passages, and its level of help.
    if question is not None and (model is None or not turn.rounds):
        earlier = history.exchanges(messages, turn.id, MAX_LOOK_BACK)
        inquiry = Inquiry(question, earlier, turn.options.page, PASSAGE_TOKENS, passages.cost)
        findings = await course.find(inquiry) if searches_first else None
        if "course_material" in settings.tool_categories:
            shown = _shown(findings or Findings(), quoting=model is None)
            agenda = await _agenda(course, settings, question, shown, today)
        if help_varies:
            subjects = [findings or await course.find(inquiry)]
            if task := _task_before(inquiry):
                subjects.append(await course.find(task))
            level = _help(settings, page.info if page else None, subjects)
    return Ground(
        level,
        searches_first,
        prompt.about_course(course.name, course.settings.language, outline),
        today,
        page_context(page.info) if page else None,
        findings,
        await course.solutions() if level == "hints" else (),
        () if searches_first else await outdated_results(course, messages, turn.id),
        help_varies,
        agenda,
    )


def _shown(findings: Findings, *, quoting: bool) -> Sequence[Passage]:
    if quoting:
        return [findings.nearest] if findings.nearest else findings.quotes
    return [hit.passage for hit in findings.hits]


async def _agenda(
    course: Course, settings: ChatbotSettings, question: str, shown: Sequence[Passage], today: date
) -> Agenda | None:
    """An ordinary question does not look at the calendar, unless that overrules some page."""
    language = language_code(course.settings.language)
    period = period_in(question, today, language)
    if not (
        period
        or settings.calendar
        or any(each.page.shift_days for each in shown)
        or asks_when(question)
        or (not shown and asked_for(question[:MAX_CHARACTERS]))
    ):
        return None
    dates = corrected(await course.calendar(), settings.calendar)
    return agenda_for(question[:MAX_CHARACTERS], period, dates, shown, language)


def _task_before(inquiry: Inquiry) -> Inquiry | None:
    """What a learner who presses for the solution last asked about."""
    if wants_solution(inquiry.message):
        for at, exchange in reversed(list(enumerate(inquiry.earlier))):
            if not (wants_solution(exchange.question) or small_talk(exchange.question)):
                return replace(inquiry, message=exchange.question, earlier=inquiry.earlier[:at])
    return None


def _help(
    settings: ChatbotSettings, reading: PageInfo | None, subjects: Sequence[Findings]
) -> Help:
    """The strictest of the page being read and the pages asked about, so that homework gets hints
    also from another page. A weak match may tighten the level, but not loosen it."""
    best = (hit for findings in subjects for hit in findings.hits[: None if findings.whole else 1])
    levels = [_help_at(settings, hit.passage.page) for hit in best]
    if reading:
        levels.append(_help_at(settings, reading))
    elif not subjects[0].covered:
        levels.append(settings.help)
    return min(levels, key=_STRICTEST_FIRST.index, default=settings.help)


def _help_at(settings: ChatbotSettings, page: PageInfo) -> Help:
    patterns = settings.help_by_path.items()
    fitting = (level for each, level in patterns if page.path in _compiled(each))
    return page.help or next(fitting, settings.help)


@lru_cache(maxsize=1_024)
def _compiled(pattern: str) -> Patterns:
    return Patterns([pattern])
