"""Captions. A passage is a minute or so of speech, cited by the time at which it begins."""

import html
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tutorium.course.document import LeftOut
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import PLACE, plain
from tutorium.course.formats.notation import prose

# A passage ends at the first full stop after the lesser length, or else at the greater.
SECONDS = (45, 90)
CHARS = (600, 1000)

_TIMING = re.compile(
    r"^(?:[ \t]*\d+[ \t]*\n)?[ \t]*((?:\d{1,3}:)?\d\d?:\d\d?)(?:[.,:]\d+)?"
    r"(?:[ \t]*-+>.*|,\d+:[\d:.]+[ \t]*$)",
    re.MULTILINE,
)
_VIDEO = re.compile(
    r"(?im)^(?:NOTE\s+|WEBVTT\W+)?(?:(?:video|url|source|link):\s*(\S+[./]\S+)|(https?://\S+))\s*$"
)
# As yt-dlp names them: "Lecture 1 [dQw4w9WgXcQ].en.vtt".
_NAME = re.compile(r"(.*?)(?: \[([\w-]{11})\])?(?:\.[a-z]{2}(?:-\w+)?)?")
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]*)>")
_MARKUP = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[. ][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")


def read(text: str, path: str) -> PageDraft:
    opening, *cues = _TIMING.split(text)
    if not cues:
        raise LeftOut("it has no timed captions")
    passages: list[tuple[int, str]] = []
    for second, line in _lines(cues):
        start, said = passages[-1] if passages else (0, "")
        limit = not said.endswith((".", "?", "!", "。"))
        if said and 0 <= second - start < SECONDS[limit] and len(said) < CHARS[limit]:
            passages[-1] = start, f"{said} {line}"
        else:
            passages.append((second, line))
    draft = PageDraft("\n\n".join(f"{PLACE}{_clock(at)}\n{prose(said)}" for at, said in passages))
    if name := _NAME.fullmatch(PurePosixPath(path).stem):
        draft.name = name[1]
        draft.fields = {"url": f"https://www.youtube.com/watch?v={name[2]}"} if name[2] else {}
    if video := _VIDEO.search(opening):
        draft.fields = {"url": video[1] or video[2]}
    if text.count("-->") > len(cues) // 2:
        draft.problems.append("some of its captions have a time that cannot be read")
    return draft


def _lines(cues: list[str]) -> Iterator[tuple[int, str]]:
    shown: list[str] = []
    speaker = ""
    for clock, cue in zip(cues[::2], cues[1::2], strict=True):
        second = sum(int(part) * 60**n for n, part in enumerate(reversed(clock.split(":"))))
        # After an empty line come comments, and the name of the next cue.
        said, _, rest = cue.lstrip("\n").partition("\n\n")
        if "-->" in rest:
            said += "\n" + rest.rpartition("-->")[2].partition("\n")[2].partition("\n\n")[0]
        if (voice := _VOICE.search(said)) and voice[1] != speaker:
            speaker, said = voice[1], _VOICE.sub(r"\1: ", said)
        lines = [
            " ".join(plain(html.unescape(each)).split())
            for each in _MARKUP.sub("", said).split("\n")
        ]
        lines = [line for line in lines if line]
        # Automatic captions scroll: each cue begins with the last line of the one before.
        yield from ((second, line) for line in lines[lines[:1] == shown[-1:] :])
        shown = lines or shown


def _clock(second: int) -> str:
    hours, minutes, seconds = second // 3600, second // 60 % 60, second % 60
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
