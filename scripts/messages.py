"""Finds all that learners read in the source, and brings the catalogues into step with it."""

import json
import re
import sys
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from tutorium.actors.stream.events import ERROR_MESSAGES
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.core.languages import LANGUAGES
from tutorium.http.pages import PHRASE

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = {code: ROOT / f"core/messages/{code}.po" for code in LANGUAGES[1:]}
# Not Babel's reader of JavaScript, which loses its place in regular expressions and templates.
_CALL = re.compile(r'\b(?:t|phrase)\(\s*("(?:[^"\\\n]|\\.)*")\s*[,)]')
_COMPOSED = re.compile(r'\b(?:t|phrase)\(\s*(?:[`\']|"(?:[^"\\\n]|\\.)*"\s*\+)')


def in_source() -> set[str]:
    found = {*ERROR_MESSAGES.values(), ChatbotSettings().initial_message}
    for folder in "actors", "app", "chatbots", "core", "http", "practice":
        for file in (ROOT / folder).rglob("*.py"):
            if b"phrase(" in (source := file.read_bytes()):
                calls = extract("python", BytesIO(source), {"phrase": None})
                found.update(str(call[1]) for call in calls)
    web = ROOT / "http/web"
    for file in web.rglob("*.js"):
        if web / "vendor" not in file.parents and ".bundle" not in file.suffixes:
            script = file.read_text("utf-8")
            if composed := _COMPOSED.search(script):
                sys.exit(f"{file}: give t() one double-quoted string, not {composed[0]}")
            found.update(map(json.loads, _CALL.findall(script)))
    return found | set(PHRASE.findall((web / "index.html").read_text("utf-8")))


def read(file: Path) -> Catalog:
    return read_po(BytesIO(file.read_bytes()), abort_invalid=True)


def write(file: Path, catalogue: Catalog) -> None:
    """Keeps the file's own header, which Babel would fill with placeholders and a date."""
    header = file.read_bytes().partition(b"\n\n")[0].rstrip()
    entries = BytesIO()
    write_po(entries, catalogue, width=0, sort_output=True, omit_header=True)
    file.write_bytes(header + b"\n\n" + entries.getvalue().strip() + b"\n")


def main() -> None:
    wanted = in_source()
    for code, file in CATALOGUES.items():
        catalogue = read(file)
        for english in {str(each.id) for each in catalogue if each.id} - wanted:
            del catalogue[english]
        for english in sorted(wanted):
            if english not in catalogue:
                catalogue.add(english, "")
            if not catalogue[english].string:
                print(f"{code}.po needs: {english}")
        write(file, catalogue)


if __name__ == "__main__":
    main()
