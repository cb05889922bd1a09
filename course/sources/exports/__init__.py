"""Exports of learning management systems. Each reader turns an export's files into a `Plan`.

A reader names what may be opened. Whatever it does not know is skipped, so learners' data, grades
and quiz questions stay unread in kinds of activity that do not exist yet, too.
"""

from collections.abc import Iterable

from tutorium.course.document import Place


def zone_question(places: Iterable[Place]) -> str | None:
    """What to ask the teacher, if an export's times are stated in UTC for want of a time zone."""
    if not any(place.needs_zone for place in places):
        return None
    return (
        "which time zone is the course in? Its LMS export names none, so learners are told due"
        " dates in UTC until you set the course's time zone"
    )
