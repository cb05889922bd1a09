"""The calendar's answer in words, for a learner and a model alike. Pure."""

import re
from collections.abc import Sequence
from datetime import date

from babel.dates import format_date

from tutorium.core.languages import phrase, translate
from tutorium.course.calendar.agenda import Agenda
from tutorium.course.material import CourseDate, PageInfo, Passage

CALENDAR = phrase("Course calendar")
SO_FAR = phrase("Up to {day}")
FROM = phrase("From {day}")
NOTHING = phrase("The calendar has nothing in this period.")
NOTHING_DUE = phrase("The calendar has nothing due in this period.")
MORE = phrase("The calendar has {count} more in this period.")
DUE = phrase("Due: {what}")
OPENS = phrase("Opens: {what}")
MOVED = phrase("Dates that the teacher has changed:")
BY_TEACHER = phrase("The teacher set this date, and it holds over any other.")


def escaped(text: str) -> str:
    """Markdown that shows this text as it is."""
    return re.sub(r"([\\`*_\[\]<>$])", r"\\\1", text)


def _day(day: date, language: str) -> str:
    return format_date(day, "full", locale="en_GB" if language == "en" else language)


def heading(agenda: Agenda, language: str) -> str | None:
    if (period := agenda.period) is None:
        return None
    if period.first == date.min:
        return translate(SO_FAR, language, day=_day(period.last, language))
    if period.last == date.max:
        return translate(FROM, language, day=_day(period.first, language))
    return " – ".join(_day(each, language) for each in sorted({period.first, period.last}))


def _line(each: CourseDate, language: str) -> str:
    when = " – ".join(_day(day, language) for day in (each.day, each.last) if day)
    what = escaped(each.text)
    if each.kind == "opens" or (
        each.kind == "due" and each.source and each.text == each.source.page.title
    ):
        what = translate(OPENS if each.kind == "opens" else DUE, language, what=what)
    note = f" *{translate(BY_TEACHER, language)}*" * each.overrules_page
    return f"- **{when}{f', {each.time}' if each.time else ''}**: {what}{note}"


def listing(agenda: Agenda, language: str, markers: Sequence[str] = ()) -> str:
    """`markers` has one, or an empty text, for each date."""
    lines = [_line(each, language) for each in agenda.dates]
    for at, marker in enumerate(markers):
        lines[at] = f"{lines[at]} {marker}".rstrip()
    if agenda.period and not lines:
        lines.append(translate(NOTHING_DUE if agenda.period.only_due else NOTHING, language))
    more = translate(MORE, language, count=agenda.left_out) if agenda.left_out else ""
    moved = "\n".join(_line(each, language) for each in agenda.moved)
    heading = translate(MOVED, language) if moved and lines else ""
    return "\n\n".join(filter(None, ["\n".join(lines), more, heading, moved]))


def as_passage(agenda: Agenda, language: str) -> Passage:
    """It is of no page, and can be cited as any other."""
    page = PageInfo("", "", translate(CALENDAR, language))
    return Passage(page, listing(agenda, language), heading(agenda, language))
