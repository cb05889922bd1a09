"""What the readers of all exports do alike: they make pages, state dates and follow links."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from html import escape

from tutorium.course.document import LeftOut, Place
from tutorium.course.formats.decoding import decode
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports.markup import linked_paths, paragraphs
from tutorium.course.sources.exports.periods import most_open
from tutorium.course.sources.tree import Plan, Tree, extension, spoken

HIDDEN = "it is hidden in the LMS"
FOR_SOME = "the LMS shows it only to some learners"
UNKNOWN_RULE = "the LMS restricts it in a way that is not understood"


class ExportReader:
    def __init__(self, tree: Tree, settings: CourseSettings) -> None:
        self.tree = tree
        self.zone: tzinfo | None = settings.zone()
        self.plan = Plan()

    def make(self, path: str, body: str, place: Place) -> None:
        """Add a page of HTML that is no file of the export."""
        if body or place.preface:
            self.plan.made[path] = f'<!doctype html><meta charset="utf-8"><body>{body}</body>'
            self.plan.places[path] = place

    def restrict(self, path: str, place: Place) -> None:
        if path in self.plan.places:
            self.plan.places[path] = self.plan.places[path].within(place)

    def dated(self, dates: Mapping[str, float | None]) -> Place:
        """Heads a page with lines such as "Due: Friday 22 January 2027 (2027-01-22), 23:59 CET"."""
        lines = [
            f"{label}: {spoken(datetime.fromtimestamp(when, self.zone or UTC))}"
            for label, when in dates.items()
            if when
        ]
        return Place(
            preface="\n\n".join(lines),
            due=dates.get("Due") or dates.get("Closes"),
            needs_zone=bool(lines) and self.zone is None,
        )

    def calendar(self, events: Iterable[tuple[str, float | None, float | None, str]]) -> None:
        """One page for all events. Each is a title, a beginning, an end and its HTML."""
        body = "".join(
            f"<h2>{escape(title)}</h2>"
            + paragraphs(self.dated({"Begins": begins, "Ends": ends}).preface)
            + description
            for title, begins, ends, description in events
        )
        place = Place(title="Calendar", item="calendar", rank=(0, 2), needs_zone=self.zone is None)
        self.make("calendar.html", body, place)

    def open_by_link(self, paths: Collection[str]) -> None:
        """No list shows learners these files, so each is as open as the pages that link to it."""
        places = self.plan.places
        own = {path: places[path] for path in paths}
        unlinked = Place(hidden="nothing that learners see in the LMS links to it")
        ways = dict.fromkeys(own, unlinked)
        pending = [path for path in places if path not in own] if own else []
        while pending:
            page = pending.pop()
            way = places[page].restrictions.within(ways.get(page, Place()))
            for path in () if way.hidden else own.keys() & self._links(page):
                if (wider := most_open([ways[path], way])) != ways[path]:
                    ways[path] = wider
                    pending.append(path)
        for path, way in ways.items():
            self.restrict(path, way)

    def _links(self, path: str) -> set[str]:
        if extension(path) in ("html", "htm"):
            page = self.plan.made.get(path) or self.tree[path]
            with suppress(LeftOut):  # the page's own reading reports this
                html = page if isinstance(page, str) else decode(page.content())[0]
                return {*linked_paths(html, path)}
        return set()


def iso_time(written: str) -> float | None:
    """Canvas and Brightspace write UTC, and do not say so. Raises `LeftOut`."""
    if not written:
        return None
    try:
        when = datetime.fromisoformat(written.replace(" UTC", "Z"))
        if 1 < when.year < 9999:  # so that it can be stated in any zone
            return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except ValueError:
        pass
    raise LeftOut(f"its export has {written[:40]!r} for a date")
