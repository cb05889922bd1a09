"""What an HTML element's name and attributes say of it, in a web page or in Markdown."""

import re
from collections.abc import Mapping

from tutorium.course.document import Mark
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name

CAPTIONS = ("title", "name", "label", "summary", "caption", "header")


def kind_of_element(name: str, attributes: Mapping[str, str]) -> Mark | None:
    """Why an element may not be for learners."""
    kinds = [kind_of_name(name)]
    for key in (
        "class",
        "classname",
        "variant",
        "type",
        "data-type",
        "audience",
        "role",
        "epub:type",
    ):
        names = attributes.get(key, "").split()
        # Themes put classes like "has-solutions" on the whole page.
        kinds += [kind_of_name(each) for each in names if name not in ("body", "html", "main")]
    kinds += [kind_of_label(attributes[key]) for key in CAPTIONS if key in attributes]
    if not re.fullmatch(r"a|h[1-6]", name):  # whose ids are made from their words
        kinds.append(kind_of_label(attributes.get("id", ""), strict=False))
    style = attributes.get("style", "")
    if "hidden" in attributes or re.search(r"display\W+none|visibility\W+hidden", style):
        kinds.append("hidden")
    if attributes.get("data-visibility") == "hidden":  # reveal.js
        kinds.append("hidden")
    return first_kind(kinds)
