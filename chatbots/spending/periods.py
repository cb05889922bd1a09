"""The periods of allowances and budgets, by the database's clock.

That clock dates every token spent, so a node whose own clock is wrong still counts the right ones.
"""

from datetime import UTC, datetime, timedelta

import trio

from tutorium.chatbots.settings import Period


def period_around(moment: datetime, period: Period) -> tuple[datetime, datetime]:
    """The calendar day, week (from Monday), month or year in UTC."""
    day = moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    match period:
        case "day":
            return day, day + timedelta(days=1)
        case "week":
            monday = day - timedelta(days=day.weekday())
            return monday, monday + timedelta(days=7)
        case "month":
            first = day.replace(day=1)
            return first, (first + timedelta(days=31)).replace(day=1)
        case "year":
            first = day.replace(month=1, day=1)
            return first, first.replace(year=first.year + 1)


class Calendar:
    """Goes by this machine's clock only until it is first `set`."""

    def __init__(self) -> None:
        self._heard: tuple[datetime, float] | None = None

    def set(self, now: datetime) -> None:
        self._heard = now, trio.current_time()

    def now(self) -> datetime:
        if self._heard is None:
            return datetime.now(UTC)
        then, at = self._heard
        return then + timedelta(seconds=trio.current_time() - at)

    def period(self, period: Period) -> tuple[datetime, datetime]:
        return period_around(self.now(), period)
