"""What the learner's routes reply with, and how each is made from stored records."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeAlias, assert_never
from uuid import UUID, uuid5

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from tutorium.actors.stream.events import ERROR_MESSAGES
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core import records
from tutorium.db.display import Transcript
from tutorium.http.operations import OneOf

MAX_MESSAGE_CHARACTERS = 32_000

Time: TypeAlias = Annotated[datetime, Meta(tz=True)]
Rating: TypeAlias = Annotated[int, Meta(extra_json_schema={"enum": [1, -1]})]
ErrorCode: TypeAlias = Annotated[str, Meta(extra_json_schema={"enum": list(ERROR_MESSAGES)})]


class _Stored(Struct):
    id: UUID
    created_at: Time
    updated_at: Time
    deleted_at: Time | None


class Conversation(_Stored):
    chatbot_configuration_id: UUID
    course_id: UUID | None
    user_id: UUID | None
    anonymous_token: str | None
    conversation_title: str | None
    course_designer_plan_id: None


class _AnyBody(OneOf):
    __slots__ = ()


class _Body(_Stored):
    chatbot_conversation_message_id: UUID
    response_id: str | None


class TextMessage(_Body, _AnyBody):
    text: str
    message_role: Literal["user", "assistant", "developer"]
    message_is_complete: bool
    used_tokens: int
    attachments: tuple[records.Attachment, ...] | UnsetType = UNSET


class ToolCallMessage(_Body, _AnyBody):
    tool_name: str
    tool_arguments: str
    tool_call_id: str
    tool_kind: records.ToolKind


class ToolOutputMessage(_Body, _AnyBody):
    output: str
    tool_call_id: str
    tool_kind: records.ToolKind
    client_answer: dict[str, Any] | None


class ReasoningMessage(_Body, _AnyBody):
    reasoning_id: str
    summary: str | None


class Message(_Stored):
    conversation_id: UUID
    order_number: int
    turn_id: UUID | None
    rating: Rating | None
    message: _AnyBody


class Citation(_Stored):
    conversation_id: UUID
    conversation_message_id: UUID
    turn_id: UUID
    citation_number: int
    title: str
    heading: str | None
    location: str | None
    content: str
    page_id: str | None
    document_url: str
    course_material_chapter_number: int | None


class Suggestion(_Stored):
    conversation_message_id: UUID
    message: str


class Turn(Struct):
    id: UUID
    state: Literal["queued", "running", "suspended", "ended"]
    ending: records.Ending | None
    error_code: ErrorCode | None
    error_message: str | None
    text: str | None
    attachments: tuple[records.Attachment, ...] | UnsetType = UNSET
    replaces: UUID | UnsetType = UNSET


class Info(Struct):
    chatbot_name: str
    course_name: str | None
    hide_citations: bool
    current_conversation: Conversation | None
    current_conversation_messages: list[Message] | None
    current_conversation_message_citations: list[Citation] | None
    suggested_messages: list[Suggestion] | None
    turns: list[Turn] | None


class InfoPage(Info):
    earlier: Annotated[int | None, Meta(description="The `before` of the page before this one.")]


def _stored(
    id: UUID, created: datetime | None, updated: datetime | None = None
) -> tuple[UUID, datetime, datetime, None]:
    """The fields of `_Stored`."""
    assert created is not None
    return id, created.astimezone(UTC), (updated or created).astimezone(UTC), None


def conversation(record: records.Conversation, token: str | None) -> Conversation:
    kind, _, subject = record.learner.partition(":")
    return Conversation(
        *_stored(record.id, record.created_at, record.updated_at),
        chatbot_configuration_id=record.chatbot_id,
        course_id=stable_id(record.course_id) if record.course_id else None,
        user_id=stable_id(subject) if kind == "user" else None,
        anonymous_token=token if kind == "anon" else None,
        conversation_title=record.title,
        course_designer_plan_id=None,
    )


def _body(record: records.Message) -> _AnyBody:
    body = record.body
    stored = _stored(uuid5(record.id, "body"), record.created_at, record.updated_at)
    common = (*stored, record.id, body.response_id)
    match body:
        case records.Text():
            said = (body.text, body.role, body.complete, record.tokens)
            return TextMessage(*common, *said, body.attachments)
        case records.Call():
            return ToolCallMessage(*common, body.name, body.arguments, body.call_id, body.tool_kind)
        case records.Output():
            answer = body.client_answer
            return ToolOutputMessage(*common, body.output, body.call_id, body.tool_kind, answer)
        case records.Reasoning():
            return ReasoningMessage(*common, body.reasoning_id, " ".join(body.summary) or None)
        case _:
            assert_never(body)


def message(record: records.Message, conversation_id: UUID) -> Message:
    return Message(
        *_stored(record.id, record.created_at, record.updated_at),
        conversation_id=conversation_id,
        order_number=record.order_number,
        turn_id=record.turn_id,
        rating=record.rating,
        message=_body(record),
    )


def citation(record: records.Citation, conversation_id: UUID) -> Citation:
    assert record.message_id and record.turn_id  # both are set when it is stored
    return Citation(
        *_stored(record.id, record.created_at),
        conversation_id=conversation_id,
        conversation_message_id=record.message_id,
        turn_id=record.turn_id,
        citation_number=record.number,
        title=record.title,
        heading=record.heading,
        location=record.location,
        content=record.content,
        page_id=record.page_id,
        document_url=record.url,
        course_material_chapter_number=record.chapter_number,
    )


def suggestion(record: records.Suggestion) -> Suggestion:
    return Suggestion(*_stored(record.id, record.created_at), record.message_id, record.text)


def _turn(record: records.Turn) -> Turn:
    complaint = ERROR_MESSAGES.get(record.error_code or "")
    asked = (record.text, record.attachments or UNSET, record.replaces or UNSET)
    return Turn(record.id, record.state, record.ending, record.error_code, complaint, *asked)


def info(chatbot: Chatbot, transcript: Transcript | None, token: str | None) -> Info:
    course = chatbot.course.name if chatbot.course else None
    about = (chatbot.name, course, chatbot.settings.hide_citations)
    if transcript is None:
        return Info(*about, None, None, None, None, None)
    id = transcript.conversation.id
    suggested = None
    if chatbot.settings.suggestions and all(t.state != "suspended" for t in transcript.turns):
        suggested = [suggestion(each) for each in transcript.suggestions]
    return Info(
        *about,
        conversation(transcript.conversation, token),
        [message(each, id) for each in transcript.messages],
        [citation(each, id) for each in transcript.citations],
        suggested,
        [_turn(each) for each in transcript.turns],
    )


def page(chatbot: Chatbot, transcript: Transcript | None, token: str | None) -> InfoPage:
    earlier = transcript.start if transcript and transcript.start > 1 else None
    return InfoPage(**asdict(info(chatbot, transcript, token)), earlier=earlier)
