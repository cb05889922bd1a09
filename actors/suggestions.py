"""Suggested next messages, made on request: by the model named for that, or from the course."""

import random
from uuid import UUID, uuid4, uuid5

import msgspec
import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.errands import (
    COUNTING_SECONDS,
    WAITING_SECONDS,
    JsonRequest,
    NoBudget,
    UnreadableReply,
    run_errand,
)
from tutorium.actors.next_questions import next_questions
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.core.errors import QuotaExceeded, Unavailable
from tutorium.core.records import Principal, Spend, Suggestion, Text
from tutorium.core.telemetry import Trouble
from tutorium.core.text import clean
from tutorium.db.display import Display, Transcript
from tutorium.db.store import Bill, CapReached, Errand, Hold
from tutorium.db.usage import UsageTable
from tutorium.responses.client.model import ModelError

COUNT = 3
MESSAGES_NEEDED = 40  # of a transcript, counted from its end
REPLY_TOKENS = 400
MODEL_SECONDS = 30
_MAX_LENGTH = 200
_PROMPT = (
    f"Here is the end of a learner's conversation with a course tutor. Suggest {COUNT} short"
    " messages that the learner might send next, in the learner's voice and language."
    ' Reply with JSON only: {"suggestions": [...]}.'
)


class ChatbotNextMessageSuggestionResponse(msgspec.Struct):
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
        request = JsonRequest(model, _PROMPT, content, REPLY_TOKENS, MODEL_SECONDS)
        bill = Bill(uuid4(), conversation.id, chatbot.id, conversation.learner, [])
        if not await self._hold(chatbot, asker, bill, request.largest):
            return None
        paying = self._node.ledger, chatbot, asker, bill, self._usage.end_errand
        try:
            reply = await run_errand(request, ChatbotNextMessageSuggestionResponse, *paying)
        except NoBudget:
            return None
        except UnreadableReply as error:
            self._trouble.happened(error)
            return []
        except (ModelError, trio.TooSlowError) as error:
            self._trouble.failed(error, fault=getattr(error, "fault", "timeout"))
            problem = "The model could not suggest anything just now."
            raise Unavailable(problem, retry_after=10) from None
        self._trouble.passed()
        return reply.suggestions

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
