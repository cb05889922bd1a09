"""When an item is open, if several ways lead to it."""

import math
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tutorium.course.document import Place


def most_open(places: Iterable[Place]) -> Place:
    """Open whenever one of `places` is. The one that opens first lends its other facts."""
    ordered = sorted(places, key=lambda each: (_barrier(each), each.release or 0))
    periods = sorted(
        period
        for each in ordered
        if _barrier(each) == _barrier(ordered[0])
        for period in _periods(each)
    )
    if not periods:
        return ordered[0]
    pauses, (release, closes) = [], periods[0]
    for start, end in periods:
        if start > closes:
            pauses.append((closes, start))
        closes = max(closes, end)
    return replace(
        ordered[0],
        release=release or None,
        closes=None if closes == math.inf else closes,
        pauses=tuple(pauses),
    )


def _barrier(place: Place) -> int:
    return 2 if place.hidden else 1 if place.doubt else 0


def _periods(place: Place) -> Iterator[tuple[float, float]]:
    for start in (0, *(end for _, end in place.pauses)):
        release, closes = place.window(start)
        if (release or 0) < (closes or math.inf):
            yield release or 0, closes or math.inf
