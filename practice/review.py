"""When a question should come back, and which ones a run asks.

Nothing of the schedule is stored. It follows from a learner's marks, so it also follows a
corrected key.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from fsrs import Card, Rating, Scheduler

REMEMBERED = 12  # of a learner's answers to a question, the newest, which set its schedule

# The one step is what brings a missed question back at once. A right answer waits for days.
_SCHEDULER = Scheduler(
    learning_steps=[timedelta(0)],
    relearning_steps=[timedelta(0)],
    maximum_interval=365,
    enable_fuzzing=False,
)


class Review(NamedTuple):
    known: bool  # the newest answer was right
    due: datetime


def review_of(marks: Sequence[tuple[float, bool]]) -> Review:
    """Each mark is a POSIX time, and whether the answer was right. The oldest comes first."""
    card = Card(card_id=0)
    for time, is_right in marks:
        rating = Rating.Good if is_right else Rating.Again
        card, _ = _SCHEDULER.review_card(card, rating, datetime.fromtimestamp(time, UTC))
    return Review(marks[-1][1], card.due)


def choose(
    questions: Iterable[UUID], reviews: Mapping[UUID, Review], count: int, now: datetime
) -> list[UUID]:
    """Those that are due, the missed ones first; then new ones; then those that are due soonest."""

    def urgency(id: UUID) -> tuple[int, float]:
        if (review := reviews.get(id)) is None:
            return 2, random.random()
        return (0 if not review.known else 1 if review.due <= now else 3), review.due.timestamp()

    return sorted(questions, key=urgency)[:count]
