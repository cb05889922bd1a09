"""Plain text."""

from tutorium.course.formats import Draft
from tutorium.course.formats.markdown import front_matter
from tutorium.course.formats.source import without_marked
from tutorium.course.labels import Censor


def read(text: str, censor: Censor, extension: str = "txt") -> Draft:
    fields, body = front_matter(text)
    return Draft(without_marked(body, censor), fields=fields)
