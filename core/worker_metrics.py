"""`/metrics` under `--workers`: whichever worker is asked gives the sum over all of them.

Each worker offers its own figures on a socket in a folder that they share. The last figures read
from it are kept beside the socket, so that totals do not fall when a worker is replaced.
"""

import os
from pathlib import Path

import trio
from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tutorium.core.telemetry import Metrics, tolerate

_REPLY_SECONDS = 2
_SUMMED = ("counter", "histogram")  # the kinds that still count once their worker has gone


async def offer(metrics: Metrics, folder: Path, task_status: trio.TaskStatus[None]) -> None:
    """Make this process one of the workers that share `folder`, until cancelled."""

    async def tell(stream: trio.SocketStream) -> None:
        with tolerate("a worker did not take this one's metrics", trio.BrokenResourceError):
            await stream.send_all(generate_latest(metrics.registry))

    with trio.socket.socket(trio.socket.AF_UNIX) as listener:
        await listener.bind(str(folder / f"{os.urandom(4).hex()}.socket"))
        listener.listen()
        metrics.workers = folder
        task_status.started()
        await trio.serve_listeners(tell, [trio.SocketListener(listener)])


async def exposition(metrics: Metrics) -> bytes:
    """The text that Prometheus reads."""
    if metrics.workers is None:
        return generate_latest(metrics.registry)
    total = _Total()
    for socket in sorted(metrics.workers.glob("*.socket")):
        last, alive = socket.with_suffix(".last"), True
        try:
            with tolerate("a worker did not give its metrics", trio.TooSlowError):
                _replace(last, await _read(socket))
        except ConnectionError:
            alive = False
        for family in text_string_to_metric_families(last.read_text() if last.exists() else ""):
            if alive or family.type in _SUMMED:
                total.add(family)
    return generate_latest(total)


async def _read(socket: Path) -> bytes:
    with trio.fail_after(_REPLY_SECONDS), trio.socket.socket(trio.socket.AF_UNIX) as client:
        await client.connect(str(socket))
        text = b""
        while piece := await client.recv(65_536):
            text += piece
    if not text:
        raise ConnectionResetError
    return text


def _replace(file: Path, text: bytes) -> None:
    """In one step, since other workers read the file."""
    unfinished = file.with_suffix(f".{os.getpid()}")
    unfinished.write_bytes(text)
    unfinished.replace(file)


class _Total:
    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}
        self._values: dict[str, dict[tuple[str, tuple[tuple[str, str], ...]], float]] = {}

    def add(self, family: Metric) -> None:
        if family.name not in self._families:
            self._families[family.name] = Metric(family.name, family.documentation, family.type)
        values = self._values.setdefault(family.name, {})
        for sample in family.samples:
            key = sample.name, tuple(sample.labels.items())
            if family.name.endswith(("_created", "_start_time_seconds")):  # moments, not amounts
                values[key] = min(values.get(key, sample.value), sample.value)
            else:
                values[key] = values.get(key, 0) + sample.value

    def collect(self) -> list[Metric]:
        for name, family in self._families.items():
            for (sample, labels), value in self._values[name].items():
                family.add_sample(sample, dict(labels), value)
        return list(self._families.values())
