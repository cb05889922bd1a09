"""What learners read, in their language: gettext catalogues, keyed by the English text.

The server and the learner's page share them. `scripts/messages.py` updates them from the source.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from babel.messages.pofile import read_po

FOLDER = Path(__file__).parent / "messages"
LANGUAGES = ("en", *sorted(file.stem for file in FOLDER.glob("*.po")))


def phrase(english: str) -> str:
    """Marks a literal for the catalogues. `translate`, or the page, translates it when shown."""
    return english


def translate(english: str, language: str, /, **values: object) -> str:
    """Text that no catalogue has, such as a teacher's, stays as it is. `values` fill `{names}`."""
    text = catalogue(language).get(english, english)
    return text.format_map(values) if values else text


@cache
def catalogue(language: str) -> Mapping[str, str]:
    if language not in LANGUAGES[1:]:
        return {}
    with (FOLDER / f"{language}.po").open("rb") as file:
        usable = (each for each in read_po(file) if each.id and each.string and not each.fuzzy)
        return {str(each.id): str(each.string) for each in usable}
