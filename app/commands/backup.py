"""`tutorium backup` and `tutorium restore`. Each returns the exit status."""

import sys
from contextlib import nullcontext
from pathlib import Path

from tutorium.core.errors import StorageError
from tutorium.db.embedded.server import embedded_postgres, has_database
from tutorium.db.postgres.backup import backup_major, dump, load


def backup(file: Path, *, database_url: str | None, data_dir: Path) -> int:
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
    return 0


def restore(file: Path, *, database_url: str | None, data_dir: Path) -> int:
    try:
        embedded = embedded_postgres(data_dir, oldest=backup_major(file), report=_report)
        with nullcontext(database_url) if database_url else embedded as url:
            load(url, file, _report)
    except StorageError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"cannot read {file}: {error.strerror}")
    print(f"Restored from {file}")
    print("Erasures and a new teacher's link made since that backup must be made again.")
    return 0


def _report(line: str) -> None:
    print(line, file=sys.stderr)


def _fail(cause: str) -> int:
    _report(f"tutorium: {cause}")
    return 1
