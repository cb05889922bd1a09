"""What a course's settings say about a file's path."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from fnmatch import fnmatchcase

from wcmatch import glob

from tutorium.course.settings import CourseSettings, moment
from tutorium.course.sources.tree import normal

EXCLUDED = "it matches `exclude`"
TOOLING = "it is part of the repository, not of the course"
NEAR = 0.8  # difflib's ratio, from which a name may be what a pattern meant

_BUILT = {"_site", "_build", "_book", "_static", "_templates", "_layouts", "venv", "renv"}
_SITE_CODE = re.compile(r"(?:^|/)(?:assets|static|theme|site_libs|[^/]*_files)/.*\.(?:css|[jt]s)$")
_BOILERPLATE = re.compile(
    r"(?i:licen[cs]e(?:-\w+)?|copying|contributing|contributors|code[_-]of[_-]conduct|changelog)"
    r"\.(?i:md|txt|rst)|(?:AUTHORS|CITATION|NOTICE|SECURITY|SOURCE|SUMMARY|TODO)\.\w+"
    r"|requirements[\w-]*\.txt|robots\.txt|CMakeLists\.txt|conf\.py|(?:404|genindex)\.html"
    r"|.*\.(?:min|config|bundle)\.\w+|tutorium\.toml"
)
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
class Unmatched:
    """A pattern in the settings that names no file."""

    setting: str
    pattern: str
    nearest: str | None

    def __str__(self) -> str:
        hint = f" (the nearest name is {self.nearest!r})" if self.nearest else ""
        return f"the `{self.setting}` pattern {self.pattern!r} matches nothing{hint}"

    def nearly_matches(self, path: str) -> bool:
        """Whether the pattern may be a mistyped name of this file, or of one of its folders."""
        meant = [each for each in re.split(r"[/\\]", self.pattern) if each.strip("*. ")]
        names = path.split("/")
        starts = range(len(names) - len(meant) + 1) if meant else ()
        return any(all(map(_is_near, meant, names[start:])) for start in starts)


class Rules:
    def __init__(self, settings: CourseSettings) -> None:
        self._settings = settings
        self.exclude = Patterns(settings.exclude)
        self.include = Patterns(settings.include)
        zone = settings.zone()
        self.releases = {key: moment(at, zone) for key, at in settings.release.items()}
        self._released = {key: Patterns([key]) for key in self.releases}

    def unread(self, path: str) -> str | None:
        """Why a file is not even read."""
        if path in self.exclude:
            return EXCLUDED
        *folders, name = path.split("/")
        is_tooling = _BOILERPLATE.fullmatch(name) or _SITE_CODE.search(path) or _BUILT & {*folders}
        return TOOLING if is_tooling and path not in self.include else None

    def release(self, path: str) -> float:
        return max(
            (at for key, at in self.releases.items() if path in self._released[key]), default=0
        )

    def unmatched(self, paths: Collection[str]) -> list[Unmatched]:
        found = []
        for setting in ("release", "exclude", "include"):
            for pattern in getattr(self._settings, setting):
                if not any(map(Patterns([pattern]).__contains__, paths)):
                    names = {name for path in paths for name in (path, *path.split("/"))}
                    nearest = get_close_matches(pattern, names, 1)
                    found.append(Unmatched(setting, pattern, next(iter(nearest), None)))
        return found


def _is_near(pattern: str, name: str) -> bool:
    """Other numbers are no typing mistake: "week-5" may just not have been written yet."""
    pattern, name = normal(pattern).casefold(), name.casefold()
    if fnmatchcase(name, pattern):
        return True
    meant, stem = (re.sub(r"(?<=.)\.[a-z]\w{0,4}$", "", each) for each in (pattern, name))
    letters, own = (re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", each) for each in (meant, stem))
    firsts = range(max(1, len(own) - len(letters) + 1)) if meant.startswith("*") else [0]
    for part in (own[at : at + len(letters) if "*" in meant else None] for at in firsts):
        same_numbers = re.findall(r"\d+", letters) == re.findall(r"\d+", part)
        is_swap = len(letters) > 3 and sorted(letters) == sorted(part)
        ratio = SequenceMatcher(None, letters, part).ratio()
        if letters and same_numbers and ratio >= (0.7 if is_swap else NEAR):
            return True
    return False
