"""`tutorium learner export` and `tutorium learner erase`."""

import hashlib
import shlex
import sys
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import trio

from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.spending.periods import period_around
from tutorium.chatbots.validation import ConfigError
from tutorium.config.settings import Config
from tutorium.core.records import api_user
from tutorium.core.text import clean
from tutorium.db.audit import COMMAND_LINE, AuditTable
from tutorium.db.embedded.server import has_database
from tutorium.db.erasure import Holding, LearnerData
from tutorium.db.postgres.pool import Database
from tutorium.storage import open_storage

T = TypeVar("T")


def _note(line: str) -> None:
    print(line, file=sys.stderr)


def with_database(config: Config, work: Callable[[Database], Awaitable[T]]) -> T:
    """Work on the server's database, whether or not the server is running."""
    server = config.server
    # A new, empty one would answer that nothing is stored, or take a token that opens nothing.
    if server.database_url is None and not has_database(Path(server.data_dir)):
        raise ConfigError(
            f"there is no database in {server.data_dir}; give the same --config, --data-dir or"
            " TUTORIUM_DATABASE_URL as to `tutorium serve`"
        )

    async def run() -> T:
        async with open_storage(server, _note, join=True) as database:
            return await work(database)

    try:
        return trio.run(run)
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def _find(data: LearnerData, name: str, api_keys: Iterable[str]) -> list[Holding]:
    """By the `learner` of an export, account id, anonymous token, /v1 `user` or pseudonym."""
    if exact := await data.holdings([name] if name.startswith(("user:", "anon:")) else []):
        return exact
    digest = hashlib.sha256(name.encode()).hexdigest()
    keys = [f"user:{name}", f"anon:{digest}", *(api_user(k, name).key for k in (None, *api_keys))]
    return await data.holdings(keys + await data.known_as(name))


def run(config: Config, action: str, name: str, chatbot: str | None = None) -> int:
    async def work(database: Database) -> int:
        data = LearnerData(database)
        holdings = await _find(data, clean(name).strip(), config.server.api_keys)
        if chatbot is not None:
            holdings = [each for each in holdings if each.chatbot_id == stable_id(chatbot)]
        learners = sorted({each.learner for each in holdings})
        if not learners:
            _note("tutorium: nothing is stored under that account id, token or pseudonym")
            return 1
        if len(learners) > 1:  # two sites may well have given one id to different people
            _note(f"tutorium: that id fits several learners; give one of: {shlex.join(learners)}")
            return 1
        for each in holdings:
            await AuditTable(database).add(
                COMMAND_LINE, f"{action}_learner", chatbot_id=each.chatbot_id
            )
        await (_export if action == "export" else _erase)(data, holdings)
        return 0

    return with_database(config, work)


async def _export(data: LearnerData, holdings: list[Holding]) -> None:
    """A JSON array, with one object for each chatbot."""
    write = sys.stdout.buffer.write
    for number, holding in enumerate(holdings):
        write(b"," if number else b"[")
        async for piece in data.export(holding):
            write(piece)
    write(b"]\n")


async def _erase(data: LearnerData, holdings: list[Holding]) -> None:
    week, _ = period_around(datetime.now(UTC), "week")
    erased = sum([await data.erase(holding, week) for holding in holdings])
    print(f"Erased {erased} conversation(s) with {len(holdings)} chatbot(s).")
