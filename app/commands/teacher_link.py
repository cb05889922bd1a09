"""`tutorium teacher-link`, and the line about the teacher's page that `serve` prints."""

import os
import re
import sys
from contextlib import suppress

from tutorium.chatbots.validation import ConfigError
from tutorium.commands.learner import with_database
from tutorium.config.settings import Config
from tutorium.db.audit import COMMAND_LINE, AuditTable
from tutorium.db.postgres.pool import Database
from tutorium.db.teacher import TeacherTable

_DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def _output_is_a_log() -> bool:
    """Whether it goes to systemd's journal, or is a container's, which its engine keeps."""
    with suppress(OSError):
        output = os.fstat(1)
        return os.environ.get("JOURNAL_STREAM") == f"{output.st_dev}:{output.st_ino}" or (
            not os.isatty(1) and os.path.samestat(output, os.stat("/proc/1/fd/1"))
        )
    return False


async def teacher_line(database: Database, address: str) -> str:
    """On the first start this holds the token, unless it would be written to a log."""
    address = re.sub(r"//(0\.0\.0\.0|\[::\]):", "//localhost:", address)
    table = TeacherTable(database)
    await table.note_address(address)
    if not _output_is_a_log() and (token := await table.issue_first_token()):
        link = f"{address}/teacher#token={token}"
        return f"Teacher's link (the administrator's; shown once; keep it secret): {link}"
    how = "`tutorium teacher-link` issues the administrator's link"
    return f"Teacher's page: {address}/teacher ({how})"


async def _issue(database: Database) -> tuple[str, str | None]:
    await AuditTable(database).add(COMMAND_LINE, "issue_administrator_link")
    return await TeacherTable(database).issue_token()


def run(config: Config, url: str | None) -> int:
    if url is not None and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url):
        raise ConfigError("--url must be the tutor's address, such as https://tutor.example.edu")
    token, served = with_database(config, _issue)
    address = (url or served or _DEFAULT_ADDRESS).rstrip("/").removesuffix("/teacher")
    print(f"{address}/teacher#token={token}", flush=True)
    print("Any earlier administrator's link has stopped working.", file=sys.stderr)
    return 0
