"""`tutorium backup` and `tutorium restore`. Each returns the exit status."""

import sys
from contextlib import nullcontext
from pathlib import Path

from tutorium.core.errors import StorageError
from tutorium.db.embedded.server import embedded_postgres, has_database
from tutorium.db.postgres.backup import backup_major, dump, key_ids, load
from tutorium.db.secret_key import FILE, find_key
from tutorium.storage import other_key_line


def backup(
    file: Path, *, database_url: str | None, data_dir: Path, secret_key: str | None = None
) -> int:
    try:
        if not database_url and not has_database(data_dir):
            raise StorageError(f"{data_dir} holds no database; name the folder with --data-dir")
        embedded = embedded_postgres(data_dir, join=True, report=_report)
        with nullcontext(database_url) if database_url else embedded as url:
            dump(url, file, _report)
    except StorageError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"cannot write {file}: {error.strerror}")
    print(f"Backed up to {file}")
    home = "TUTORIUM_SECRET_KEY" if secret_key else data_dir / FILE
    print(f"Its model keys and class codes need the key in {home}. Keep a copy of that elsewhere.")
    return 0


def restore(
    file: Path, *, database_url: str | None, data_dir: Path, secret_key: str | None = None
) -> int:
    try:
        embedded = embedded_postgres(data_dir, oldest=backup_major(file), report=_report)
        with nullcontext(database_url) if database_url else embedded as url:
            load(url, file, _report)
            needed = key_ids(url)
    except StorageError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"cannot read {file}: {error.strerror}")
    print(f"Restored from {file}")
    print("Erasures and a new teacher's link made since that backup must be made again.")
    try:
        if needed and not ((key := find_key(secret_key, data_dir)) and key.id in needed):
            print(other_key_line(data_dir))
    except StorageError as error:
        _report(f"Before you start Tutorium: {error}")
    return 0


def _report(line: str) -> None:
    print(line, file=sys.stderr)


def _fail(cause: str) -> int:
    _report(f"tutorium: {cause}")
    return 1
