"""The results as Markdown: the servers side by side, and Tutorium under other loads."""

from harness.stage import NAMES

SIDE_BY_SIDE = [
    ("server CPU per turn, ms", "real", "cpu_ms", 1),
    ("p99 time to first delta, ms", "real", "first_p99_ms", 0),
    ("p99 pause between pieces of text, ms", "real", "pause_p99_ms", 0),
    ("p99 time to the end, ms", "real", "end_p99_ms", 0),
    ("most learners with p99 first delta under 1 s", "capacity", "learners", 0),
    ("database round trips per turn", "trips", "per_turn", 0),
    ("PostgreSQL's CPU per turn, ms", "real", "postgres_ms", 1),
    ("stored per turn, bytes", "real", "stored_bytes", 0),
    ("write-ahead log per turn, bytes", "real", "wal_bytes", 0),
    ("memory per stream, kB", "real", "kb_per_stream", 0),
]
NOTES = {
    ("real", "plain"): (
        "Beside the real turns, Tutorium's plain turn cost {cpu_ms:.1f} ms, {postgres_ms:.1f} ms in"
        " PostgreSQL and {stored_bytes:,.0f} bytes, with p99 pause {pause_p99_ms:,.0f} ms."
    ),
    ("memory", "tutorium"): "An idle short conversation held {kb_per_idle:.0f} kB.",
    ("crowd", "tutorium"): (
        "With {conversations:,.0f} conversations open, the process held {mb:,.0f} MB"
        " ({resting_mb:,.0f} MB at rest). {learners:.0f} learners among them cost {cpu_ms:.1f} ms"
        " per turn, with p99 first delta {first_p99_ms:,.0f} ms and pause {pause_p99_ms:,.0f} ms."
    ),
    ("overload", "tutorium"): (
        "With `max_running_turns = {limit:.0f}`, {admitted:.0f} sends were admitted and"
        " {refused:.0f} got 503, in {refusal_p99_ms:,.0f} ms (p99); {without_retry_after:.0f} of"
        " those lacked `Retry-After`, and {refused_yet_stored:.0f} were stored. Running turns had"
        " a p99 pause of {pause_p99_ms:,.0f} ms and ended in {end_p99_ms:,.0f} ms."
    ),
    ("workers", "tutorium"): (
        "With `--workers 2`, {learners:.0f} learners cost {cpu_ms:.1f} ms per turn in all, with"
        " p99 first delta {first_p99_ms:,.0f} ms and pause {pause_p99_ms:,.0f} ms. Redis was left"
        " with {redis_keys:.0f} keys, {redis_keys_without_expiry:.0f} of them without expiry."
    ),
    **dict.fromkeys(
        [("history", "short"), ("history", "long")],
        "After {stored_turns:,.0f} stored turns, an unpaced turn cost {held_cpu_ms:.1f} ms, and"
        " {held_postgres_ms:.1f} ms in PostgreSQL; {reloaded_cpu_ms:.1f} and"
        " {reloaded_postgres_ms:.1f} ms when the conversation had to be loaded first.",
    ),
}


def _table(head, rows):
    lines = [head, ["-"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _side_by_side(results):
    for title, part, name, digits in SIDE_BY_SIDE:
        values = [results.medians(part, server).get(name) for server in NAMES]
        if any(value is not None for value in values):
            yield [title, *("" if v is None else f"{v:,.{digits}f}" for v in values)]


def markdown(results):
    learners = results.medians("real").get("learners")
    head = f"at {learners:.0f} learners" if learners else ""
    runs = (
        f"{part} {min(map(len, cases.values()))}" for part, cases in results.data["parts"].items()
    )
    notes = (
        f"- {text.format(**figures)}"
        for case, text in NOTES.items()
        if (figures := results.medians(*case))
    )
    sections = [
        f"{results.data.get('machine', '')} Runs: {', '.join(runs)}.",
        _table([head, *NAMES.values()], list(_side_by_side(results))),
        "\n".join(notes),
    ]
    return "\n\n".join(filter(None, sections))
