"""A node that follows edits ends where a new node starts."""

import random

import pytest

from tutorium.course.indexing.watching import SHARE_OF_A_CORE, Pace
from tutorium.course.settings import CourseSettings

SETTINGS = CourseSettings(id="c")


async def state(course):
    hits = [await course.search(word, 99) for word in ("shared", "word1 word2", "zebra")]
    pages = [await course.page(info.id) for info in await course.outline()]
    return hits, pages, sorted(await course.solutions())


async def test_any_run_of_edits_leaves_what_a_new_node_would_load(node):
    chance = random.Random(0)

    async def put(library, number, **fields):
        sections = (
            f"## Part\nshared word{chance.randrange(9)}" for _ in range(chance.randrange(3))
        )
        text = "\n".join(["zebra", *sections, chance.choice(("", "::: solution\nsecret\n:::"))])
        await library.put_page("c", f"p{number}", **{"title": "Page", "text": text} | fields)

    async with node() as library:
        for number in range(45):
            await put(library, number)
        course = await library.open(SETTINGS)
        for _ in range(8):
            for _ in range(4):
                number = chance.randrange(47)
                odd = [{"hidden": True}, {"title": "Other"}, {"text": ""}, {"order": 1}, None]
                if (fields := chance.choice([{}] * 10 + odd)) is None:
                    await library.remove_page("c", f"p{number}")
                    await put(library, 100 + number)  # which leaves the count of pages as it was
                else:
                    await put(library, number, **fields)
                await course.outline()
            async with node() as other:
                assert await state(course) == await state(await other.open(SETTINGS))


def test_looking_at_many_folders_keeps_to_its_share_of_a_core():
    pace, costs = Pace(), dict(enumerate([0.2] + [0.001] * 499))
    for _ in range(2):
        pauses = {course: pace.pause(course, cost) for course, cost in costs.items()}
    busy = sum(costs[course] / pause for course, pause in pauses.items())
    assert SHARE_OF_A_CORE / 2 < busy < SHARE_OF_A_CORE
    for course in range(2, 500):
        pace.forget(course)
    assert pace.pause(1, 0.001) == pytest.approx(1, abs=0.1)
