"""The results as Markdown: the servers side by side, Tutorium's targets, and its limits."""

from harness.stage import NAMES

PEERS = {"openai": 2, "agents": 3.2, "langgraph": 5}  # how many times our CPU each should take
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
    ("server CPU per plain turn, ms", "plain", "cpu_ms", 1),
]
NOTES = {
    ("real", "plain"): (
        "Beside the real turns, Tutorium's plain turn cost {cpu_ms:.1f} ms, {postgres_ms:.1f} ms in"
        " PostgreSQL and {stored_bytes:,.0f} bytes, with p99 pause {pause_p99_ms:,.0f} ms."
    ),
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


def _targets(results):
    """Yields (measure, target, figure, whether it is met)."""
    ours, plain = results.medians("real"), results.medians("real", "plain")
    for peer, times in PEERS.items():
        if ours and (theirs := results.medians("real", peer)):
            ratio = theirs["cpu_ms"] / ours["cpu_ms"]
            title = f"CPU per turn against {NAMES[peer]}"
            yield title, f"1/{times} or less", f"1/{ratio:.1f}", ratio >= times
    for whose, name, most in (("CPU", "cpu_ms", 1.5), ("PostgreSQL's CPU", "postgres_ms", 2)):
        if ours and plain:
            ratio, title = ours[name] / plain[name], f"{whose} against a plain turn"
            yield title, f"{most} times or less", f"{ratio:.2f} times", ratio <= most
    best = max(results.medians("capacity", peer).get("learners", 0) for peer in PEERS)
    if best and (ours := results.medians("capacity")):
        ratio = ours["learners"] / best
        yield "most learners, against the best peer", "3 times", f"{ratio:.1f} times", ratio >= 3
    small, large = (results.medians("scaling", case) for case in ("small", "large"))
    if small and large:
        title = f"CPU per turn at {large['learners']:.0f} learners, against {small['learners']:.0f}"
        figure = f"{large['cpu_ms']:.1f} ms against {small['cpu_ms']:.1f}"
        yield title, "no higher", figure, large["cpu_ms"] <= small["cpu_ms"]
    if locks := results.medians("locks"):
        figure = f"{locks['lock_waits']:.0f} in {locks['samples']:,.0f} samples"
        yield "lock waits, with a pool of 10", "none", figure, locks["lock_waits"] == 0
    for title, part, name, most, unit in (
        ("p99 pause between pieces of text", "real", "pause_p99_ms", 100, " ms"),
        ("database round trips per turn", "trips", "per_turn", 4, ""),
        ("the same for a first turn, with its title", "trips", "per_first_turn", 4, ""),
        ("stored per turn", "real", "stored_bytes", 7_000, " bytes"),
        ("memory per idle short conversation", "memory", "kb_per_idle", 50, " kB"),
        ("memory per plain stream", "plain", "kb_per_stream", 150, " kB"),
    ):
        if (value := results.medians(part).get(name)) is not None:
            yield title, f"{most:,}{unit} or less", f"{value:,.0f}{unit}", value <= most


def markdown(results):
    sizes = {results.medians(p, s).get("learners") for p in ("real", "plain") for s in NAMES} - {
        None
    }
    head = f"at {' or '.join(f'{size:.0f}' for size in sorted(sizes))} learners" if sizes else ""
    targets = [[*row, "met" if met else "**missed**"] for *row, met in _targets(results)]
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
        _table(["measure", "target", "Tutorium", ""], targets),
        "\n".join(notes),
    ]
    return "\n\n".join(filter(None, sections))
