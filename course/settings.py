"""What a teacher or a host says about a course, and about how courses are searched."""

from datetime import date, datetime, time, tzinfo
from typing import Any, Literal, TypeAlias
from zoneinfo import ZoneInfo

import msgspec

Secret: TypeAlias = Literal["solutions", "notes"]
Help: TypeAlias = Literal["hints", "guided", "full"]  # the strictest first


class CourseError(Exception):
    """The course cannot be used as given. The text is one line that says why."""


class CourseSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    folder: str | None = None  # None: the pages come from a host
    name: str | None = None
    language: str = "en"
    learner_languages: tuple[str, ...] = ()  # others in which learners ask
    time_zone: str | None = None  # such as "Europe/Helsinki"; None is this machine's
    base_url: str | None = None
    url_suffix: str = ".html"  # what the published site has in place of ".md"
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # paths to bring in although they look hidden
    show: tuple[Secret, ...] = ()  # kinds of hidden block to bring in
    # Pattern to date, time or ISO text. msgspec has no union of those, so they become text here.
    release: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not self.id or not self.id.isprintable():
            raise ValueError("a course's id must be printable text")
        if self.base_url and not self.base_url.lower().startswith(("http://", "https://")):
            raise ValueError("base_url must begin with https:// or http://")
        try:
            self.zone()
        except (KeyError, ValueError, OSError):
            raise ValueError('`time_zone` must be a name such as "Europe/Helsinki"') from None
        release = {}
        for pattern, when in self.release.items():
            release[pattern] = when.isoformat() if isinstance(when, date) else when
            moment(when)
        msgspec.structs.force_setattr(self, "release", release)

    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    def today(self) -> date:
        return datetime.now(self.zone()).date()


class SearchSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None  # a hub name, a folder or "off"; None chooses by the language
    url: str | None = None  # an embeddings endpoint's base URL; `model` is then its model's name
    key: str | None = None

    def __post_init__(self) -> None:
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("the embeddings url must begin with https:// or http://")
        if self.url and not self.model:
            raise ValueError("an embeddings url needs the name of a model")

    def __repr__(self) -> str:
        return f"SearchSettings(model={self.model!r})"  # a URL may hold a key too

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return [("model", self.model)]


def moment(when: object, zone: tzinfo | None = None) -> float:
    """A release date as a POSIX time. One without an offset is in `zone`, or this machine's."""
    try:
        if isinstance(when, str):
            when = datetime.fromisoformat(when.strip())
        if isinstance(when, datetime):
            return when.replace(tzinfo=when.tzinfo or zone).timestamp()
        if isinstance(when, date):
            return datetime.combine(when, time(), zone).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{when!r} is not a date like 2031-01-15 or 2031-01-15T09:00+02:00")
