"""Taking the last turn back, to edit its question or to have it answered again. Pure.

A new turn replaces the old one. The old messages are marked deleted, so their order numbers are not
given out again, and the tokens that they cost stay counted.

A whole answer is given up only for another. It stays stored while the new turn runs, and `Draft`
takes one of the two back in the write that ends or suspends the new one.

If the learner answered a quiz or a confirmation in the old turn, asking again copies all up to that
answer into the new turn. They need not answer twice, and the model is not made to
forget an action that was carried out.
"""

from collections.abc import Sequence
from itertools import takewhile
from uuid import UUID

from msgspec.structs import replace

from tutorium.actors.request.history import PAGE_CONTEXT
from tutorium.actors.request.practice import PRACTICE
from tutorium.actors.state import Draft, State
from tutorium.core.errors import CannotTakeBack
from tutorium.core.languages import phrase
from tutorium.core.records import Message, Output, Text, Turn
from tutorium.db.store import Recall


def check(state: State, last: Turn | None, named: UUID, *, edit: bool) -> Turn:
    """Return `last`, the conversation's newest turn, if it may be taken back."""
    if last is None or last.id != named or state.queue:
        raise CannotTakeBack(phrase("Only the last question can be taken back."))
    if last.held:
        raise CannotTakeBack(phrase("Your teacher has answered since."))
    messages = state.messages_of(last.id)
    if not _texts(messages, "user"):
        raise CannotTakeBack("This answer has no question to take back.")
    if not edit and any(each.body.response_id == PRACTICE for each in messages):
        raise CannotTakeBack("A practice run cannot be answered again. Start another.")
    if edit and any(_answer(each).get("confirmed") is True for each in messages):
        raise CannotTakeBack(phrase("This question led to an action that cannot be undone."))
    return last


def replace_turn(draft: Draft, old: Turn, new: Turn, *, same_files: bool = True) -> None:
    """Put the queued turn `new` in the place of the ended turn `old`.

    Without a text of its own it gets the old question.
    """
    messages, again = draft.messages_of(old.id), new.text is None
    if again and old.ending == "done":
        new = replace(new, replaces=old.id)
    else:
        draft.take_back(old.id, answered_again=again)
    if again and (kept := _up_to_last_answer(messages)):
        first = draft.conversation.next_order
        draft.put(replace(new, state="running", first_order=first, context=None))
        draft.edit(new.id, searches=old.searches, citations=old.citations)
        draft.recalls += (Recall(old.id, n, new.id, n) for n in range(1, old.citations + 1))
        for message in kept:
            draft.append(new.id, message.body)
    else:
        question = _texts(messages, "user")[0]
        text = question.text if again else new.text
        if same_files:
            new = replace(new, attachments=question.attachments or ())
        pages = (t.text for t in _texts(messages, "developer") if t.response_id == PAGE_CONTEXT)
        draft.put(replace(new, text=text, context=new.context or next(pages, None)))


def _texts(messages: Sequence[Message], role: str) -> list[Text]:
    return [
        each.body for each in messages if isinstance(each.body, Text) and each.body.role == role
    ]


def _answer(message: Message) -> dict[str, object]:
    """What the learner answered, if this is the output of a client tool."""
    return (message.body.client_answer or {}) if isinstance(message.body, Output) else {}


def _up_to_last_answer(messages: Sequence[Message]) -> list[Message]:
    """With the outputs that follow it, which close the other calls of the same round."""
    end = max((number for number, each in enumerate(messages, 1) if _answer(each)), default=0)
    closing = takewhile(lambda each: isinstance(each.body, Output), messages[end:])
    return [*messages[:end], *closing] if end else []
