"""Finds PostgreSQL's programs on this machine, or installs conda-forge's."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from glob import glob
from pathlib import Path

import platformdirs

from tutorium.core.errors import StorageError
from tutorium.db.embedded.keeper import as_account
from tutorium.db.postgres.pool import OLDEST_SERVER

SERVER = ("postgres", "initdb")
CLIENT = ("pg_dump", "pg_restore")
_INSTALLED_MAJOR = 18
_INSTALLER = "tutorium.db.embedded.installer"
_PLACES = (
    "/usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "/usr/pgsql-*/bin",  # RHEL and its kin
    "/usr/libexec/postgresql*",  # Alpine
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_programs(
    names: tuple[str, ...],
    major: int | None = None,
    *,
    oldest: int = OLDEST_SERVER,
    account: tuple[int, int] | None = None,
    report: Callable[[str], object],
) -> Path:
    """Return a folder whose programs `account` can run: of this major version, or the newest."""
    versions: dict[int, Path] = {}
    for folder in _folders(names):
        if (version := _major_version(folder / names[0], account)) >= OLDEST_SERVER:
            versions.setdefault(version, folder)
    if major is None:
        newest = max(versions, default=0)
        major = newest if newest >= oldest else max(oldest, _INSTALLED_MAJOR)
    if major in versions:
        return versions[major]
    folder = _install(major, report)
    if _major_version(folder / names[0], account) != major:
        raise StorageError(f"the PostgreSQL in {folder} does not run on this machine")
    return folder


def _folders(names: tuple[str, ...]) -> Iterator[Path]:
    folders = [Path(folder) for place in _PLACES for folder in sorted(glob(place))]
    if on_path := shutil.which(names[0]):
        folders.insert(0, Path(on_path).resolve().parent)
    for folder in dict.fromkeys(folders):
        if all(os.access(folder / name, os.X_OK) for name in names):
            yield folder


def _major_version(program: Path, account: tuple[int, int] | None) -> int:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, **as_account(account))
    except OSError:
        return 0
    found = re.search(rb"\(PostgreSQL\) (\d+)", said.stdout)
    return int(found[1]) if found else 0


def _cache() -> Path:
    # Root's home is closed to the account that the server runs as.
    locate = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return locate("tutorium")


def _install(major: int, report: Callable[[str], object]) -> Path:
    try:
        return install("PostgreSQL", major, report)
    except InstallError as error:
        raise StorageError(
            f"cannot install PostgreSQL {major} ({error}); install it with the system's"
            " package manager, or set TUTORIUM_DATABASE_URL"
        ) from None


class InstallError(Exception):
    pass


def install(
    name: str, major: int, report: Callable[[str], object], *, seconds: float | None = None
) -> Path:
    """The folder of a conda-forge package's programs. It is downloaded once for the machine."""
    prefix = _cache() / f"{name.lower()}-{major}"
    complete = prefix / "complete"
    if complete.exists():
        return prefix / "bin"
    if not prefix.parent.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        prefix.parent.chmod(0o755)
    with prefix.with_suffix(".lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            report(f"Installing {name} {major} from conda-forge into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                result = subprocess.run(
                    [sys.executable, "-P", "-m", _INSTALLER, prefix, f"{name.lower()} {major}.*"],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    umask=0o022,
                    pass_fds=[lock.fileno()],
                    timeout=seconds,
                )
            except subprocess.TimeoutExpired:
                raise InstallError(f"it took more than {seconds} seconds") from None
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2]
                raise InstallError(cause or f"status {result.returncode}")
            complete.touch()
    return prefix / "bin"
