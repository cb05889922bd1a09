"""`tutorium load`."""

import resource
import sys
from contextlib import suppress
from functools import partial

import msgspec
import trio

from tutorium.load import LoadError, LoadReport, run_load

_FILES_PER_LEARNER = 2  # a stream, and a Stop beside it
_SPARE_FILES = 300


def run(
    url: str,
    *,
    learners: int,
    turns: int,
    ramp_seconds: float,
    seed: int,
    chatbot: str | None,
    class_code: str | None,
    as_json: bool,
) -> int:
    try:
        _allow_files(learners)
        report = trio.run(
            partial(
                run_load,
                url,
                learners=learners,
                turns=turns,
                ramp_seconds=ramp_seconds,
                seed=seed,
                chatbot=chatbot,
                class_code=class_code,
                progress=_show_progress,
            )
        )
    except LoadError as error:
        print(f"tutorium: {error}", file=sys.stderr)
        return 1
    except BaseExceptionGroup as group:
        if group.subgroup(KeyboardInterrupt) is None:
            raise
        raise KeyboardInterrupt from None
    finally:
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr, flush=True)
    print(msgspec.json.encode(report).decode() if as_json else report)
    return 0 if report.ok else 1


def _allow_files(learners: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_PER_LEARNER * learners + _SPARE_FILES
    if 0 < soft < wanted:
        wanted = min(wanted, hard) if hard > 0 else wanted
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
        if soft < learners + _SPARE_FILES:
            raise LoadError(
                f"the limit of {soft} open files is too low for {learners} learners;"
                " raise it with `ulimit -n`"
            )


def _show_progress(report: LoadReport) -> None:
    faults = sum(report.failures.values()) + sum(report.misses.values())
    line = f"{report.seconds:.0f} s: {report.turns} of {report.planned_turns} turns"
    print(f"{line}, {faults} failures", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
