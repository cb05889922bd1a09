"""A teacher's word on a page or a folder, and which of those words bear on a file."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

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

    @property
    def put_back(self) -> tuple[str, ...]:
        return tuple(id for id, shown in self.parts.items() if shown)

    @property
    def taken_out(self) -> tuple[str, ...]:
        return tuple(id for id, shown in self.parts.items() if not shown)

    def holds_back(self, now: float) -> bool:
        return self.visibility == "hidden" or (self.release or 0) > now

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
