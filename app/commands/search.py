"""`tutorium search`: what the tutor would find. Only results go to standard output."""

import io
import json
import sys
import textwrap
from collections.abc import Iterable, Sequence

import trio

from tutorium.course.material import Hit
from tutorium.course.offline import read_course
from tutorium.course.report import printable
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings

EXCERPT_CHARS = 300


def run(
    course: CourseSettings, search: SearchSettings, question: str | None, top: int, as_json: bool
) -> int:
    """Answer `question`, or each line of standard input. Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if top < 1:
            raise CourseError("--top must be 1 or more")
        trio.run(_search, course, search, question, top, as_json)
    except CourseError as error:
        _say(f"tutorium: {printable(str(error))}")
        return 1
    except BrokenPipeError:  # `| head` has seen enough
        sys.stdout = None
    return 0


async def _search(
    settings: CourseSettings, search: SearchSettings, question: str | None, top: int, as_json: bool
) -> None:
    async with read_course(settings, search, _say) as course:
        if not await course.outline():
            raise CourseError(f"{settings.folder} has no pages that learners may see")
        for asked in _typed_questions() if question is None else [question]:
            hits = await course.search(asked, top)
            if as_json:
                print(json.dumps([_as_json(hit) for hit in hits]), flush=True)
            elif asked.strip():
                print(printable(_as_text(asked, hits)), flush=True)


def _typed_questions() -> Iterable[str]:
    if sys.stdin.isatty():
        _say("Type a question on each line; Ctrl+D ends.")
    return (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _as_json(hit: Hit) -> dict[str, object]:
    page = hit.passage.page
    score = round(hit.score, 4)
    return {"path": page.path, "title": page.title, "text": hit.passage.text, "score": score}


def _as_text(question: str, hits: Sequence[Hit]) -> str:
    lines = [f"\n{question}"]
    if not any(hit.relevant for hit in hits):
        lines.append("The course doesn't seem to cover this." + " The nearest:" * bool(hits))
    for number, hit in enumerate(hits, 1):
        passage = hit.passage
        names = dict.fromkeys([passage.page.title, passage.heading, passage.location])
        weak = "" if hit.relevant else ", weak"
        lines.append(f"\n{number}. {' > '.join(filter(None, names))} ({hit.score:.2f}{weak})")
        lines.append(f"   {passage.url or passage.page.path}")
        excerpt = " ".join(passage.text.split())
        excerpt = excerpt[:EXCERPT_CHARS] + "..." * (len(excerpt) > EXCERPT_CHARS)
        lines += textwrap.wrap(excerpt, 96, initial_indent="   ", subsequent_indent="   ")
    return "\n".join(lines)
