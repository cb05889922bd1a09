"""A private PostgreSQL server in the data folder.

Everything stands in `DATA_DIR/postgres`, which only its owner can enter: the cluster and its socket
in `data`, the log, and the lock files that keeper.py explains. `data` appears by a rename,
so it is whole or absent. PostgreSQL refuses to run as root, so root gives `data` to a user id that
no account has, and which therefore no other process shares.
"""

import fcntl
import hashlib
import itertools
import logging
import os
import pwd
import re
import shutil
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import psycopg

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import cause_of, count_failure
from tutorium.db.embedded import keeper as keeper_program
from tutorium.db.embedded.keeper import ENDED, as_account, open_lock, reach, stop_server, try_lock
from tutorium.db.embedded.programs import SERVER, find_programs
from tutorium.db.postgres.pool import OLDEST_SERVER

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_START_SECONDS = 600  # recovery after a crash may have much to replay
_LOG_BYTES = 5_000_000
_FIRST_SPARE_ID = 60_600  # neither Debian nor systemd hands out the ids here
_PLAIN_SOCKET_FOLDER = re.compile(rb"[ -+\--~]{,85}")  # short, ASCII, and no comma to split on


@contextmanager
def embedded_postgres(
    data_dir: Path,
    *,
    join: bool = False,
    oldest: int = OLDEST_SERVER,
    report: Callable[[str], object] = lambda line: None,
) -> Iterator[str]:
    """Start the server, or share the running one, and yield its URL; or raise `StorageError`.

    Only one process at a time may enter without `join`. The server stops when the last one has
    left or died. A new database gets at least the major version `oldest`. Entering and leaving
    block, so do both outside `trio.run` or in a thread.
    """
    home = data_dir.expanduser().resolve() / "postgres"
    with ExitStack() as stack:
        try:
            home.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not join and not try_lock(stack.enter_context(open_lock(home, "owner"))):
                raise StorageError(
                    f"another Tutorium is using the data folder {home.parent};"
                    " stop it, or choose another folder with --data-dir"
                )
            users = stack.enter_context(open_lock(home, "users"))
            fcntl.flock(users, fcntl.LOCK_SH)
            stack.callback(_leave, home, users)
            url = f"postgresql://tutorium@/postgres?host={quote(_socket_folder(home))}&port=5432"
            _await_server(home, url, oldest, report)
            stack.enter_context(_watching_keeper(home, oldest, report))
        except OSError as error:
            cause = f"{error.strerror}: {error.filename}" if error.filename else error
            raise StorageError(f"cannot use the data folder {home.parent}: {cause}") from error
        yield url


def has_database(data_dir: Path) -> bool:
    return os.path.exists(data_dir.expanduser() / "postgres")


def _socket_folder(home: Path) -> str:
    path = os.fsencode(home / "data")
    if _PLAIN_SOCKET_FOLDER.fullmatch(path):
        return path.decode()
    links = Path(f"/tmp/tutorium-{os.geteuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    found = links.lstat()
    if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise StorageError(f"{links} is not a private folder of this user; remove it")
    link = links / hashlib.sha256(path).hexdigest()[:24]
    with suppress(FileExistsError):
        link.symlink_to(home / "data")
    return str(link)


def _await_server(home: Path, url: str, oldest: int, report: Callable[[str], object]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    started = False
    with suppress(FileNotFoundError):
        if (home / "log").stat().st_size > _LOG_BYTES:
            os.truncate(home / "log", 0)
    with (home / "log").open("a+", errors="replace") as output:
        news = ""
        while True:
            with open_lock(home, "keeper") as keeper:
                unkept = try_lock(keeper)
                if unkept and not started:
                    _start_keeper(home, keeper, oldest, report)
                    started, unkept = True, False
                    deadline = time.monotonic() + _START_SECONDS
            try:
                psycopg.connect(url, connect_timeout=5).close()
            except psycopg.OperationalError as error:
                news += output.read()
                if unkept or ENDED in news or time.monotonic() > deadline:
                    raise StorageError(
                        f"the embedded PostgreSQL does not start: {_cause(news or str(error))}"
                        f" (see {home / 'log'})"
                    ) from error
                time.sleep(0.02)
            else:
                return


@contextmanager
def _watching_keeper(home: Path, oldest: int, report: Callable[[str], object]) -> Iterator[None]:
    """Replace a keeper that dies, since nothing else would restart PostgreSQL."""
    leaving = threading.Event()

    def watch() -> None:
        last_failure = None
        while not leaving.wait(_WATCH_SECONDS):
            try:
                with open_lock(home, "keeper") as keeper:
                    if try_lock(keeper):
                        _start_keeper(home, keeper, oldest, report)
                        count_failure("the embedded PostgreSQL lost its keeper", "keeper_gone")
                        logger.warning("the embedded PostgreSQL lost its keeper; restarted both")
            except (OSError, StorageError) as error:
                count_failure("cannot restart the embedded PostgreSQL", cause_of(error))
                if str(error) != last_failure:
                    logger.error("cannot restart the embedded PostgreSQL: %s", error)
                last_failure = str(error)
            else:
                last_failure = None

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()


def _cause(output: str) -> str:
    complaints: list[str] = re.findall(r"(?:FATAL|PANIC|error): +(.*)", output)
    causes = [line for line in complaints if not line.startswith("the database system is")]
    return causes[0] if causes else output.strip().rpartition("\n")[2]


def _start_keeper(
    home: Path, keeper: IO[bytes], oldest: int, report: Callable[[str], object]
) -> None:
    data = home / "data"
    account = _server_account(home)
    stop_server(home)
    programs = find_programs(
        SERVER, _major_version(data), oldest=oldest, account=account, report=report
    )
    if not data.exists():
        _create_cluster(home, programs, keeper)
    if account and data.stat().st_uid != account[0]:
        _hand_over(data, account)
    data.chmod(0o700)  # copying the folder may have widened it, which PostgreSQL refuses
    with (home / "log").open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-I", keeper_program.__file__, home, programs / "postgres"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            pass_fds=[keeper.fileno()],
            start_new_session=True,  # beyond the terminal's Ctrl-C
        )
    threading.Thread(target=process.wait, daemon=True).start()


def _major_version(data: Path) -> int | None:
    if not data.exists():
        return None
    try:
        return int((data / "PG_VERSION").read_bytes())
    except (FileNotFoundError, ValueError):
        raise StorageError(f"the database in {data} is damaged; restore a backup") from None


def _server_account(home: Path) -> tuple[int, int] | None:
    if os.geteuid() != 0:
        return None
    if sys.platform != "linux":
        raise StorageError("the embedded PostgreSQL cannot run as root on this system")
    if (owner := home.stat()).st_uid != 0:  # a user's folder, opened with sudo
        return owner.st_uid, owner.st_gid
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    spare = next(uid for uid in itertools.count(_FIRST_SPARE_ID) if uid not in taken)
    return spare, spare


def _create_cluster(home: Path, programs: Path, keeper: IO[bytes]) -> None:
    draft = home / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    account = None
    if os.geteuid() == 0:  # unlike the server, initdb needs an account with a name
        nobody = pwd.getpwnam("nobody")
        account = nobody.pw_uid, nobody.pw_gid
        _hand_over(draft, account)
    with reach(draft, account) as (path, inherited):
        result = subprocess.run(
            [programs / "initdb", path, "-Ututorium", "-EUTF8", "--no-locale", "--auth=trust"],
            capture_output=True,
            # If we are killed, the next start waits for initdb before it clears the draft.
            pass_fds=[keeper.fileno(), *inherited],
            **as_account(account),
        )
    if result.returncode:
        cause = _cause(result.stderr.decode(errors="replace"))
        raise StorageError(f"cannot create a database in {home}: {cause}")
    draft.rename(home / "data")


def _hand_over(folder: Path, account: tuple[int, int]) -> None:
    for _, folders, files, parent in os.fwalk(folder):
        for name in folders + files:
            os.chown(name, *account, dir_fd=parent, follow_symlinks=False)
    os.chown(folder, *account, follow_symlinks=False)  # last, since it marks the job as done


def _leave(home: Path, users: IO[bytes]) -> None:
    """Return once the server has stopped, or at once if others still use it."""
    with suppress(OSError), open_lock(home, "keeper") as keeper:
        fcntl.flock(users, fcntl.LOCK_UN)
        while True:
            if try_lock(users):
                if try_lock(keeper):
                    stop_server(home)  # in case its keeper was killed
                    return
            elif try_lock(users, fcntl.LOCK_SH) and not try_lock(users):
                return
            fcntl.flock(users, fcntl.LOCK_UN)
            time.sleep(0.02)
