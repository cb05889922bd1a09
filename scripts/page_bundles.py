"""Joins each page's scripts into one file, and its style sheets into another, under http/web/.

`bundles.json` records what each was made from, so the server can tell one that is out of date.
This runs while the package is built, so it imports only the standard library.
"""

import hashlib
import json
import re
import tempfile
from pathlib import Path

import browser_libraries

WEB = browser_libraries.ROOT / "http/web"
_RECORD = WEB / "bundles.json"
_PAGES = {"learner": "index.html", "teacher": "teacher/index.html"}


def up_to_date() -> bool:
    try:
        bundles = json.loads(_RECORD.read_bytes())
        return all(_digests([*files]) == files for files in bundles.values())
    except FileNotFoundError:
        return False


def make() -> None:
    browser_libraries.gather()
    if up_to_date():
        return
    bundles = {}
    for name, page in _PAGES.items():
        named = re.findall(r'"static/([^"]+\.(?:js|css))"', (WEB / page).read_text("utf-8"))
        files = [page]
        for kind, line in ("js", 'import "./{}";'), ("css", '@import "./{}";'):
            entry = "".join(line.format(each) for each in named if each.endswith(kind))
            files += _bundle(entry, kind, f"{name}.bundle.{kind}")
        bundles[page] = _digests(files)
    _RECORD.write_text(json.dumps(bundles, indent=1), "utf-8")


def _bundle(entry: str, kind: str, output: str) -> list[str]:
    """Returns the output and its inputs. It lies beside them, so relative addresses still hold."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(folder, "inputs.json")
        options = [f"--loader={kind}", f"--outfile={output}", f"--metafile={inputs}"]
        browser_libraries.esbuild(entry, options, WEB)
        read = json.loads(inputs.read_bytes())["inputs"]
    return [output, *(path for path in read if path != "<stdin>")]


def _digests(files: list[str]) -> dict[str, str]:
    return {name: hashlib.sha256((WEB / name).read_bytes()).hexdigest() for name in files}


if __name__ == "__main__":
    make()
