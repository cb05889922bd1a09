"""Routes that start, answer, follow and stop turns."""

import hashlib
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias
from uuid import UUID

import msgspec
import trio
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace
from quart import Blueprint, Response, request

from tutorium.actors import commands
from tutorium.actors.commands import Answer, Idempotency, Send, WhenBusy
from tutorium.actors.stream.turn_log import Cursor
from tutorium.actors.turn.practice import NOTHING_TO_PRACTISE
from tutorium.chatbots.attachments.limits import MAX_COUNT, TOO_MANY
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.tools.course import page_context
from tutorium.core.errors import Invalid, NotFound
from tutorium.core.languages import phrase, translate
from tutorium.core.records import Principal, TurnOptions
from tutorium.core.text import clean
from tutorium.http.learner.after_turn import PREFERENCE, after_turn_if_preferred
from tutorium.http.learner.language import language_of
from tutorium.http.learner.ndjson import Events, stream
from tutorium.http.learner.practice import StartPractice, as_run, run_if_asked
from tutorium.http.learner.shapes import MAX_MESSAGE_CHARACTERS
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services

MAX_KEY_CHARACTERS = 200
MAX_ANSWER_BYTES = 128_000

_ONCE = {
    "Idempotency-Key": f"Up to {MAX_KEY_CHARACTERS} characters. A repeat gets the same stream.",
    "Prefer": f"With `{PREFERENCE}`, the last line may have getAfterTurn's reply as `after_turn`.",
}
# The route checks these itself, to refuse in words that suit a learner.
_Words: TypeAlias = Annotated[str, Meta(extra_json_schema={"maxLength": MAX_MESSAGE_CHARACTERS})]
_Files: TypeAlias = Annotated[list[UUID], Meta(extra_json_schema={"maxItems": MAX_COUNT})]


class PageContext(Struct):
    page_id: Annotated[str, Meta(max_length=2_000)] | None = None


class SendMessage(Struct):
    message: _Words
    page_context: PageContext | None = None
    when_busy: WhenBusy = "enqueue"
    attachments: _Files | UnsetType = UNSET


class AskAgain(Struct):
    turn_id: UUID
    message: _Words | None = None  # None asks the same question
    page_context: PageContext | None = None
    attachments: _Files | UnsetType = UNSET  # left out, the question keeps those that it had


class AnswerData(Struct):
    result: dict[str, Any]


class ClientAnswer(Struct):
    type: Literal["Data"]
    data: AnswerData


class ToolResponse(Struct):
    tool_call_id: str
    tool_name: str
    answer: ClientAnswer


class Stop(Struct):
    turn_id: UUID | None = None


class _From(Struct):
    after: Annotated[
        str | None, Meta(description="A cursor. By default, all of the running or newest turn.")
    ] = None


def _idempotency(body: Struct) -> Idempotency | None:
    key = request.headers.get("Idempotency-Key")
    if key is None:
        return None
    if not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise Invalid(f"An Idempotency-Key has 1 to {MAX_KEY_CHARACTERS} characters.")
    canonical = msgspec.json.encode(body, order="sorted")
    return Idempotency(clean(key), hashlib.sha256(canonical).hexdigest())


def _is_compat(chatbot: Chatbot) -> bool:
    """Our own page resumes streams, and closes them on purpose, whatever the chatbot's setting."""
    return chatbot.settings.compat and request.headers.get("X-Requested-With") != "tutorium"


async def _command(chatbot: Chatbot, principal: Principal, body: SendMessage | AskAgain) -> Send:
    if len(body.attachments or ()) > MAX_COUNT:
        raise Invalid(TOO_MANY)
    if body.message is None and body.attachments is not UNSET:
        raise Invalid("`attachments` needs a `message`, which may be empty.")
    if body.message is not None:
        if not body.message.strip() and not body.attachments:
            raise Invalid("The message is empty.")
        if len(body.message) > MAX_MESSAGE_CHARACTERS:
            raise Invalid(f"The message is too long: over {MAX_MESSAGE_CHARACTERS} characters.")
    reference = body.page_context.page_id if body.page_context else None
    page = await chatbot.course.page(reference) if chatbot.course and reference else None
    return Send(
        principal,
        body.message,
        page_context(page.info) if page else None,
        body.when_busy if isinstance(body, SendMessage) else "reject",
        TurnOptions(
            resettable=not _is_compat(chatbot),
            page=page.info.path if page else None,
            language=language_of(chatbot),
        ),
        _idempotency(body),
    )


def turn_routes(services: Services) -> Blueprint:
    routes = Blueprint("turns", __name__, url_prefix="/<bot>/conversations/<uuid:conversation>")
    registry, access = services.registry, services.access

    async def submit(
        chatbot: Chatbot,
        conversation: UUID,
        command: Send | Answer,
        files: list[UUID] | UnsetType = UNSET,
    ) -> Response:
        compat, refusal = _is_compat(chatbot), None
        if isinstance(command, Send) and not (compat or files):
            command = await run_if_asked(services, chatbot, command)
        if files is not UNSET and isinstance(command, Send):
            try:
                named = await services.intake.named(chatbot, command.principal.key, files)
                command = replace(command, attachments=named)
            except Invalid as error:
                refusal = error

        async def admit() -> None:
            if refusal:  # only here, so that the repeat of an accepted message outranks it
                raise refusal
            await services.admit(chatbot, command.principal)

        def hang_up(turn_id: UUID) -> None:
            if compat:
                registry.stop_soon(chatbot, conversation, commands.Stop(command.principal, turn_id))

        try:
            reader = await registry.submit(
                chatbot, conversation, command, admit=admit, resettable=not compat
            )
        except trio.Cancelled:  # the actor goes on to store the message
            if isinstance(command, Send):
                hang_up(command.turn_id)
            raise
        turn_id = reader.turn_id
        after = after_turn_if_preferred(services, chatbot, command.principal, conversation, turn_id)
        return stream(reader, partial(hang_up, turn_id), after)

    @routes.post("/send-message")
    @operation("owner", headers=_ONCE)
    async def send_message(
        bot: str, conversation: UUID, sent: Body[SendMessage | _Words]
    ) -> Events:
        """Send a message, and stream its turn."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        data = await sent.read()
        body = SendMessage(data) if isinstance(data, str) else data
        send = await _command(chatbot, principal, body)
        return await submit(chatbot, conversation, send, body.attachments)

    @routes.post("/ask-again")
    @operation("owner", headers=_ONCE)
    async def ask_again(bot: str, conversation: UUID, sent: Body[AskAgain]) -> Events:
        """Replace the last turn, to edit its question or to have it answered again."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        body = await sent.read()
        send = await _command(chatbot, principal, body)
        command = commands.AskAgain(**asdict(send), replaces=body.turn_id)
        return await submit(chatbot, conversation, command, body.attachments)

    @routes.post("/practice")
    @operation("owner", headers=_ONCE)
    async def practise(bot: str, conversation: UUID, sent: Body[StartPractice | None]) -> Events:
        """Start a practice run, and stream it up to its first question."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        body, paths = await sent.read() or StartPractice(), None
        if body.page_id is not None:
            page = await chatbot.course.page(body.page_id) if chatbot.course else None
            paths = [page.info.path] if page else []
        options = TurnOptions(resettable=not _is_compat(chatbot), language=language_of(chatbot))
        text = translate(phrase("Quiz me"), options.language)
        send = Send(principal, text, options=options, idempotency=_idempotency(body))
        if run := await as_run(services, chatbot, send, paths, body.count):
            return await submit(chatbot, conversation, run)
        await services.owned(bot, conversation)
        chatbot.check_open()
        raise NotFound(NOTHING_TO_PRACTISE)

    @routes.post("/tool-response")
    @operation("owner", headers=_ONCE)
    async def answer_tool(bot: str, conversation: UUID, sent: Body[ToolResponse]) -> Events:
        """Answer a waiting client tool."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        body = await sent.read(MAX_ANSWER_BYTES)
        result = body.answer.data.result
        command = Answer(principal, body.tool_call_id, body.tool_name, result, _idempotency(body))
        return await submit(chatbot, conversation, command)

    @routes.get("/events")
    @operation("owner")
    async def follow_turn(bot: str, conversation: UUID, query: QueryString[_From]) -> Events:
        """Resume a stream."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        after = Cursor.parse(text) if (text := query.read().after) else None
        return stream(await registry.follow(chatbot, principal, conversation, after))

    @routes.post("/stop")
    @operation("owner")
    async def stop_turn(bot: str, conversation: UUID, sent: Body[Stop | None]) -> None:
        """Stop the running turn."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        body = await sent.read(1_000) or Stop()
        await registry.stop(chatbot, conversation, commands.Stop(principal, body.turn_id))

    return routes
