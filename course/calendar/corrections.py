"""A teacher's corrections of the calendar. Pure."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from tutorium.course.material import CourseDate

MAX_TEXT_CHARACTERS = 300


class Correction(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """It names nothing of one course's own, so it can be copied to another term."""

    replaces: Annotated[str, Meta(max_length=64)] | None = None  # a date's id; None adds a date
    day: date | None = None  # None takes the date out
    time: Annotated[str, Meta(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")] | None = None
    text: Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)] = ""
    due: bool = False

    def __post_init__(self) -> None:
        if self.replaces is None and self.day is None:
            raise ValueError("a correction needs a `day`, or the id of the date that it `replaces`")
        if self.day and not self.text.strip():
            raise ValueError("a correction needs a `text` that says what is on that day")
        if self.day and not 1970 < self.day.year < 9999:
            raise ValueError("the year of a correction's `day` is out of range")


def corrected(dates: Sequence[CourseDate], corrections: Sequence[Correction]) -> list[CourseDate]:
    """By day. A correction lapses with the date that it replaces, so it tells nothing of a page
    that was hidden since, and does not outlive the page's own mending."""
    by_id = {each.id: each for each in dates}
    for number, correction in enumerate(corrections):
        old = by_id.pop(correction.replaces or "", None)
        if correction.day and (old or correction.replaces is None):
            new = old or CourseDate(f"added-{number}", correction.day, "", "session")
            by_id[new.id] = replace(
                new,
                day=correction.day,
                last=new.last and correction.day + (new.last - new.day),
                time=correction.time,
                text=" ".join(correction.text.split()),
                kind="due" if correction.due else "session",
                guessed=False,
                by_teacher=True,
            )
    return sorted(by_id.values(), key=lambda each: (each.day, each.time or ""))
