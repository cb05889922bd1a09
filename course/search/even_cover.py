"""A selection from all of something that is too long to give whole. Pure."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def even_cover(items: Sequence[T], cost: Callable[[T], int], room: int) -> list[T]:
    """As many as fit, evenly spaced from the first to the last."""
    costs = np.array([cost(each) for each in items])
    count = min(len(items), 2 * room * len(items) // max(int(costs.sum()), 1) + 1)
    for each in range(count, 0, -1):
        chosen = np.linspace(0, len(items) - 1, each).round().astype(int)
        if costs[chosen].sum() <= room:
            return [items[at] for at in chosen]
    return []
