"""Backs up and restores the `tutorium` schema, with PostgreSQL's own programs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.embedded.programs import CLIENT, find_programs
from tutorium.db.postgres.address import connection_string
from tutorium.db.postgres.pool import CONNECT_SECONDS

_MAGIC = b"PGDMP"
# After the fixed fields and the database's name, the server's version: a sign, a length and text.
_HEADER = re.compile(_MAGIC + rb".{48,}?\x00[^\x00]\x00\x00\x00(\d\d)[.a-z]", re.DOTALL)
_INSPECT = """
    SELECT to_regnamespace('tutorium') IS NOT NULL,
           EXISTS (SELECT FROM pg_stat_activity
                   WHERE datname = current_database() AND application_name = 'tutorium')
"""


class _Server(NamedTuple):
    major: int
    has_schema: bool
    in_use: bool


def dump(url: str, file: Path, report: Callable[[str], object]) -> None:
    """Write one consistent snapshot, also beside a running server. `file` is whole or untouched."""
    if file.exists() and file.stat().st_size and not _is_backup(file):
        raise StorageError(f"{file} exists and is not a backup; choose another name")
    server = _inspect(url)
    if not server.has_schema:
        raise StorageError("the database holds no Tutorium data to back up")
    program = find_programs(CLIENT, server.major, report=report) / "pg_dump"
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".tutorium-") as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            _run(program, url, ["--format=custom", "--schema=tutorium"], stdout=output)
            os.fsync(output)
        draft.replace(file)


def backup_major(file: Path) -> int:
    """The major version of the PostgreSQL that `file` came from; an older one cannot load it."""
    with file.open("rb") as source:
        found = _HEADER.match(source.read(1024))
    if not found:
        raise StorageError(f"{file} is not a backup made by `tutorium backup`")
    return int(found[1])


def load(url: str, file: Path, report: Callable[[str], object]) -> None:
    """Restore all of `file` or nothing, into a database that holds no Tutorium data."""
    server = _inspect(url)
    if server.in_use:
        raise StorageError("a Tutorium server is using the database; stop it first")
    if server.has_schema:
        raise StorageError(
            "the database already holds Tutorium data, which a restore never overwrites;"
            " restore into a new data folder or an empty database"
        )
    if (needed := backup_major(file)) > server.major:
        raise StorageError(f"{file} needs PostgreSQL {needed} or later; this is {server.major}")
    program = find_programs(CLIENT, server.major, report=report) / "pg_restore"
    with file.open("rb") as source:
        contents = subprocess.run([program, "--list"], stdin=source, capture_output=True)
    if contents.returncode:
        raise StorageError(f"{file} is damaged: {_first_line(contents.stderr)}")
    if b" TABLE tutorium migrations " not in contents.stdout:
        raise StorageError(f"{file} is a backup of some other program's database")
    with file.open("rb") as source:
        _run(program, url, ["--single-transaction", "--no-owner", "--no-acl"], stdin=source)


def key_ids(url: str) -> set[str]:
    """Of the keys that encrypted its secrets. A database that is yet to be upgraded has none."""
    try:
        with psycopg.connect(connection_string(url), connect_timeout=CONNECT_SECONDS) as connection:
            rows = connection.execute("SELECT to_jsonb(s) ->> 'key_id' FROM tutorium.secrets s")
            return {id for (id,) in rows if id}
    except psycopg.Error as error:
        raise StorageUnavailable("it is restored, but the database then went away") from error


def _is_backup(file: Path) -> bool:
    with file.open("rb") as source:
        return source.read(len(_MAGIC)) == _MAGIC


def _inspect(url: str) -> _Server:
    try:
        with psycopg.connect(
            connection_string(url),
            connect_timeout=CONNECT_SECONDS,
            application_name="tutorium backup",
        ) as connection:
            [(has_schema, in_use)] = connection.execute(_INSPECT)
            return _Server(connection.info.server_version // 10_000, has_schema, in_use)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise StorageUnavailable(f"cannot reach the database: {cause}") from error


def _run(
    program: Path,
    url: str,
    options: list[str],
    *,
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
) -> None:
    # Any user of the machine can read a command line.
    address = {name: str(value) for name, value in conninfo_to_dict(connection_string(url)).items()}
    secret = {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    if "sslpassword" in address:
        raise StorageError("move sslpassword from the database URL to a libpq service file")
    result = subprocess.run(
        [program, "--no-password", f"--dbname={make_conninfo(**address)}", *options],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | secret,
    )
    if result.returncode:
        raise StorageError(_first_line(result.stderr) or f"{program.name} was killed")


def _first_line(output: bytes) -> str:
    # The lines after it may quote a row, and so a learner's words.
    return output.decode(errors="replace").partition("\n")[0]
