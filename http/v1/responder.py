"""The handler behind `/v1/responses`: each response is a turn, or a stretch of one.

The stored responses are the caller's history, and a conversation is the tutor's working copy of
it, with its searches too. So any conversation may be erased: the next request then starts a new
one from the responses. That is also how a second continuation forks.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

import trio

from tutorium.actors.commands import Answer, Delete, Send, Stop
from tutorium.actors.registry import Registry
from tutorium.actors.request.history import open_calls
from tutorium.actors.stream.reader import Reader
from tutorium.chatbots.attachments.intake import AttachmentIntake
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core import errors
from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.core.records import Body, Principal, Text, api_user
from tutorium.core.telemetry import tolerate
from tutorium.db.display import Display
from tutorium.db.erasure import RESPONSE_AGE, Holding, Retention
from tutorium.db.kit.store import PostgresResponseStore
from tutorium.db.kit.threads import Threads
from tutorium.db.postgres.pool import Database
from tutorium.http.errors import as_refusal, retry_header, status_of
from tutorium.http.learner.language import course_language
from tutorium.http.v1.files import Files
from tutorium.http.v1.input import Asking, read_asking
from tutorium.http.v1.keys import MAIN_CALLER, Keys
from tutorium.http.v1.output import BUDGET_SPENT, ERASED, relay, spent_by
from tutorium.http.v1.screening import TutorScreening
from tutorium.responses import ApiError, BadRequest, Context, Stream, Usage
from tutorium.responses.server.archive import is_entry
from tutorium.responses.server.compaction import keep_recent
from tutorium.responses.server.seams import Record
from tutorium.responses.wire import Json

REST = timedelta(minutes=5)  # far longer than from a turn's end to its response's write
CLEANUP_SECONDS = 5


@dataclass
class _Place:
    """Where a response runs."""

    conversation_id: UUID
    turn_id: UUID
    answers: list[Answer]  # these resume the turn; with none, it is a new one
    spent_before: Usage
    unstored: tuple[Body, ...] = ()  # the history, if the conversation is erased after this turn


def _learner(caller: str, user: str) -> Principal:
    return api_user(caller.partition("/")[2] if caller != MAIN_CALLER else None, user)


def _was_cut(response: Json) -> bool:
    """Then its conversation has kept output that the response does not show."""
    details = response["incomplete_details"] or {}
    return bool(response["status"] == "cancelled" or details.get("reason") == "steered")


@contextmanager
def _api_errors() -> Iterator[None]:
    try:
        yield
    except (errors.Refused, StorageUnavailable) as error:
        refusal = as_refusal(error)
        status, wait = status_of(refusal, invalid=400), retry_header(refusal)
        raise ApiError(status, str(refusal), code=refusal.code, headers=wait) from None


class Responder:
    def __init__(self, registry: Registry, database: Database, keys: Keys) -> None:
        self.store = _ErasingStore(database, self, keys)
        self._registry, self._keys = registry, keys
        self._chatbots = registry.node.chatbots
        self._desk = AttachmentIntake(database, registry.node.ledger)
        self.screening = TutorScreening(self._desk.pictures)
        self._display, self._threads = Display(database), Threads(database)
        self._retention = Retention(database)

    async def respond(self, context: Context, stream: Stream) -> None:
        with _api_errors():
            await self._respond(await self._admit(context), context, stream)

    async def compact(self, context: Context, stream: Stream) -> None:
        with _api_errors():
            await self._admit(context)
        await keep_recent(context, stream)

    async def _admit(self, context: Context) -> Chatbot:
        chatbot = self._keys.chatbot(context.caller, context.body.get("model"))
        chatbot.check_open()
        await self._keys.count(context.caller)
        return chatbot

    def _require_model(self, chatbot: Chatbot) -> None:
        """For an answer that a program reads, which would take quotations for what it asked."""
        ledger, budget = self._registry.node.ledger, chatbot.budget
        if chatbot.model is None:
            problem = "This tutor has no language model, so it writes no JSON, titles or tags."
            raise BadRequest(problem, code="unsupported_parameter", param="model")
        if budget and ledger.is_spent(chatbot):
            wait = ledger.calendar.period(budget.period)[1] - ledger.calendar.now()
            raise errors.QuotaExceeded(BUDGET_SPENT, retry_after=wait.total_seconds())

    async def _respond(self, chatbot: Chatbot, context: Context, stream: Stream) -> None:
        body = context.body
        stream.set(model=body.get("model") or str(chatbot.id))
        asking = read_asking(context, course_language(chatbot))
        if asking.options.text_format or not asking.options.uses_course:
            self._require_model(chatbot)
        principal = _learner(context.caller, asking.user)
        files = Files(self._desk, chatbot)
        question = await files.question(asking)

        # On a WebSocket a stored response may continue unstored ones, whose words must not stay.
        stored = body.get("store") is not False and all(each["store"] for each in context.earlier)
        earlier = context.history_ids
        place = None
        if stored and earlier and asking.continues and not any(map(_was_cut, context.earlier[-1:])):
            place = await self._continue(chatbot, principal, asking, earlier, context.response_id)
        is_new = place is None
        if place is None:
            history = await files.history(asking)
            with trio.fail_after(3 * CLEANUP_SECONDS, shield=True):  # or its id could be lost
                made = await self._registry.create(chatbot, principal, history if stored else [])
            place = _Place(made.id, uuid4(), [], Usage(), () if stored else tuple(history))

        reader, at_rest = None, False
        try:
            if is_new and stored:
                await self._threads.begin(place.conversation_id, [*earlier, context.response_id])
            for file in files.read:
                owner = Holding(chatbot.id, principal.key)
                await self._desk.table.add(owner, file, place.conversation_id)
            reader = await self._submit(chatbot, principal, asking, question, place)
            await stream.start()
            turn = (chatbot.id, principal.key, place.conversation_id, place.turn_id)
            await relay(
                reader,
                stream,
                partial(self._display.transcript, *turn),
                spent_before=place.spent_before,
                hide_citations=chatbot.settings.hide_citations,
                as_json=asking.options.text_format is not None,
                language=asking.options.language,
            )
            at_rest = True
        finally:
            # If this fails, the turn still ends by itself, and `sweep` erases what must go.
            cleanup = trio.move_on_after(CLEANUP_SECONDS, shield=True)
            with cleanup, tolerate("a response was not tidied", errors.Refused, StorageError):
                if not stored or (is_new and reader is None):
                    await self._erase(chatbot.id, place.conversation_id)
                elif not at_rest:
                    stop = Stop(principal, place.turn_id)
                    await self._registry.stop(chatbot, place.conversation_id, stop)

    async def _continue(
        self, chatbot: Chatbot, principal: Principal, asking: Asking, earlier: list[str], id: str
    ) -> _Place | None:
        """Claim the conversation that holds the earlier responses, if the request fits it."""
        conversation_id = await self._threads.find(chatbot.id, principal.key, earlier)
        if conversation_id is None:
            return None
        place = _Place(conversation_id, uuid4(), [], Usage())
        if asking.text is None:
            snapshot = await self._registry.node.store.load(conversation_id)
            if snapshot is None or [turn.state for turn in snapshot.turns] != ["suspended"]:
                return None
            (turn,), calls, asked = snapshot.turns, open_calls(snapshot.messages), asking.options
            # A turn keeps its options, so it resumes only if they are repeated or left out.
            if (
                asking.outputs.keys() != {call.call_id for call in calls}
                or asked.instructions not in (None, turn.options.instructions)
                or (asking.names_tools and asked.tools != turn.options.tools)
                or asked.text_format != turn.options.text_format
                or asked.parallel_tool_calls < turn.options.parallel_tool_calls
            ):
                return None
            answers = [
                Answer(principal, call.call_id, call.name, {"output": asking.outputs[call.call_id]})
                for call in calls
            ]
            place = _Place(conversation_id, turn.id, answers, spent_by(turn))
        return place if await self._threads.extend(conversation_id, earlier, id) else None

    async def _submit(
        self,
        chatbot: Chatbot,
        principal: Principal,
        asking: Asking,
        question: Text | None,
        place: _Place,
    ) -> Reader:
        text, files = (question.text, question.attachments or None) if question else (None, None)
        send = Send(
            principal,
            text,
            options=asking.options,
            turn_id=place.turn_id,
            attachments=files,
            history=place.unstored,
        )
        commands: list[Answer] | list[Send] = place.answers or [send]
        submit = partial(self._registry.submit, chatbot, place.conversation_id, resettable=False)
        for command in commands:
            reader = await submit(command)
        return reader

    async def _erase(self, chatbot_id: UUID, conversation_id: UUID) -> None:
        chatbot = self._chatbots.get(chatbot_id)
        if chatbot is None:
            return await self._threads.erase(conversation_id)
        with suppress(errors.NotFound):
            await self._registry.delete(chatbot, conversation_id, Delete(None))

    async def forget(self, response_id: str) -> None:
        """Erase every conversation that holds the response's words."""
        for chatbot_id, conversation_id in await self._threads.holding(response_id):
            await self._erase(chatbot_id, conversation_id)

    async def sweep(self, rest: timedelta = REST) -> None:
        """Delete responses that a short retention ends early, and the conversations that old
        responses or a crash have left behind."""
        for chatbot in list(self._chatbots.values()):
            if 0 < (days := chatbot.settings.retention_days) < RESPONSE_AGE.days:
                await self._retention.purge_responses(timedelta(days), chatbot.id)
        learners = _learner(MAIN_CALLER, "").key
        for stray in await self._threads.strays(self._keys.callers, learners, rest):
            await self._erase(*stray)
        for caller in self._keys.callers:
            await self.store.rescreen(caller, self.screening)


class _ErasingStore(PostgresResponseStore):
    def __init__(self, database: Database, responder: Responder, keys: Keys) -> None:
        super().__init__(database)
        self._responder, self._keys = responder, keys

    async def create(self, caller: str, record: Record, lease_seconds: float) -> bool:
        """A response is written at its end, which must not bring back words that were erased."""
        if (record.response.get("error") or {}).get("message") == ERASED:
            return True
        return await super().create(caller, record, lease_seconds)

    def owner_of(self, caller: str, record: Record) -> tuple[UUID | None, str | None]:
        if is_entry(record):
            return None, ""
        learner = _learner(caller, record.response.get("safety_identifier") or "").key
        try:
            return self._keys.chatbot(caller, record.response["model"]).id, learner
        except ApiError:  # it was removed meanwhile, or `generate: false` named none
            return None, learner

    async def delete(self, caller: str, response_id: str) -> None:
        # First, so that a failed deletion can be repeated.
        await self._responder.forget(response_id)
        await super().delete(caller, response_id)
