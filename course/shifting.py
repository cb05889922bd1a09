"""Moving a copied course's dates to its new term. Pure.

Files are never rewritten. An entry's `shifts` name the dates that its file had when it was copied,
each with the days by which it moves. So a later version's own dates stay as they are, and one that
it still has from last term goes on being moved.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as replace_file
from datetime import date, datetime, timedelta, tzinfo

from msgspec.structs import replace

from tutorium.course.document import STATED_DATE, Document, Place
from tutorium.course.entry import Entry, item_of
from tutorium.course.settings import moment
from tutorium.course.sources.survey import SourceFile
from tutorium.course.sources.tree import spoken

MAX_SHIFT_DAYS = 3660

_YEAR_SECONDS = 380 * 86_400


def later(at: float, days: int, zone: tzinfo | None) -> float:
    """The same time on the clock, so many days on."""
    try:
        return (datetime.fromtimestamp(at, zone) + timedelta(days)).timestamp() if days else at
    except (OverflowError, ValueError, OSError):  # an LMS may write "never" as the year 9999
        return at


def text_shift(entry: Entry) -> int:
    """By how many days the dates in a page's own words are out, until its file is edited."""
    return entry.shifts.get(entry.digest, 0)


def written_near(entry: Entry, now: float) -> float:
    """For a page that is being copied: the time by which dates that have no year get one. A file
    that came within the last year is taken to be of the term in which it came."""
    if text_shift(entry):
        return entry.written_near
    is_recent = not entry.shifts and 0 <= now - entry.since < _YEAR_SECONDS
    return entry.since if is_recent else now


def written_release(entry: Entry, document: Document, zone: tzinfo | None) -> float:
    """The release date in a page's front matter, or 0."""
    if not document.release:
        return 0
    return later(moment(document.release, zone), entry.shifts.get(document.release, 0), zone)


def written_due(entry: Entry, zone: tzinfo | None) -> float:
    """The deadline as its export has it, before any copy moved it."""
    moments = []
    for key, days in entry.shifts.items():
        with suppress(ValueError):  # the key is no moment
            if later(float(key), days, zone) == entry.place.due:
                moments.append(float(key))
    return min(moments, default=float(entry.place.due or 0))


def shifts_of(entry: Entry, document: Document | None) -> dict[str, int]:
    """Its shifts, with 0 for each date that has not been moved yet."""
    place = entry.place
    moments = place.release, place.closes, place.due, *(at for each in place.pauses for at in each)
    dates = [entry.digest, *(str(float(at)) for at in moments if at)]
    dates += (found[1] for found in STATED_DATE.finditer(place.preface))
    dates += [document.release] if document and document.release else []
    return dict.fromkeys(dates, 0) | entry.shifts


def shifted_place(place: Place, shifts: Mapping[str, int], zone: tzinfo | None) -> Place:
    def days_of(at: float | None) -> int:
        return shifts.get(str(float(at or 0)), 0)

    def move(at: float) -> float:
        return later(at, days_of(at), zone)

    def restate(found: re.Match[str]) -> str:
        """Without the zone's name, since summer time may begin or end in between."""
        days = days_of(place.due) if place.due else shifts.get(found[1], 0)
        day = date.fromisoformat(found[1])
        if not days or not 1970 < day.year < 9000:
            return found[0]
        return spoken(day + timedelta(days)) + (found[2] or "")

    return replace(
        place,
        preface=STATED_DATE.sub(restate, place.preface),
        due=place.due and move(place.due),
        release=place.release and move(place.release),
        closes=place.closes and move(place.closes),
        pauses=tuple((move(start), move(end)) for start, end in place.pauses),
    )


def shifted_files(
    files: Iterable[SourceFile], earlier: Sequence[Entry], zone: tzinfo | None
) -> list[SourceFile]:
    """With what their exports and sites say of them moved as for their `earlier` entries."""
    known = {key: each.shifts for each in earlier for key in (each.path, each.item)}
    return [
        replace_file(each, place=shifted_place(each.place, shifts, zone))
        if (shifts := known.get(item_of(each.path, each.place)) or known.get(each.path))
        else each
        for each in files
    ]
