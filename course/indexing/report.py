"""What a teacher is told about a course: what was read, what was not, and what to do about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tutorium.course.formats import FORMATS
from tutorium.course.sources.tree import extension
from tutorium.course.visibility.decision import PART, SWITCHED_OFF, Shelf, as_time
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


def left_out(shelf: Shelf) -> list[str]:
    hidden, held, skipped, flawed, doubted, parts = [], [], [], [], [], []
    removed: Counter[str] = Counter()
    for each in shelf.standings:
        path = each.entry.path
        if each.release:
            held.append((f"{as_time(each.release).astimezone(shelf.zone):%Y-%m-%d %H:%M}", path))
        elif each.state == "hidden":
            hidden.append((each.reason or "", path))
        elif each.reason and each.reason.startswith(PART):
            parts.append((each.reason.removeprefix(PART), path))
        elif each.state == "skipped":
            skipped.append((each.reason or "", path))
        if each.document and (each.state != "hidden" or each.release):
            removed.update(each.document.removed)
            flawed += [(problem, path) for problem in each.document.problems]
        if each.looks_like:
            doubted.append((each.looks_like, path))
    lines = [f"Warning: {each}" for each in shelf.unmatched]
    lines += _grouped("Left out, as {}", hidden, NAMES_PER_LINE)
    if any(reason not in (EXCLUDED, SWITCHED_OFF) for reason, _ in hidden):
        lines.append('To bring a file in: include = ["PATH"]')
    for kind, (noun, advice) in _BLOCKS.items():
        if removed[kind]:
            lines.append(f"Left out of pages: {counted(removed[kind], noun)}. {advice}")
    lines += _grouped("Served, but it looks like {}", doubted, 1000)
    if doubted:
        lines.append('To confirm a file: include = ["PATH"]. To hide it: exclude = ["PATH"]')
    if any(" = [" in line for line in lines):
        lines.append("Put these in the course's table in tutorium.toml; see `tutorium init`.")
    lines += _grouped("Held until {}", held, NAMES_PER_LINE)
    # A file of a kind that is read was meant as material, so it is always named.
    meant = {why for why, path in skipped if extension(path) in FORMATS} - {TOOLING}
    for is_meant, most in ((False, NAMES_PER_LINE), (True, 1000)):
        group = [each for each in skipped if (each[0] in meant) == is_meant]
        lines += _grouped("Not read, as {}", group, most)
    lines += _grouped("Read within {}", parts, NAMES_PER_LINE)
    lines += _grouped("Read, but {}", flawed, 1000)
    return [printable(line) for line in lines]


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
