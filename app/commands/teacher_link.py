"""`tutorium teacher-link`, and the line about the teacher's page that `serve` prints."""

import re
import sys

from tutorium.chatbots.validation import ConfigError
from tutorium.commands.learner import with_database
from tutorium.config.settings import Config
from tutorium.db.postgres.pool import Database
from tutorium.db.teacher import TeacherTable

_DEFAULT_ADDRESS = "http://127.0.0.1:8000"


async def teacher_line(database: Database, address: str) -> str:
    """On the first start this holds the token, so it is for the terminal and never the log."""
    address = re.sub(r"//(0\.0\.0\.0|\[::\]):", "//localhost:", address)
    if token := await TeacherTable(database).issue_first_token(address):
        link = f"{address}/teacher#token={token}"
        return f"Teacher's link (the administrator's; shown once; keep it secret): {link}"
    return f"Teacher's page: {address}/teacher (`tutorium teacher-link` issues a new link)"


def run(config: Config, url: str | None) -> int:
    if url is not None and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url):
        raise ConfigError("--url must be the tutor's address, such as https://tutor.example.edu")
    token, served = with_database(config, lambda db: TeacherTable(db).issue_token())
    address = (url or served or _DEFAULT_ADDRESS).rstrip("/").removesuffix("/teacher")
    print(f"{address}/teacher#token={token}", flush=True)
    print("Any earlier administrator's link has stopped working.", file=sys.stderr)
    return 0
