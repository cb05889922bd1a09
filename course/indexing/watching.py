"""How often each course's folder is looked at, so that looking takes a small part of one core."""

import math

SHARE_OF_A_CORE = 0.02
_WAKING_SECONDS = 0.0008  # of timers and thread switches around each look, even at nothing


class Pace:
    """Shared by a node's courses.

    A course pauses in proportion to the root of what its look costs. That keeps to the total while
    a large folder slows the small ones little, and they slow it little.
    """

    def __init__(self) -> None:
        self._roots: dict[object, float] = {}
        self._sum = 0.0

    def pause(self, course: object, seconds: float) -> float:
        """After a look that took this much work."""
        root = math.sqrt(seconds + _WAKING_SECONDS)
        self._sum += root - self._roots.get(course, 0)
        self._roots[course] = root
        return root * self._sum / SHARE_OF_A_CORE

    def forget(self, course: object) -> None:
        self._sum -= self._roots.pop(course, 0)
