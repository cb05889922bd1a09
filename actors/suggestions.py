"""Suggested next messages, made on request: by the model named for that, or from the course."""

import random
from contextlib import closing
from uuid import UUID, uuid4, uuid5

import msgspec
import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.next_questions import next_questions
from tutorium.actors.request import attempts, model_request
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.spending.budget import Reservation
from tutorium.chatbots.tools.schema import strict_schema
from tutorium.core.errors import QuotaExceeded, StorageError, Unavailable
from tutorium.core.records import Principal, Spend, Suggestion, Text
from tutorium.core.telemetry import Trouble, tolerate
from tutorium.core.text import clean, estimate_tokens
from tutorium.db.display import Display, Transcript
from tutorium.db.store import Bill, CapReached, Errand, Hold
from tutorium.db.usage import UsageTable
from tutorium.responses import wire
from tutorium.responses.client.model import ModelError, ModelEvent, TextDelta, TextRetracted

COUNT = 3
MESSAGES_NEEDED = 40  # of a transcript, counted from its end
WAITING_SECONDS = 2  # for room in the budget
MODEL_SECONDS = 30
COUNTING_SECONDS = 2  # the longest that a suggestion can hold up a shutdown
_MAX_LENGTH = 200
_PROMPT = (
    f"Here is the end of a learner's conversation with a course tutor. Suggest {COUNT} short"
    " messages that the learner might send next, in the learner's voice and language."
    ' Reply with JSON only: {"suggestions": [...]}.'
)


class _Suggested(msgspec.Struct):
    suggestions: list[str]


def _usable(made: list[str]) -> list[str]:
    texts = dict.fromkeys(clean(text).strip() for text in made)
    return [text for text in texts if 0 < len(text) <= _MAX_LENGTH][:COUNT]


class Suggester:
    def __init__(self, display: Display, usage: UsageTable, node: Node) -> None:
        self._display = display
        self._usage = usage
        self._node = node
        self._trouble = Trouble("the model made no suggestions")
        self._making: dict[UUID, trio.Event] = {}

    def is_due(self, chatbot: Chatbot, transcript: Transcript) -> bool:
        at_rest = bool(transcript.messages) and all(t.state == "ended" for t in transcript.turns)
        return chatbot.settings.suggestions and at_rest and not transcript.suggestions

    async def at_hand(self, chatbot: Chatbot, transcript: Transcript) -> list[Suggestion]:
        """Those that take neither a model nor a write. `transcript` may be of one turn."""
        conversation, course = transcript.conversation, chatbot.course
        if course is None or self._asks_model(chatbot) or not self.is_due(chatbot, transcript):
            return transcript.suggestions
        last = transcript.messages[-1]
        if last.order_number + 1 < conversation.next_order or conversation.owner:
            return transcript.suggestions  # another turn follows
        texts = _usable(await next_questions(course, transcript))
        return [
            Suggestion(uuid5(last.id, text), last.id, text, conversation.updated_at)
            for text in texts
        ]

    def _asks_model(self, chatbot: Chatbot) -> bool:
        return chatbot.suggester is not None and not self._node.ledger.is_spent(chatbot)

    async def suggest(
        self, chatbot: Chatbot, transcript: Transcript, asker: Principal
    ) -> list[Suggestion]:
        """Those for the last message, made once. None while a turn is unfinished."""
        conversation = transcript.conversation
        if not self.is_due(chatbot, transcript):
            return transcript.suggestions
        last = transcript.messages[-1].id
        if last in self._making:
            await self._making[last].wait()
        else:
            self._making[last] = trio.Event()
            try:
                texts = _usable(await self._make(chatbot, transcript, asker))
                await self._display.add_suggestions(conversation.id, last, texts)
            finally:
                self._making.pop(last).set()
        fresh = await self._display.transcript(
            chatbot.id, conversation.learner, conversation.id, newest=1
        )
        return fresh.suggestions if fresh else []

    async def _make(self, chatbot: Chatbot, transcript: Transcript, asker: Principal) -> list[str]:
        begun = any(message.turn_id for message in transcript.messages)
        if begun and chatbot.suggester and self._asks_model(chatbot):
            made = await self._ask(chatbot, chatbot.suggester, transcript, asker)
            if made is not None:
                return made
        if not begun and (options := chatbot.settings.initial_suggestions):
            return random.sample(options, min(COUNT, len(options)))
        return await next_questions(chatbot.course, transcript) if chatbot.course else []

    async def _ask(
        self, chatbot: Chatbot, model: BoundModel, transcript: Transcript, asker: Principal
    ) -> list[str] | None:
        """None if other work holds the rest of the allowance or the budget."""
        conversation = transcript.conversation
        texts = [each.body for each in transcript.messages if isinstance(each.body, Text)]
        talk = [f"{text.role}: {text.text[:1500]}" for text in texts if text.role != "developer"]
        course = f"Course: {chatbot.course.name}\n\n" if chatbot.course else ""
        content = course + "\n\n".join(talk[-5:])
        items = [wire.message("system", _PROMPT), wire.message("user", content)]
        body = model_request.build(model.settings, conversation.id, items, [], reasoning=False)
        body["max_output_tokens"] = 4_000 if model_request.reasons(model.settings) else 400
        body.setdefault("text", {})["format"] = {
            "type": "json_schema",
            "name": "ChatbotNextMessageSuggestionResponse",
            "schema": strict_schema(_Suggested),
            "strict": True,
        }
        guess = Spend(None, estimate_tokens(_PROMPT + content), body["max_output_tokens"])
        bill = Bill(uuid4(), conversation.id, chatbot.id, conversation.learner, [])
        with closing(Reservation(self._node.ledger)) as reservation:
            if not await self._hold(chatbot, asker, bill, guess):
                return None
            try:
                with trio.move_on_after(WAITING_SECONDS) as patience:
                    room = await reservation.reserve(
                        chatbot, asker, 2 * guess.input_tokens, guess.output_tokens
                    )
                if patience.cancelled_caught or not room:
                    return None
                return await self._call(model, body, guess, bill.spends)
            finally:  # also when cancelled, or a caller could spend uncounted by hanging up
                reservation.charge(bill.spends[0] if bill.spends else None)
                with (
                    tolerate(
                        "a suggestion's tokens were not stored", StorageError, trio.TooSlowError
                    ),
                    trio.fail_after(COUNTING_SECONDS, shield=True),
                ):
                    await self._usage.end_errand(bill)

    async def _hold(self, chatbot: Chatbot, asker: Principal, bill: Bill, guess: Spend) -> bool:
        if not (caps := self._node.ledger.caps(chatbot, asker)):
            return True
        errand = Errand(bill.change_id, WAITING_SECONDS + MODEL_SECONDS + COUNTING_SECONDS)
        tokens = 2 * guess.input_tokens + guess.output_tokens
        try:
            return await self._node.store.hold(
                Hold(bill.conversation_id, self._node.id, tokens, caps, errand)
            )
        except CapReached as reached:
            raise QuotaExceeded.of(reached.cap) from None

    async def _call(
        self, model: BoundModel, body: wire.Json, guess: Spend, spends: list[Spend]
    ) -> list[str]:
        """Adds its cost to `spends`, however it ends."""
        pieces: list[str] = []
        usage: wire.Usage | None = None
        begun = False

        def on_event(event: ModelEvent) -> None:
            nonlocal begun
            begun = True
            if isinstance(event, TextRetracted):
                pieces.clear()
            elif isinstance(event, TextDelta):
                pieces.append(event.text)

        try:
            with trio.fail_after(MODEL_SECONDS):
                usage = (await model.stream(body, on_event)).usage
        except (ModelError, trio.TooSlowError) as error:
            self._trouble.failed(error, fault=getattr(error, "fault", "timeout"))
            usage = getattr(error, "usage", None)
            problem = "The model could not suggest anything just now."
            raise Unavailable(problem, retry_after=10) from None
        except trio.Cancelled:
            begun = True  # the request has gone out, and its provider may well bill it
            raise
        else:
            begun = True
        finally:
            output = estimate_tokens("".join(pieces)) if begun else None
            if spend := attempts.spend_of(guess, usage, output):
                spends.append(spend)
        self._trouble.passed()
        try:
            return msgspec.json.decode("".join(pieces), type=_Suggested).suggestions
        except (msgspec.DecodeError, RecursionError) as error:
            self._trouble.happened(error)
            return []
