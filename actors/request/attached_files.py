"""Which attached files a request shows, and the messages with those files in them. Pure.

A file goes with its own question and the next few, and then leaves the request: a picture costs as
much as a turn's passages. A line in its place lets the model say so, and not guess at it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from msgspec.structs import replace

from tutorium.chatbots.attachments.limits import QUESTIONS_SHOWN
from tutorium.core.languages import phrase
from tutorium.core.records import Attachment, Message, Text
from tutorium.core.text import estimate_tokens
from tutorium.course.formats.marks import fenced

NOT_ALL_SEEN = phrase("The tutor could not see everything that you attached.")

_EARLIER_SHARE = 1 / 3  # the most that earlier questions' files take of the window


@dataclass(frozen=True)
class Opened:
    """Text files are in their messages' texts. A message's `attachments` are the pictures shown."""

    messages: Sequence[Message]
    contents: Mapping[UUID, bytes]
    misses_own: bool = False  # a file of the newest question is not shown


def has_pictures(files: Opened) -> bool:
    texts = (each.body for each in files.messages if isinstance(each.body, Text))
    return any(text.attachments for text in texts)


def _questions(messages: Sequence[Message]) -> list[tuple[int, Text]]:
    """With their places, newest first."""
    return [
        (index, each.body)
        for index, each in reversed(list(enumerate(messages)))
        if isinstance(each.body, Text) and each.body.role == "user" and not each.withheld
    ]


def any_in(messages: Sequence[Message]) -> bool:
    return any(isinstance(each.body, Text) and each.body.attachments for each in messages)


def to_show(messages: Sequence[Message], most_pictures: int, window: int) -> list[UUID]:
    """`window` is the model's, in tokens. The newest question's files come first."""
    shown: list[UUID] = []
    room = window * _EARLIER_SHARE
    for age, (_, question) in enumerate(_questions(messages)[:QUESTIONS_SHOWN]):
        for each in question.attachments or ():
            if each.id in shown:
                continue
            if (each.is_picture and not most_pictures) or (age and each.tokens > room):
                continue
            most_pictures -= each.is_picture
            room -= each.tokens if age else 0
            shown.append(each.id)
    return shown


def opened(messages: Sequence[Message], contents: Mapping[UUID, bytes]) -> Opened:
    """`contents` has the files to show. One that was sent twice is shown where it came last."""
    result, misses_own, unplaced = list(messages), False, dict(contents)
    for age, (index, question) in enumerate(_questions(messages)):
        if not (files := question.attachments):
            continue
        here = {each.id: unplaced.pop(each.id) for each in files if each.id in unplaced}
        misses_own |= not age and len(here) < len(files)
        parts = [question.text, *(_words(each, here.get(each.id), age) for each in files)]
        text = "\n\n".join(filter(None, parts))
        pictures = tuple(each for each in files if each.is_picture and each.id in here)
        result[index] = replace(
            messages[index],
            body=replace(question, text=text, attachments=pictures),
            tokens=estimate_tokens(text) + sum(each.tokens for each in pictures),
        )
    return Opened(result, contents, misses_own)


def _words(attachment: Attachment, data: bytes | None, age: int) -> str:
    label = f'[Attached: "{attachment.name}"'
    if data is None and age:
        return f"{label}. It is no longer shown. If you need it, ask for it to be attached again.]"
    if data is None:
        return f"{label}. You cannot see it, so do not guess at what it holds.]"
    return f"{label}]" if attachment.is_picture else f"{label}]\n{fenced(data.decode())}"


def questions_with_texts(messages: Sequence[Message], files: Opened) -> Sequence[Message]:
    """For search: the newest question with its text files, as if the learner had pasted them."""
    for index, question in _questions(messages)[:1]:
        texts = [
            fenced(files.contents[each.id].decode())
            for each in question.attachments or ()
            if not each.is_picture and each.id in files.contents
        ]
        body = replace(question, text="\n\n".join([question.text, *texts]).strip())
        return [*messages[:index], replace(messages[index], body=body), *messages[index + 1 :]]
    return messages
