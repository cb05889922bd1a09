"""`tutorium check`. It can run beside a server, and changes nothing that the server shows."""

import json
import textwrap
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar
from uuid import uuid4

import msgspec
import trio
from msgspec.structs import replace

from tutorium.actors.model_check import Finding, probe
from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.catalog.catalog import Configured, course_changes, layers_of, linked
from tutorium.chatbots.catalog.layers import Layers, compose, trouble_of
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.models.stored import open_models
from tutorium.chatbots.settings import ChatbotSettings, ModelSettings
from tutorium.chatbots.validation import ConfigError, Mistake, convert
from tutorium.commands.check_questions import answer_all, read_questions
from tutorium.config.settings import Config, example_key, lti_names
from tutorium.core.errors import Invalid, StorageError
from tutorium.course.entry import FOLDER, Source
from tutorium.course.indexed import IndexedCourse
from tutorium.course.library import open_library
from tutorium.course.offline import read_course
from tutorium.course.report import counted, printable
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.visibility.rules import Patterns, Unmatched
from tutorium.db.catalog import CatalogTable, Stored
from tutorium.db.course import CourseStore
from tutorium.db.postgres.pool import Database
from tutorium.db.redis.streams import open_redis
from tutorium.db.secret_key import SecretKey, find_key
from tutorium.db.site import SiteTable
from tutorium.db.stored_secrets import StoredSecrets
from tutorium.http.auth.provider import discover
from tutorium.storage import open_storage, other_key_line
from tutorium.wiring import sole_error

T = TypeVar("T")


def run(config: Config, questions_file: Path | None) -> int:
    questions = read_questions(questions_file) if questions_file else []
    try:
        return trio.run(_check, config, questions)
    except BaseExceptionGroup as group:
        raise sole_error(group) from None


def _detail(line: str) -> None:
    print(textwrap.indent(printable(line), " " * 7), flush=True)


async def _check(config: Config, questions: list[str]) -> int:
    async with AsyncExitStack() as stack:
        models = await stack.enter_async_context(open_models(config.models, {}))
        binder = Binder(models, launched=lti_names(config))
        check = _Check(config, stack, binder)
        check.settings()
        database = await check.database()
        await check.redis(database)
        for course in await check.catalog(database):
            await check.course(course, database)
        check.chatbots()
        for name, model in binder.models.items():
            await check.model(name, model)
        await check.site(database)
        if not binder.models:
            check.say("Model", Finding("note", "none is set, so the tutor quotes the course"))
        if questions and database is not None:
            await check.questions(database, questions)
        faults = check.faults
        print(f"\n{counted(faults, 'fault')} found." if faults else "\nNo faults found.")
    return 1 if faults else 0


class _Check:
    def __init__(self, config: Config, stack: AsyncExitStack, binder: Binder) -> None:
        self._config, self._binder = config, binder
        self._enter = stack.enter_async_context
        self._silent_models: set[str] = set()
        self._key = SecretKey("none yet")
        self._layers: list[Layers] = []
        self._chatbots: dict[str, Chatbot] = {}
        self.faults = 0

    def say(self, subject: str, finding: Finding) -> None:
        self.faults += finding.level == "FAULT"
        print(printable(f"{finding.level:<7}{subject}: {finding.text}"), flush=True)

    def settings(self) -> None:
        config = self._config
        for key, settings in config.chatbots.items():
            try:
                self._binder.check(key, settings)
            except Mistake as mistake:
                self.say("Settings", Finding("FAULT", str(mistake.within(config._file))))
        if not self.faults:
            source = config._file or "no tutorium.toml, so the defaults"
            chatbots = counted(len(config.chatbots), "chatbot")
            self.say("Settings", Finding("ok", f"{source}; {chatbots}"))
        if not config.server.limits:
            self.say("Settings", Finding("note", "limits are off, so no quota or budget holds"))

    async def database(self) -> Database | None:
        server = self._config.server
        try:
            database = await self._enter(open_storage(server, _detail, join=True))
            [(version,)] = await database.execute("SHOW server_version")
        except (StorageError, BaseExceptionGroup) as raised:
            error = sole_error(raised) if isinstance(raised, BaseExceptionGroup) else raised
            if not isinstance(error, StorageError):
                raise
            self.say("Database", Finding("FAULT", str(error)))
            return None
        where = "" if server.database_url else f", embedded in {server.data_dir}"
        self.say("Database", Finding("ok", f"PostgreSQL {version.split()[0]}{where}"))
        try:
            self._key = find_key(server.secret_key, Path(server.data_dir)) or self._key
            if await StoredSecrets(database, self._key).had_another_key():
                self.say("Secrets", Finding("note", other_key_line(Path(server.data_dir))))
        except StorageError as error:
            self.say("Secrets", Finding("FAULT", str(error)))
        return database

    async def redis(self, database: Database | None) -> None:
        if (url := self._config.server.redis_url) is None:
            return
        if database is None:
            return self.say("Redis", Finding("note", "not tried, for want of the database"))
        try:
            async with open_redis(database.bridge, url):
                self.say("Redis", Finding("ok", "it answers"))
        except StorageError as error:
            self.say("Redis", Finding("FAULT", str(error)))

    async def catalog(self, database: Database | None) -> list[CourseSettings]:
        """Add what was made in the browser or put by a host. Returns the courses, as served."""
        config, binder = self._config, self._binder
        stored = await CatalogTable(database, uuid4(), self._key).read() if database else Stored()
        file = Configured(
            config.courses, config.chatbots, config.server.locked, example=example_key(config)
        )
        file = file.without_example() if stored.example_removed else file

        def parsed(table: str, shape: type[T]) -> dict[str, T]:
            found = {}
            for name, text in getattr(stored, table).items():
                try:
                    found[name] = convert(json.loads(text), shape, (table, name))
                except ConfigError as error:
                    self.say("Stored settings", Finding("FAULT", str(error)))
            return found

        binder.stored_models = await self._enter(open_models(parsed("models", ModelSettings), {}))
        binder.unreadable = stored.unreadable_of_models
        binder.linked = linked(stored.platforms.values())
        self._layers = [*layers_of(file, stored, parsed("chatbots", ChatbotSettings))[0].values()]
        changed = course_changes(self._layers)
        courses = {**parsed("courses", CourseSettings), **file.courses}
        return [replace(each, **changed.get(id, {})) for id, each in courses.items()]

    def chatbots(self) -> None:
        """Those whose course has pages, with teachers' changes."""
        for layers in self._layers:
            subject, course = f"Chatbot {layers.key}", layers.base.course
            if course and course not in self._binder.courses:
                continue
            try:
                chatbot = self._chatbots[layers.key] = compose(layers, self._binder)
            except Mistake as mistake:  # a host may have tools or a sign-in that this lacks
                if layers.source != "file":  # whose mistakes have been told
                    level: Literal["note", "FAULT"] = "note" if layers.source == "host" else "FAULT"
                    self.say(subject, Finding(level, str(mistake)))
                continue
            if trouble := trouble_of(chatbot):
                self.say(subject, Finding("FAULT", f"it {trouble}"))

    async def site(self, database: Database | None) -> None:
        """The school's sign-in and mail, if they are set."""
        if database is None:
            return
        site = await SiteTable(database, self._key).read()
        for name in site.unreadable:
            subject = "Mail" if name == "password" else "Sign-in"
            self.say(subject, Finding("FAULT", f"its `{name}` was encrypted with another key"))
        if site.provider:
            try:
                found = await discover(site.provider.issuer)
                self.say("Sign-in", Finding("ok", f"{found.issuer} answers"))
            except Invalid as error:
                self.say("Sign-in", Finding("FAULT", str(error)))
        if site.mail_failure:
            self.say("Mail", Finding("FAULT", f"one was not sent: {site.mail_failure}"))

    async def course(self, settings: CourseSettings, database: Database | None) -> None:
        subject, search = f"Course {settings.id}", self._config.search
        lines: list[str] = []
        course: IndexedCourse
        try:
            if settings.folder is not None:
                # Not through the database, where a draft would replace what the server serves.
                course = await self._enter(read_course(settings, search, lines.append))
            elif database is not None:
                opening = open_library(database, search, report=lines.append, reads_uploads=False)
                course = await (await self._enter(opening)).open(settings)
            else:
                return
            unmatched = course.decision.unmatched
            lines[:] = [line for line in lines if not any(str(each) in line for each in unmatched)]
            await self._patterns(subject, settings, unmatched, database)
            if pages := await course.outline():
                self._binder.courses[settings.id] = course
                self.say(subject, Finding("ok", f"learners can see {counted(len(pages), 'page')}"))
            elif settings.folder is None:
                self.say(
                    subject, Finding("note", "it has no `folder`, and no page has been published")
                )
            else:
                raise CourseError(f"{settings.folder} has no pages that learners may see")
        except CourseError as error:
            self.say(subject, Finding("FAULT", str(error)))
        for line in lines:
            _detail(line)

    async def _patterns(
        self,
        subject: str,
        settings: CourseSettings,
        unmatched: list[Unmatched],
        database: Database | None,
    ) -> None:
        """A pattern that matches no file of the folder may be for an upload or a host's page."""
        paths = []
        if unmatched and database is not None:
            for name, (_, text) in (
                await CourseStore(database, settings.id).read()
            ).sources.items():
                if name != FOLDER and text:
                    paths += [each.path for each in msgspec.json.decode(text, type=Source).entries]
        for each in unmatched:
            if not any(map(Patterns([each.pattern]).__contains__, paths)):
                self.say(
                    subject, Finding("note" if each.setting == "include" else "FAULT", str(each))
                )

    async def model(self, name: str, model: BoundModel) -> None:
        subject, in_file = f"Model {name}", name in self._binder.file_models
        if not in_file and name in self._binder.unreadable:
            return self.say(
                subject, Finding("FAULT", "its key was encrypted with another secret key")
            )
        users = [each for each in self._chatbots.values() if model in (each.model, each.fallback)]
        if not await probe(name, model, users, partial(self.say, subject), in_file=in_file):
            self._silent_models.add(name)

    async def questions(self, database: Database, questions: list[str]) -> None:
        for layers in self._layers:
            subject, chatbot = f"Chatbot {layers.key}", self._chatbots.get(layers.key)
            if chatbot is None or chatbot.settings.model in self._silent_models:
                self.say(subject, Finding("note", "not asked, as its course or model fails"))
                continue
            try:
                failed = await answer_all(database, chatbot, questions)
            except (ConfigError, StorageError) as error:
                self.say(subject, Finding("FAULT", str(error)))
                continue
            print()
            answered = (
                f"answered {len(questions) - failed} of {counted(len(questions), 'question')}"
            )
            self.say(subject, Finding("FAULT" if failed else "ok", answered))
