"""Instruments: what a class costs, what crosses the database's wire, and a profile."""

import asyncio
import signal
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from types import SimpleNamespace

import psutil

from harness.client import timings
from harness.stage import Usage

_SOCKET = ".s.PGSQL.5432"
STORED_BYTES = "SELECT coalesce(sum(pg_total_relation_size(relid)), 0) FROM pg_stat_user_tables"
_LOGGED_BYTES = "SELECT pg_current_wal_lsn() - '0/0'"


@asynccontextmanager
async def sampling(seconds, sample):
    """Yields a list that gets `await sample()` every so often."""

    async def repeat():
        while True:
            samples.append(await sample())
            await asyncio.sleep(seconds)

    samples = []
    async with asyncio.TaskGroup() as group:
        task = group.create_task(repeat())
        yield samples
        task.cancel()


async def measure(stage, lesson):
    """Run a class. Costs are for each turn; `kb_per_stream` means something in a fresh server."""
    server, model = lesson.server, Usage(stage.model.pid)

    def sizes():
        return {
            "stored_bytes": float(stage.query(server.database, STORED_BYTES)),
            "wal_bytes": float(stage.query(server.database, _LOGGED_BYTES)),
        }

    def clocks():
        return {
            "cpu_ms": server.usage.cpu_seconds() * 1000,
            "postgres_ms": stage.postgres.cpu_seconds() * 1000,
            "model_ms": model.cpu_seconds() * 1000,
            "client_ms": time.process_time() * 1000,
        }

    async def kilobytes():
        return server.usage.kilobytes()

    before, resting = sizes() | clocks(), server.usage.kilobytes()
    psutil.cpu_percent()
    async with sampling(0.2, kilobytes) as memory:
        await lesson.run()
    busy, after = psutil.cpu_percent(), clocks() | sizes()
    return {
        **{name: (after[name] - before[name]) / len(lesson.replies) for name in before},
        **timings(lesson.replies),
        "kb_per_stream": (max(memory) - resting) / lesson.learners,
        "machine_busy_percent": busy,
    }


@asynccontextmanager
async def counting_proxy(stage):
    """A round trip begins whenever a client speaks after PostgreSQL has, on any connection."""

    async def relay(client_reader, client_writer):
        answered = True

        async def pump(reader, writer, from_client):
            nonlocal answered
            with closing(writer), suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    proxy.round_trips += from_client and answered
                    answered = not from_client
                    writer.write(data)

        reader, writer = await asyncio.open_unix_connection(f"{stage.socket_folder}/{_SOCKET}")
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                pump(client_reader, writer, True), pump(reader, client_writer, False)
            )

    with tempfile.TemporaryDirectory() as folder:
        proxy = SimpleNamespace(folder=folder, round_trips=0)
        with closing(await asyncio.start_unix_server(relay, f"{folder}/{_SOCKET}")):
            yield proxy


@contextmanager
def profiling(stage, server, file):
    """A flame graph if `file` ends in .svg, else one line for each stack."""
    kind = "flamegraph" if file.suffix == ".svg" else "raw"
    command = [stage.programs / "py-spy", "record", "--pid", str(server.usage.process.pid)]
    options = ["--output", file, "--format", kind, "--rate", "200", "--nonblocking", "--function"]
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
    if spy.returncode:
        raise RuntimeError("py-spy could not record; it may need to run as root")
