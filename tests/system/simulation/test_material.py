"""Random uploads, damage, switches, dates and kills on two nodes, against a model of the course.

Each version of a page has a word of its own, and another in its solution. At every moment, no node
may serve a word that the teacher has not let out. Whenever all has been read, both serve just what
the model says. TUTORIUM_TEST_SEEDS sets how many seeds are tried.
"""

import json
import os
import random
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import pytest
import trio

from support.documents import zipped
from support.material import listed, quicken, served, upload
from tutorium.course import feeding
from tutorium.course.editor import Switching
from tutorium.course.entry import DRAFTS, is_within
from tutorium.course.indexing.indexer import Indexer
from tutorium.course.library import open_library
from tutorium.course.live import Snapshot
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.course.visibility.switches import NO_SWITCH, Switch

STEPS = 50
SEEDS = range(int(os.environ.get("TUTORIUM_TEST_SEEDS", "2")))
PATHS = ["a.ipynb", "b.ipynb", "pack.zip"]
HIDING = [{"visibility": "hidden"}, {"visibility": "scheduled", "release": "2090-01-01"}]
SHOWING = [{"visibility": "shown"}, {"visibility": "scheduled", "release": "2020-01-01"}]
OTHERS = [{"visibility": "auto"}, {"confirmed": True}, {"solutions": "shown"}, {"solutions": None}]


@dataclass(frozen=True)
class Version:
    number: int
    is_exam: bool

    def content(self):
        text = f"Exercise 1: word{self.number}\n\n::: solution\nkey{self.number}\n:::"
        text = "Time allowed: 1 hour.\n\n" * self.is_exam + text
        return json.dumps({"cells": [{"cell_type": "markdown", "source": text}], "metadata": {}})


class Model:
    def __init__(self):
        self.published, self.drafts = {}, {}  # by upload, its pages; a damaged draft has none
        self.switches = {}
        self.let_out = set()

    def pages(self):
        return {path: each for pages in self.published.values() for path, each in pages.items()}

    def words(self):
        words = set()
        for path, version in self.pages().items():
            switch, folder = self.switches.get(path, {}), self.switches.get(path.split("/")[0], {})
            seen = switch.get("seen", "auto")
            if seen == "auto":
                is_held = version.is_exam and not switch.get("confirmed")
                seen = "no" if is_held or folder.get("seen") == "no" else "yes"
            if seen == "yes":
                words.add(f"word{version.number}")
                words |= {f"key{version.number}"} if switch.get("solutions") else set()
        return words


class Node:
    async def run(self, database, task_status):
        self.ended = trio.Event()
        with trio.CancelScope() as self.life:
            async with open_library(database, SearchSettings(model="off"), report=str) as library:
                self.course = await library.open(CourseSettings(id="c"))
                self.editor = library.editor("c")
                task_status.started()
                while True:
                    await trio.sleep(0.02)
                    library.follow({"c": await self.course.store.version()})
        self.ended.set()

    async def words(self):
        return {*re.findall(r"(?:word|key)\d+", str(await served(self.course)))}


class Simulation:
    def __init__(self, seed, database, nursery):
        self.chance, self.numbers = random.Random(seed), count()
        self.database, self.nursery = database, nursery
        self.model, self.nodes = Model(), [Node(), Node()]

    async def run(self):
        for node in self.nodes:
            await self.nursery.start(node.run, self.database)
        self.nursery.start_soon(self.watch)
        steps = [self.put] * 5 + [self.switch] * 4 + [self.publish] * 2
        steps += [self.damage, self.damage, self.remove, self.discard, self.settle]
        for _ in range(STEPS):
            await self.chance.choice(steps)()
        await self.settle()

    async def watch(self):
        while True:
            for node in self.nodes:
                leaked = await node.words() - self.model.let_out
                assert not leaked, f"served though never let out: {leaked}"
            await trio.sleep(0.005)

    async def settle(self):
        await listed(self.nodes[0].editor)
        for node in self.nodes:
            await listed(node.editor)
            words, due = await node.words(), self.model.words()
            assert not words - due, f"served though hidden: {words - due}"
            assert not due - words, f"lost: {due - words}"
        self.model.let_out = self.model.words()

    async def do(self, act):
        """On some node, which may be killed meanwhile or just after. Then it is repeated."""
        self.model.let_out |= self.model.words()
        node, other = self.chance.sample(self.nodes, 2)
        if self.chance.random() < 0.25:
            with trio.move_on_after(self.chance.random() * 0.05):
                await act(node.editor)
                await trio.sleep_forever()
            node.life.cancel()
            await node.ended.wait()
            await self.nursery.start(node.run, self.database)
            node = other
        await act(node.editor)

    async def put(self):
        path, draft = self.chance.choice(PATHS), self.chance.random() < 0.5
        names = self.chance.sample(["x.ipynb", "y.ipynb", "z.ipynb"], 2)
        paths = [f"{path}/{name}" for name in names] if path.endswith(".zip") else [path]
        pages = {each: Version(next(self.numbers), self.chance.random() < 0.3) for each in paths}
        files = {each.rpartition("/")[2]: version.content() for each, version in pages.items()}
        content = zipped(files) if path.endswith(".zip") else files[path]
        self.model.drafts.pop(path, None)
        (self.model.drafts if draft else self.model.published)[path] = pages
        await self.do(lambda editor: upload(editor, path, content, draft=draft))

    async def damage(self):
        await self.settle()
        path, draft = self.chance.choice(PATHS), self.chance.random() < 0.5
        if path not in self.model.published:
            return
        content = self.chance.choice([b"PK half", zipped({"x.ipynb": "{"})])
        if path != "pack.zip" or content != b"PK half":  # that is refused at once
            self.model.drafts.pop(path, None)

        async def act(editor):
            with suppress(CourseError):
                await upload(editor, path, content, draft=draft)

        await self.do(act)
        await self.settle()

    async def publish(self):
        self.model.published |= self.model.drafts
        self.model.drafts = {}
        await self.do(lambda editor: editor.publish())

    async def discard(self):
        await self.settle()
        pages, drafts, self.model.drafts = self.model.pages(), self.model.drafts, {}
        for path in self.model.switches.keys() - pages.keys() - self.model.published.keys():
            if path.split("/")[0] in drafts:
                self.forget(path)
        await self.do(lambda editor: editor.remove(None, drafts_only=True))

    async def remove(self):
        path = self.chance.choice(PATHS)
        if self.model.published.pop(path, None) or path in self.model.drafts:
            self.model.drafts.pop(path, None)
            for each in [each for each in self.model.switches if is_within(each, path)]:
                self.forget(each)
            await self.do(lambda editor: editor.remove(path))
            await self.settle()

    def forget(self, path):
        is_hidden = self.model.switches[path].get("seen") == "no"
        self.model.switches[path] = {"seen": "no"} if is_hidden else {}

    async def switch(self):
        await self.settle()
        drafted = [path for pages in self.model.drafts.values() for path in pages]
        if not (paths := sorted({*self.model.pages(), *self.model.published, *drafted})):
            return
        path = self.chance.choice(paths)
        is_folder = path.endswith(".zip")
        asked = self.chance.choice(HIDING + OTHERS[:1] if is_folder else HIDING + SHOWING + OTHERS)
        seen = "no" if asked in HIDING else "yes" if asked in SHOWING else "auto"
        self.model.switches.setdefault(path, {}).update(
            {"seen": seen} if "visibility" in asked else asked
        )
        await self.do(lambda editor: editor.switch(path, Switching(**asked)))
        await self.settle()


async def simulate(seed, database, monkeypatch):
    quicken(monkeypatch)
    # The model has no likenesses; tests/course/visibility has those.
    monkeypatch.setattr("tutorium.course.visibility.decision.new_versions", lambda *_: ())
    async with trio.open_nursery() as nursery:
        await Simulation(seed, database, nursery).run()
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_leaks_and_nothing_is_lost(seed, database, monkeypatch):
    await simulate(seed, database, monkeypatch)


def serve_drafts(patch):
    entries = Snapshot.entries
    patch.setattr(
        Snapshot, "entries", lambda s, drafts=False: entries(s, drafts=DRAFTS in s.sources)
    )


def replace_before_reading(patch):
    entry = Indexer._entry
    patch.setattr(feeding, "emptied", lambda *_: {})
    patch.setattr(Indexer, "_entry", lambda self, file, _, *rest: entry(self, file, None, *rest))


def forget_hiding_with_the_file(patch):
    patch.setattr(Switch, "restrictions", lambda *_: NO_SWITCH)


@pytest.mark.parametrize(
    ("fault", "seed", "finding"),
    [
        (serve_drafts, 0, "served though"),
        (replace_before_reading, 0, "lost"),
        (forget_hiding_with_the_file, 0, "served though"),
    ],
)
async def test_the_simulation_finds_a_planted_fault(fault, seed, finding, database, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(ExceptionGroup) as raised:
        await simulate(seed, database, monkeypatch)
    assert raised.group_contains(AssertionError, match=finding)
