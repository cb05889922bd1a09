"""`tutorium serve`."""

import gc
import resource
import signal
import socket
from contextlib import suppress

import trio

from tutorium.chatbots.validation import ConfigError
from tutorium.commands import workers
from tutorium.commands.teacher_link import teacher_line
from tutorium.config.settings import Config
from tutorium.core import worker_metrics
from tutorium.http.starting import answer_until
from tutorium.logs import log_to_stderr
from tutorium.responses.hosting import listen
from tutorium.wiring import open_tutor, sole_error

_FILES_PER_TURN = 2  # the learner's connection and the model's
_SPARE_FILES = 200


def _say(line: str) -> None:
    print(line, flush=True)


def run(config: Config, host: str, port: int, worker_count: int) -> int:
    log_to_stderr()
    # Until the server is up there is nothing to drain, so this stops it as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if (assignment := workers.assignment()) is not None:
        with assignment.hold_database(config):
            trio.run(_start, config, assignment.listener, assignment)
        return 0
    if worker_count > 1 and config.server.redis_url is None:
        raise ConfigError("--workers needs Redis or Valkey between them: set TUTORIUM_REDIS_URL")
    _raise_file_limit(config)
    with listen(host, port) as listener:
        if worker_count > 1:
            return workers.supervise(config, listener, worker_count, _say)
        trio.run(_start, config, listener, None)
    return 0


def _raise_file_limit(config: Config) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    wanted = max(soft, 10_240) if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    if 0 < soft < _FILES_PER_TURN * config.server.max_running_turns + _SPARE_FILES:
        _say(
            f"The limit of {soft} open files allows about"
            f" {max(soft - _SPARE_FILES, 0) // _FILES_PER_TURN} answers at once."
            " Raise it with `ulimit -n`, or LimitNOFILE in systemd."
        )


async def _start(
    config: Config, listener: socket.socket, worker: workers.Assignment | None
) -> None:
    opened = trio.Event()
    try:
        async with trio.open_nursery() as nursery:
            if worker is None or worker.speaks:  # a later one leaves the socket to those before it
                nursery.start_soon(answer_until, opened, listener)
            await _serve(config, listener, worker, opened)
    except BaseExceptionGroup as group:
        error = sole_error(group)
        raise error from error.__cause__


async def _serve(
    config: Config, listener: socket.socket, worker: workers.Assignment | None, opened: trio.Event
) -> None:
    def report(line: str) -> None:
        if worker is None or worker.speaks:
            _say(line)

    async with open_tutor(config, report=report) as tutor, trio.open_nursery() as nursery:
        opened.set()
        if worker is not None:
            metrics = tutor._services.registry.node.metrics
            await nursery.start(worker_metrics.offer, metrics, worker.metrics)
        for chatbot in tutor._services.chatbots:
            how = f"model {chatbot.model.settings.model}" if chatbot.model else "quote mode"
            report(f"{chatbot.name}: {how}".rstrip())
        # What exists by now lives for ever, and streams make much short-lived garbage.
        gc.collect()
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        stop = trio.Event()
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

            async def obey_signals() -> None:
                await anext(signals)
                if worker is None and (running := len(tutor._services.registry.node.running)):
                    with suppress(OSError):  # Ctrl-C may have ended the reader of a pipe too
                        _say(
                            f"Finishing {running} running answer(s). Press Ctrl-C to stop at once."
                        )
                stop.set()
                await anext(signals)
                nursery.cancel_scope.cancel()

            async def serve(task_status: trio.TaskStatus[str]) -> None:
                await tutor._serve(listener, stop.wait, task_status)
                nursery.cancel_scope.cancel()

            nursery.start_soon(obey_signals)
            address = await nursery.start(serve)
            if worker is None or worker.speaks:
                _say(await teacher_line(tutor._services.database, address))
            if worker is None:
                _say(f"Tutorium is ready at {address}")
            else:
                await worker.serve_parent()
                stop.set()
            await trio.sleep_forever()
