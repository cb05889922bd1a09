"""A private PostgreSQL server under the data folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Start the server and yield its URL. Blocks, so enter it before `trio.run` or in a thread."""
    binaries = max(Path("/usr/lib/postgresql").glob("*/bin"))
    cluster = data_dir / "postgres"
    cluster.mkdir(parents=True, exist_ok=True, mode=0o700)
    sockets = tempfile.mkdtemp(prefix="tutorium-")
    user: dict[str, Any] = {}
    if os.geteuid() == 0:
        user = {"user": "nobody", "extra_groups": []}
        shutil.chown(cluster, "nobody")
        shutil.chown(sockets, "nobody")

    def run(program: str, *arguments: str) -> None:
        command = [str(binaries / program), "-D", str(cluster), *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", **user)

    if not (cluster / "PG_VERSION").exists():
        run("initdb", "-U", "tutorium", "-E", "UTF8", "--no-locale", "-A", "trust")
    run("pg_ctl", "start", "-l", str(cluster / "log"), "-o", f"-h '' -k {sockets}")
    try:
        yield f"postgresql://tutorium@/postgres?host={sockets}"
    finally:
        run("pg_ctl", "stop", "-m", "fast")
        shutil.rmtree(sockets)
