"""A teacher's word on a page or a folder, and which of those words bear on a file."""

from collections.abc import Collection, Mapping
from typing import Literal, TypeAlias
from uuid import UUID

import msgspec
from msgspec.structs import replace

from tutorium.course.document import LmsPosition
from tutorium.course.entry import Entry, folders_of
from tutorium.course.settings import Help

Visibility: TypeAlias = Literal["auto", "hidden", "shown", "scheduled"]
Solutions: TypeAlias = Literal["hidden", "check", "shown"]


class Switch(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    path: str = ""  # where it was set
    time: float = 0  # when it last changed what learners get
    visibility: Visibility = "auto"
    release: float | None = None  # when what is scheduled appears
    confirmed: bool = False  # learners may have it, though it would be held
    title: str | None = None
    help: Help | None = None
    solutions: Solutions | None = None
    solutions_release: float | None = None
    parts: dict[str, bool] = {}  # by id, whether learners get it
    lost: tuple[str, ...] = ()  # parts that were taken out, and that the teacher knows are gone
    sketch: frozenset[int] = frozenset()  # of its page, by which a renamed version is known
    # What a teacher said while looking at a new version must not lay the old one bare. So it is
    # `coming`, and takes this switch's place when the uploads that it `awaits` are published.
    coming: "Switch | None" = None
    awaits: tuple[UUID, ...] = ()

    @property
    def put_back(self) -> tuple[str, ...]:
        return tuple(id for id, shown in self.parts.items() if shown)

    @property
    def taken_out(self) -> tuple[str, ...]:
        return tuple(id for id, shown in self.parts.items() if not shown)

    def given(self, blobs: Collection[UUID]) -> "Switch":
        """The switch that is in force where these uploads are."""
        return self.coming if self.coming and all(each in blobs for each in self.awaits) else self

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()

    def holds_back(self, now: float) -> bool:
        return self.visibility == "hidden" or (self.release or 0) > now

    def tightened(self, other: "Switch", is_open: bool) -> "Switch":
        """With all that the `other` keeps from learners, and nothing that it gives them. A date
        shows a file against all rules, so it passes only to what `is_open` already."""
        own = replace(self, path=other.path, sketch=other.sketch)
        postpones = is_open and own.visibility != "hidden" and other.visibility == "scheduled"
        if other.visibility == "hidden" or (
            postpones and (other.release or 0) > (own.release or 0)
        ):
            own = replace(own, visibility=other.visibility, release=other.release, time=other.time)
        if other.solutions == "hidden" and other.solutions_release is None:
            own = replace(own, solutions="hidden", solutions_release=None)
        return replace(
            own,
            confirmed=own.confirmed and other.confirmed,
            parts=own.parts | dict.fromkeys(other.taken_out, False),
            lost=(*own.lost, *(id for id in other.taken_out if id not in own.taken_out)),
        )

    def restrictions(self, now: float) -> "Switch":
        """What may pass to a file that is perhaps another: all that hides, nothing that shows."""
        held = self if self.holds_back(now) else replace(self, visibility="auto", release=None)
        return replace(
            held,
            confirmed=False,
            title=None,
            help=None if self.help == "full" else self.help,
            solutions=None if self.solutions == "shown" else self.solutions,
            solutions_release=None,
            parts=dict.fromkeys(self.taken_out, False),
            coming=None,
            awaits=(),
        )


NO_SWITCH = Switch()


class Switches:
    def __init__(self, by_item: Mapping[str, Switch], now: float) -> None:
        self.by_item, self._now = by_item, now
        self._by_path = {each.path: each for each in by_item.values()}

    def own(self, entry: Entry) -> Switch:
        if switch := self.by_item.get(entry.item) or self.by_item.get(entry.path):
            return switch
        whole = [f"{entry.place.root}{entry.place.part_of}"] if entry.place.part_of else []
        for path in (entry.path, *entry.moved_from, *whole):
            if switch := self._by_path.get(path):
                return switch.restrictions(self._now)
        return NO_SWITCH

    def around(self, path: str, listed: LmsPosition | None = None) -> list[Switch]:
        """Those of its folders, the nearest first."""
        folders = folders_of(path, listed) if self.by_item else ()
        return [self.by_item[each] for each in folders if each in self.by_item]
