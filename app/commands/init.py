"""`tutorium init`."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path

from tutorium.chatbots.validation import ConfigError, dotted
from tutorium.config.settings import may_be_course
from tutorium.config.toml_file import absolute, folder_key

_FILE = Path("tutorium.toml")
_MATERIAL = {".md", ".rmd", ".qmd", ".rst", ".html", ".ipynb", ".pdf", ".docx", ".pptx"}


def run(course_dir: Path | None) -> int:
    here = Path.cwd()
    if course_dir is None and any(map(_is_material, here.iterdir())):
        course_dir = here
    folder = absolute(course_dir or "my-course", here)
    if not folder.isprintable():
        raise ConfigError("the course folder's path is not printable text; rename the folder")
    if course_dir is not None and not may_be_course(folder):
        raise ConfigError(f"the course folder {folder} does not exist")
    written = os.path.relpath(folder) if Path(folder).is_relative_to(here) else folder
    blanks = {
        "OFF": "" if course_dir else "#",
        "KEY": dotted((folder_key(folder),)),
        "FOLDER": json.dumps(re.sub("^~", "./~", written), ensure_ascii=False),
    }
    template = (files("tutorium") / "template.toml").read_text(encoding="utf-8")
    try:
        with _FILE.open("x", encoding="utf-8") as file:
            file.write(re.sub(r"@(OFF|KEY|FOLDER)@", lambda blank: blanks[blank[1]], template))
    except FileExistsError:
        raise ConfigError(f"{_FILE} is already here, and was left as it is") from None
    if course_dir is None:
        print(f"Wrote {here / _FILE}. Put your course folder's name in it in place of my-course.")
    else:
        print(f"Wrote {here / _FILE} for the course in {folder}.")
    print("Edit it, then run `tutorium check`.")
    return 0


def _is_material(path: Path) -> bool:
    return path.suffix.lower() in _MATERIAL and path.stem.lower() != "readme"
