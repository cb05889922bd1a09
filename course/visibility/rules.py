"""What a course's settings, and a file's name, say about whether learners may see it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wcmatch import glob

from tutorium.course.document import Place
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.kinds import without_archives
from tutorium.course.sources.tree import normal
from tutorium.course.visibility.labels import kind_of_label, kind_of_path

EXCLUDED = "it matches `exclude`"
TOOLING = "it is part of the repository, not of the course"

_BUILT = {"_site", "_build", "_book", "_static", "_templates", "_layouts", "venv", "renv"}
_SITE_CODE = re.compile(r"(?:^|/)(?:assets|static|theme|site_libs|[^/]*_files)/.*\.(?:css|[jt]s)$")
_BOILERPLATE = re.compile(
    r"(?i:licen[cs]e(?:-\w+)?|copying|contributing|contributors|code[_-]of[_-]conduct|changelog)"
    r"\.(?i:md|txt|rst)|(?:AUTHORS|CITATION|NOTICE|SECURITY|SOURCE|SUMMARY|TODO)\.\w+"
    r"|requirements[\w-]*\.txt|robots\.txt|CMakeLists\.txt|conf\.py|(?:404|genindex)\.html"
    r"|.*\.(?:min|config|bundle)\.\w+|tutorium\.toml"
)
_SAYS = {"solutions": "solutions", "notes": "it is for teachers", "hidden": "draft or private"}
_FLAGS = glob.GLOBSTAR | glob.IGNORECASE | glob.DOTGLOB | glob.FORCEUNIX


class Patterns:
    """Like .gitignore: a folder stands for all in it, and a bare name matches at any depth."""

    def __init__(self, patterns: Iterable[str]) -> None:
        globs = []
        for given in patterns:
            pattern = normal(given.strip()).replace("\\", "/").rstrip("/")
            anywhere = "" if "/" in pattern else "**/"
            pattern = pattern.removeprefix("./").lstrip("/")
            for form in (pattern, glob.escape(pattern, unix=True)):  # a name may hold [brackets]
                globs += [f"{anywhere}{form}", f"{anywhere}{form}/**"] if form else []
        self._matcher = glob.compile(globs, flags=_FLAGS, limit=0) if globs else None

    def __contains__(self, path: str) -> bool:
        return self._matcher is not None and self._matcher.match(path)


@dataclass(frozen=True, slots=True)
class Verdict:
    """What can be said of a file without reading it."""

    hidden: str | None = None  # the reason
    forced: bool = False  # the teacher's `include` names it
    skipped: str | None = None  # why it cannot be read, or is no material

    @property
    def is_read(self) -> bool:
        """A hidden file is read too, so that a teacher can look at it and switch it on."""
        return not self.skipped and self.hidden not in (EXCLUDED, TOOLING)


class Rules:
    def __init__(self, settings: CourseSettings) -> None:
        self.exclude = Patterns(settings.exclude)
        self.include = Patterns(settings.include)
        self._show = settings.show

    def judge(self, path: str, place: Place | None = None, *, repository: bool = True) -> Verdict:
        if path in self.exclude:
            return Verdict(EXCLUDED)
        if path in self.include:
            return Verdict(forced=True)
        *folders, name = path.split("/")
        is_tooling = _BOILERPLATE.fullmatch(name) or _SITE_CODE.search(path)
        if repository and (is_tooling or not _BUILT.isdisjoint(folders)):
            return Verdict(TOOLING)
        if place and (place.hidden or place.doubt):
            return Verdict(place.hidden or place.doubt)
        if (kind := kind_of_path(without_archives(path))) and kind not in self._show:
            return Verdict(f"its name says {_SAYS[kind]}")
        for label in filter(None, (place.label, place.chapter) if place else ()):
            if (kind := kind_of_label(label)) and kind not in self._show:
                return Verdict(f"it is listed under {label!r}")
        return Verdict()
