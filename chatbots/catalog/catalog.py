"""The chatbots that a node serves.

Three sources are laid, in this order, into frozen `Chatbot` values: the configuration file, what is
put while Tutorium runs (hosted.py), and teachers' changes (layers.py).

- PostgreSQL holds all but the file. Every write to it raises one version number, which `sync`
  compares with its own. What a node serves changes only there.
- One timer calls `sync`. When nothing has changed that is one statement, which reads and does not
  write, however many chatbots there are. Retention, teachers' answers and the database's time
  ride on it.
- What is stored is checked again by each node as it loads it: another node may have other models
  or tools. What fails is reported, once.
"""

import json
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

import msgspec
import trio

from tutorium.chatbots.catalog import editing
from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.catalog.layers import Layers, Origin, compose, trouble_of
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.chatbots.models.remembering import PlainModels
from tutorium.chatbots.models.stored import StoredModels
from tutorium.chatbots.retention import TRIAL_RETENTION_DAYS, Privacy, Purger
from tutorium.chatbots.settings import COURSE_SETTINGS, ChatbotSettings
from tutorium.chatbots.spending.budget import Ledger
from tutorium.chatbots.spending.periods import Calendar
from tutorium.chatbots.validation import ConfigError, convert
from tutorium.core.errors import NotFound, StorageError, Unavailable
from tutorium.core.telemetry import Trouble, tolerate
from tutorium.course.library import Library
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.db.address_spending import AddressSpending
from tutorium.db.catalog import CatalogTable, Changes, Stored
from tutorium.db.erasure import Retention
from tutorium.db.postgres.pool import CLEANUP_SECONDS, Database
from tutorium.db.secret_key import SecretKey

SYNC_SECONDS = 1.0
_CHANGE_ATTEMPTS = 20  # one fails only if another change to the same chatbot has just succeeded


@dataclass(frozen=True)
class Configured:
    """The catalog's part of the configuration file."""

    courses: Mapping[str, CourseSettings] = field(default_factory=dict)
    chatbots: Mapping[str, ChatbotSettings] = field(default_factory=dict)
    locked: Collection[str] = ()
    limits: bool = True
    example: str | None = None  # the key of the course and chatbot that are there by default

    def without_example(self) -> "Configured":
        courses = {id: each for id, each in self.courses.items() if id != self.example}
        chatbots = {key: each for key, each in self.chatbots.items() if key != self.example}
        return replace(self, courses=courses, chatbots=chatbots, example=None)


class Catalog(Mapping[UUID, Chatbot]):
    """A live mapping from ids to chatbots. Trials can be looked up, but are not listed."""

    def __init__(
        self,
        configured: Configured,
        binder: Binder,
        library: Library,
        database: Database,
        key: SecretKey,
        nursery: trio.Nursery,
        report: Callable[[str], None],
    ) -> None:
        self.node_id = library.node_id
        self.configured, self.binder, self.library = configured, binder, library
        self.nodes = 1  # those that are alive
        self.calendar = Calendar()
        self.ledger = Ledger(self.calendar, enforce=configured.limits)
        self.table = CatalogTable(database, self.node_id, key)
        self.addresses = AddressSpending(database)
        self.on_undelivered: Callable[[], None] = lambda: None  # a teacher's answer is waiting
        self._report = report
        self._models = StoredModels(nursery, report)
        self._plain = PlainModels(self.table)
        self._privacy = Privacy(self.table)
        self._purger = Purger(Retention(database), self.calendar, nursery)
        self._lock = trio.Lock()  # or a slow read could undo a newer one
        self._stored = Stored()
        self._layers: dict[UUID, Layers] = {}
        self._served: dict[UUID, Chatbot] = {}
        self._trials: dict[UUID, Chatbot] = {}
        self._base_courses: dict[str, CourseSettings] = {}
        self._courses: dict[str, CourseSettings] = {}  # with teachers' changes, as last opened
        self._parsed: dict[tuple[str, str], Any] = {}
        self._told: set[str] = set()
        self._told_of_courses: set[str] = set()

    def __getitem__(self, id: UUID) -> Chatbot:
        return self._served.get(id) or self._trials[id]

    def __iter__(self) -> Iterator[UUID]:
        return iter(self._served)

    def __len__(self) -> int:
        return len(self._served)

    def layers(self, chatbot: Chatbot) -> Layers:
        if chatbot.id not in self._layers:
            raise NotFound("There is no such chatbot.")
        return self._layers[chatbot.id]

    def course_settings(self, id: str) -> tuple[CourseSettings, CourseSettings]:
        """A course's settings as its source gave them, and with teachers' changes."""
        return self._base_courses[id], self._courses[id]

    @property
    def platforms(self) -> Mapping[UUID, dict[str, Any]]:
        """The settings of each LMS that has registered itself."""
        return self._stored.platforms

    async def begin_purging(self) -> None:
        self._purger.begin()

    async def change(
        self,
        chatbot: Chatbot,
        patch: object,
        *,
        administrator: bool = False,
        since: int | None = None,
    ) -> Chatbot:
        """Store a teacher's changes, all or none, and return the chatbot with them.

        `since` is the revision that the teacher was looking at. Raises `Refused`.
        """
        for _ in range(_CHANGE_ATTEMPTS):
            await self.sync()
            layers = self.layers(chatbot)
            # Above the catalog's version, so that revisions of different chatbots can be compared.
            revision = max(self._stored.version, layers.changes.revision) + 1
            changes = editing.revised(
                layers, patch, self.binder, revision, administrator=administrator, since=since
            )
            if await self.table.change(chatbot.id, layers.key, layers.changes, changes):
                await self.sync()
                return self._served.get(chatbot.id, chatbot)
        raise Unavailable("Too many people are changing this tutor at once.", retry_after=1)

    async def sync(self) -> None:
        """On return, this node serves all that was stored before the call."""
        async with self._lock:
            pulse = await self.table.pulse()
            self.calendar.set(pulse.now)
            self.nodes = pulse.nodes
            if pulse.version != self._stored.version:
                await self._load(await self.table.read())
            if any(id in self for id in pulse.undelivered):
                self.on_undelivered()
            await self._plain.follow(self.binder.models.values())
            await self._privacy.follow(self.values(), pulse)
            await self._purger.follow([*self.values(), *self._trials.values()])

    async def _keep_syncing(self) -> None:
        trouble = Trouble("the catalog was not refreshed")
        while True:
            await trio.sleep(SYNC_SECONDS)
            with trouble.tolerate(Exception):  # what is served is worth more than a crash
                await self.sync()

    async def _load(self, stored: Stored) -> None:
        if stored.example_removed:
            self.configured = self.configured.without_example()
        self.library.follow(stored.pages)
        models = await self._models.follow(stored.models)
        opened = await self._open_courses(stored)
        # Nothing below waits, so that no request sees half of the change.
        courses = self.binder.courses
        gone = courses.keys() - self._courses.keys()
        for id in gone:
            del courses[id]
            self.library.close(id)
        afresh = bool(gone or opened) or models != self.binder.stored_models
        afresh |= stored.platforms != self._stored.platforms
        self.binder.unreadable = stored.unreadable_of_models
        self.binder.linked = linked(stored.platforms.values())
        self.binder.stored_models, self._stored = models, stored
        self._install(afresh=afresh)

    def _parse(self, stored: Mapping[str, str], shape: type, table: str) -> dict[str, Any]:
        """Each name's settings, or the `ConfigError` that they give."""
        for name, text in stored.items():
            if (table, text) not in self._parsed:
                try:
                    self._parsed[table, text] = convert(json.loads(text), shape, (table, name))
                except ConfigError as error:
                    self._parsed[table, text] = error
        current = set(stored.values())
        for key in [key for key in self._parsed if key[0] == table and key[1] not in current]:
            del self._parsed[key]
        return {name: self._parsed[table, text] for name, text in stored.items()}

    def _sources(self, stored: Stored) -> tuple[dict[UUID, Layers], set[str]]:
        put = self._parse(stored.chatbots, ChatbotSettings, "chatbots")
        return layers_of(self.configured, stored, put)

    async def _open_courses(self, stored: Stored) -> bool:
        """Open the courses that are new or have new settings. Returns whether any is new."""
        bases = self._parse(stored.courses, CourseSettings, "courses") | dict(
            self.configured.courses
        )
        changed = course_changes(self._sources(stored)[0].values())
        known, troubles = set(self.binder.courses), set()
        for id in dict.fromkeys([*self.configured.courses, *bases]):
            try:
                if isinstance(base := bases[id], ConfigError):
                    raise base
                settings = msgspec.structs.replace(base, **changed.get(id, {}))
                if settings != self._courses.get(id):
                    self.binder.courses[id] = await self.library.add(settings)
                self._base_courses[id], self._courses[id] = base, settings
            except (ConfigError, CourseError) as error:
                if id in self.configured.courses and id not in self._courses:
                    raise  # at the start, where the operator is there to put it right
                troubles.add(f"The course {id!r} is left as it was: {error}")
        for line in sorted(troubles - self._told_of_courses):
            self._report(line)
        self._told_of_courses = troubles
        for id in self._courses.keys() - bases.keys():
            del self._courses[id], self._base_courses[id]
        return self.binder.courses.keys() != known

    def _install(self, *, afresh: bool) -> None:
        """Chatbots whose layers are as they were stay the same values, unless `afresh`."""
        sources, troubles = self._sources(self._stored)
        served, trials = {}, {}
        for id, layers in sources.items():
            try:
                same = not afresh and self._layers.get(id) == layers
                chatbot = served[id] = self._served[id] if same else compose(layers, self.binder)
            except ConfigError as error:
                troubles.add(f"The chatbot {layers.key!r} is not served: {error}")
                continue
            trials[chatbot.trial_id] = self._trials[chatbot.trial_id] if same else _trial(chatbot)
            if trouble := trouble_of(chatbot):
                troubles.add(f"The chatbot {layers.key!r} {trouble}")
        self._layers = {id: sources[id] for id in served}
        self._served, self._trials = served, trials
        for line in sorted(troubles - self._told):
            self._report(line)
        self._told = troubles


def layers_of(
    configured: Configured, stored: Stored, put: Mapping[str, Any]
) -> tuple[dict[UUID, Layers], set[str]]:
    """Every chatbot's layers, and a line for each that cannot be read."""
    found: dict[UUID, Layers] = {}
    troubles = set()
    for key, base in [*configured.chatbots.items(), *put.items()]:
        id = stable_id(key)
        source: Origin = "administrator" if key in stored.made else "host"
        if id in found:  # the file wins
            continue
        if isinstance(base, ConfigError):
            troubles.add(f"The chatbot {key!r} is not served: {base}")
            continue
        if key in configured.chatbots:
            source = "example" if key == configured.example else "file"
        locked = (*configured.locked, *base.locked)
        lost = () if key in configured.chatbots else stored.unreadable_of_chatbots.get(key)
        changes = stored.changes.get(id, Changes())
        found[id] = Layers(key, source, base, changes, locked, lost or ())
    return found, troubles


def linked(platforms: Iterable[dict[str, Any]]) -> set[str]:
    named = (each for platform in platforms for each in platform["courses"].values())
    return {key for each in named for key in ([each] if isinstance(each, str) else each)}


def course_changes(every: Collection[Layers]) -> dict[str, dict[str, Any]]:
    """For each course, its changed settings. Of chatbots that share it, the latest word counts."""
    words = [
        (layers.changes.revisions[name], layers.base.course, name, layers.values.get(name))
        for layers in every
        for name in COURSE_SETTINGS
        if layers.base.course and name in layers.changes.revisions and not layers.is_locked(name)
    ]
    changed: dict[str, dict[str, Any]] = {}
    for _, course, name, value in sorted(words, key=lambda word: word[0]):
        changed.setdefault(course, {})[name] = value
    return {
        course: {name: value for name, value in values.items() if value is not None}
        for course, values in changed.items()
    }


def _trial(chatbot: Chatbot) -> Chatbot:
    """The copy that teachers try out. Under an id of its own, it is in no view of the original."""
    settings = msgspec.structs.replace(
        chatbot.settings,
        access="signed_in",
        class_code=None,
        sign_in=None,
        stage="open",
        paused=False,
        pauses=(),
        ask_teacher=False,
        retention_days=TRIAL_RETENTION_DAYS,
    )
    return replace(chatbot, key=str(chatbot.trial_id), settings=settings, trial_of=chatbot)


@asynccontextmanager
async def open_catalog(
    configured: Configured,
    binder: Binder,
    library: Library,
    database: Database,
    key: SecretKey,
    report: Callable[[str], None],
) -> AsyncIterator[Catalog]:
    """Opens every course, and follows the database for the length of the block."""
    async with trio.open_nursery() as nursery:
        catalog = Catalog(configured, binder, library, database, key, nursery, report)
        try:
            async with library.starting():
                await catalog.sync()
            nursery.start_soon(catalog._keep_syncing)
            yield catalog
        finally:
            nursery.cancel_scope.cancel()
            with (
                trio.move_on_after(CLEANUP_SECONDS, shield=True),
                tolerate("a period without transcripts was left open", StorageError),
            ):
                await catalog._privacy.end()
