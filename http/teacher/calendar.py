"""The course's calendar, as its teacher checks it. Corrections are the setting `calendar`."""

from datetime import date

from msgspec import Struct

from tutorium.chatbots.chatbot import Chatbot
from tutorium.course.calendar.corrections import Correction, corrected
from tutorium.course.editor import Editor
from tutorium.course.material import CourseDate, DateKind


class CalendarItem(Struct):
    id: str
    day: date
    last: date | None
    time: str | None
    text: str
    kind: DateKind
    path: str | None
    guessed: bool  # its year, or which number is its month
    shifted: bool  # its page has the day of an earlier term
    correction: int | None  # its place among the corrections
    was: date | None  # the day that the course gives, if it is corrected
    removed: bool
    unreleased: bool  # learners get it only once its page opens


class CourseCalendar(Struct):
    today: date
    items: list[CalendarItem]
    corrections: tuple[Correction, ...]
    lapsed: list[int]  # the places of those whose date the course no longer has
    revision: int  # of the settings
    reading: bool  # files are being read, and may bring more dates


async def calendar_of(chatbot: Chatbot, revision: int, editor: Editor | None) -> CourseCalendar:
    course, corrections = chatbot.course, chatbot.settings.calendar
    reading = bool(editor and (await editor.listing()).counts.reading)
    coming = {each.id: each for each in await editor.coming_dates()} if editor else {}
    read = coming | ({each.id: each for each in await course.calendar()} if course else {})
    places = {each.replaces or f"added-{at}": at for at, each in enumerate(corrections)}
    served = {each.id: each for each in corrected([*read.values()], corrections)}

    def item(each: CourseDate) -> CalendarItem:
        facts = each.id, each.day, each.last, each.time, each.text, each.kind, each.path
        was = read[each.id].day if each.by_teacher and each.id in read else None
        notes = each.guessed, each.is_shifted, places.get(each.id), was, each.id not in served
        return CalendarItem(*facts, *notes, each.id in coming)

    items = sorted(
        map(item, (read | served).values()), key=lambda each: (each.day, each.unreleased)
    )
    lapsed = [at for id, at in places.items() if id not in read and id not in served]
    today = course.settings.today() if course else date.today()
    return CourseCalendar(today, items, corrections, lapsed, revision, reading)
