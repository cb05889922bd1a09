"""What a teacher is told about a course: what was read, what was not, and what to do about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tutorium.course.formats import FORMATS, PICTURE
from tutorium.course.sources.exports import zone_question
from tutorium.course.sources.tree import extension
from tutorium.course.visibility.decision import PART, SWITCHED_OFF, Decision, Verdict, as_time
from tutorium.course.visibility.rules import EXCLUDED, TOOLING

NAMES_PER_LINE = 12

_BLOCKS = {
    "solutions": ("solution", 'To bring them in: show = ["solutions"]'),
    "notes": ("instructor or speaker note", 'To bring them in: show = ["notes"]'),
    "hidden": ("hidden slide or block", "Unhide them in their files to bring them in."),
}


def counted(number: int, noun: str) -> str:
    plural = noun.replace("slide or", "slides or") + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def left_out(decision: Decision) -> list[str]:
    hidden, scheduled, skipped, flawed, held, parts = [], [], [], [], [], []
    removed: Counter[str] = Counter()
    for each in decision.verdicts:
        path, reason = each.entry.path, each.reason or ""
        if each.release:
            due = as_time(each.release).astimezone(decision.settings.zone())
            scheduled.append((f"{due:%Y-%m-%d %H:%M}", path))
        elif each.is_held:
            held.append((reason, path))
        elif each.state == "hidden":
            hidden.append((reason, path))
        elif reason.startswith(PART):
            parts.append((reason.removeprefix(PART), path))
        elif each.state == "skipped":
            skipped.append((reason, path))
        if each.page and (each.state != "hidden" or each.release):
            removed.update(each.page.removed)
            flawed += [(problem, path) for problem in problems_of(each)]
    lines = [f"Warning: {each}" for each in warnings_of(decision)]
    lines += _grouped("Left out, as {}", hidden, NAMES_PER_LINE)
    if any(reason not in (EXCLUDED, SWITCHED_OFF) for reason, _ in hidden):
        lines.append('To bring a file in: include = ["PATH"]')
    for kind, (noun, advice) in _BLOCKS.items():
        if removed[kind]:
            lines.append(f"Left out of pages: {counted(removed[kind], noun)}. {advice}")
    lines += _grouped("Held until you confirm it, as {}", held, 1000)
    if held:
        lines.append('To confirm a file: include = ["PATH"]. To hide it: exclude = ["PATH"]')
    if any(" = [" in line for line in lines):
        lines.append("Put these in the course's table in tutorium.toml; see `tutorium init`.")
    lines += _grouped("Held until {}", scheduled, NAMES_PER_LINE)
    # A file of a kind that is read was meant as material, so it is always named.
    meant = {why for why, path in skipped if extension(path) in FORMATS} - {TOOLING, PICTURE}
    for is_meant, most in ((False, NAMES_PER_LINE), (True, 1000)):
        group = [each for each in skipped if (each[0] in meant) == is_meant]
        lines += _grouped("Not read, as {}", group, most)
    lines += _grouped("Read within {}", parts, NAMES_PER_LINE)
    lines += _grouped("Read, but {}", flawed, 1000)
    return [printable(line) for line in lines]


def warnings_of(decision: Decision) -> list[str]:
    question = zone_question(each.entry.place for each in decision.verdicts if each.is_due)
    return [*map(str, decision.unmatched), *filter(None, [question])]


def problems_of(verdict: Verdict) -> list[str]:
    """What was not read of a page, or was guessed at."""
    newer = verdict.entry.problem and f"its new version was not read, as {verdict.entry.problem}"
    return [*filter(None, [newer]), *(verdict.page.problems if verdict.page else ())]


def printable(text: str) -> str:
    """A file's name or title must not be able to steer the terminal."""
    return "".join(each if each.isprintable() or each in "\n\t" else " " for each in text)


def _grouped(lead: str, reasons: Iterable[tuple[str, str]], most: int) -> list[str]:
    """One line for each reason. Files past `most` are counted by kind."""
    groups = defaultdict(list)
    for reason, path in reasons:
        groups[reason].append(path.replace("\n", " "))
    lines = []
    for reason, paths in sorted(groups.items()):
        line = f"{lead.format(reason)}: {', '.join(paths[:most])}"
        if rest := Counter(f".{extension(each)}".rstrip(".") or "other" for each in paths[most:]):
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in rest.most_common())
            line += f" and {rest.total():,} more ({kinds})"
        lines.append(line)
    return lines
