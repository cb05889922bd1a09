"""Asks the model for one round: the I/O around the turn's pure core.

It publishes the model's output as it arrives, and stores nothing: the actor commits the `Outcome`.
"""

import dataclasses
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from uuid import UUID, uuid4

import trio
from msgspec.structs import replace

from tutorium.actors.cluster.node import Node
from tutorium.actors.course_figures import with_figures
from tutorium.actors.permit import Permit
from tutorium.actors.request import (
    attached_files,
    attempts,
    grounding,
    history,
    model_request,
)
from tutorium.actors.request.attempts import Approach, Circumstances
from tutorium.actors.request.composing import Composed, Ground, compose
from tutorium.actors.request.markers import CitationKey, Numbers
from tutorium.actors.stream import events
from tutorium.actors.stream.turn_log import TurnLog
from tutorium.actors.turn import distress, quote
from tutorium.actors.turn.citing import Support
from tutorium.actors.turn.round import Round
from tutorium.actors.turn.solution_guard import Guard
from tutorium.actors.turn.steps import Outcome
from tutorium.actors.turn.value_check import ValueCheck
from tutorium.actors.work_check import CHECKED, check_work
from tutorium.chatbots import passages
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.citations import MARKER
from tutorium.chatbots.tools.azure_documents import fetch_citations
from tutorium.chatbots.tools.calling import CallRefused, Toolbox
from tutorium.core.errors import StorageUnavailable
from tutorium.core.languages import translate
from tutorium.core.records import Body, Call, Message, Output, Reasoning, Spend, Text, Turn
from tutorium.core.telemetry import count_failure, log
from tutorium.course.languages import language_code
from tutorium.course.material import Passage
from tutorium.db.store import CapReached
from tutorium.practice import checking
from tutorium.responses.client.model import Completed, ModelError, ModelEvent
from tutorium.responses.wire import Json, Usage


@dataclass
class Stretch:
    """What the rounds of a turn share, from its start or resumption until it next rests."""

    turn_log: TurnLog
    started: float
    deadline: float
    has_text: bool = False
    approach: Approach = dataclasses.field(default_factory=Approach)


class _NoRoom(Exception):
    """Other rounds held the rest of the allowance or budget for as long as this one could wait."""


class _NeedsModel(Exception):
    """The budget is spent, and the program that asked would take quotations for its answer."""


class Driver:
    def __init__(
        self,
        chatbot: Chatbot,
        conversation_id: UUID,
        turn: Turn,
        messages: Sequence[Message],
        stretch: Stretch,
        permit: Permit,
        node: Node,
    ) -> None:
        self._chatbot = chatbot
        self._conversation_id = conversation_id
        self._turn = turn
        self._messages = messages
        self._stretch = stretch
        self._node = node
        self._permit = permit
        self._metrics = node.metrics
        self._files = attached_files.Opened(messages, {})
        self._toolbox = Toolbox(chatbot, conversation_id, turn)
        self._outcome = Outcome()
        self._round: Round | None = None
        self._guess: Spend | None = None  # the input of a paid attempt that is not yet counted
        self._check: ValueCheck | None = None  # of the attempt under way
        self._verdict: Message | None = None  # on the learner's work; it opens the answer
        self._cut = False

    async def ask(self) -> Outcome:
        self._stretch.approach = self._stretch.approach.for_next_round()
        with trio.move_on_at(self._stretch.deadline):
            await trio.lowlevel.checkpoint_if_cancelled()
            try:
                await self._ask_until_whole()
            except ModelError as error:
                return self.cut_short(attempts.error_code(error))
            except StorageUnavailable:
                return self.cut_short("interrupted")
            except CapReached:
                return self.cut_short("quota_exceeded")
            except _NeedsModel:
                return self.cut_short("budget_spent")
            except _NoRoom:
                count_failure("a round found no room", "reserved")
                return self.cut_short("rate_limited")
            return self._outcome
        return self.cut_short("turn_timeout")

    def cut_short(self, error: str | None = None) -> Outcome:
        """What there is to store so far. From now on nothing more is published."""
        if not self._cut and self._round is not None:
            self._count(None, abandoned=True)
            if error is not None:
                self._end_checks(self._round, whole=False)
                self._give_contact(self._round)  # a provider may well block a learner in distress
            self._keep(self._round, self._round.bodies(whole=False), whole=False)
        self._cut = True
        return dataclasses.replace(self._outcome, error=error, citations=[])

    def _model(self) -> BoundModel | None:
        """None is quote mode."""
        if self._chatbot.model is None or self._permit.budget_is_spent:
            return None
        on_fallback = self._stretch.approach.on_fallback
        return (on_fallback and self._chatbot.fallback) or self._chatbot.model

    async def _ask_until_whole(self) -> None:
        while True:
            model, options = self._model(), self._turn.options
            if model is None and (options.text_format or not options.uses_course):
                raise _NeedsModel
            asked, self._files = self._messages, attached_files.Opened(self._messages, {})
            if attached_files.any_in(asked):
                self._files = attached_files.opened(asked, await self._load_files(model))
                asked = attached_files.questions_with_texts(asked, self._files)
            ground = await grounding.survey(self._chatbot, self._turn, asked, model)
            self._outcome.help = ground.help
            has_dates = ground.agenda is not None and ground.agenda.answers
            self._outcome.covered = (
                (ground.findings.covered or has_dates) if ground.findings else None
            )
            if model is None:
                return self._quote(ground)
            ground = await self._check_work(model, ground)
            asking = self._node, self._chatbot, model, self._turn, ground, self._files
            question = history.question(self._messages, self._turn.id) or ""
            most = self._stretch.approach.most_pictures
            self._files = await with_figures(*asking, question, most)
            composed = self._compose(model, ground, await self._toolbox.offered_to(model))
            if not await self._wait_for_room(model, composed):
                continue  # to quote, as the budget was spent meanwhile
            try:
                return await self._attempt(model, ground, composed)
            except ModelError as error:
                self._count(error.usage)
                self._report(error)
                now = self._circumstances(model, composed)
                retry = attempts.after_failure(self._stretch.approach, error, now)
                if retry is None:
                    raise
                self._stretch.approach = retry.approach
                self._outcome.reasoning_refused |= retry.forget_reasoning
                self._metrics.retries.labels(error.fault).inc()
                self._retract()
                await trio.sleep(retry.delay)

    async def _load_files(self, model: BoundModel | None) -> dict[UUID, bytes]:
        """Those that this model is to be shown. Only a round holds them, and never the actor."""
        if model is None or not self._chatbot.settings.attachments:
            return {}
        most = min(model.picture_limit.most_pictures, self._stretch.approach.most_pictures)
        ids = attached_files.to_show(
            self._messages, most, model_request.input_limit(model.settings)
        )
        for _ in range(2):  # the first may meet a connection that a restart broke
            with self._node.health.reads.tolerate(StorageUnavailable):
                return await self._node.store.load_files(self._conversation_id, ids) if ids else {}
        raise StorageUnavailable("attachments could not be read")

    async def _check_work(self, model: BoundModel, ground: Ground) -> Ground:
        """This round's model is told only what the learner is."""
        turn, course = self._turn, self._chatbot.course
        if self._verdict is None:
            asked = self._chatbot, model, self._conversation_id, turn, self._files
            if (said := await check_work(self._node, *asked)) and not self._cut:
                self._verdict = Message(uuid4(), 0, turn.id, Text("assistant", said, CHECKED), 0)
                self._outcome.bodies = [(self._verdict.id, self._verdict.body)]
                self._stretch.turn_log.publish(*events.replay([self._verdict]))
        if not (course and self._verdict and isinstance(text := self._verdict.body, Text)):
            return ground
        told, solutions = checking.briefing(text.text), await course.solutions()
        return dataclasses.replace(ground, checked=told, solutions=solutions)

    async def _wait_for_room(self, model: BoundModel, composed: Composed) -> bool:
        """For half of the time that is left, so that the answer has the other half."""
        with trio.move_on_after(max(self._stretch.deadline - trio.current_time(), 0) / 2):
            return await self._permit.obtain(
                composed.tokens, model_request.output_limit(model.settings)
            )
        raise _NoRoom

    def _circumstances(self, model: BoundModel, composed: Composed) -> Circumstances:
        has_text = self._round is not None and self._round.has_text
        return Circumstances(
            can_retract=self._turn.options.resettable or not has_text,
            has_fallback=self._chatbot.fallback is not None,
            seconds_left=self._stretch.deadline - trio.current_time(),
            history_tokens=composed.loose_tokens,
            output_limit=model_request.output_limit(model.settings),
            jitter=random.random(),
        )

    def _reset(self) -> list[events.Event]:
        """What takes readers back to the start of the round. Nothing, if they cannot be."""
        messages = (*self._messages, self._verdict)
        stored = (each for each in messages if each and each.turn_id == self._turn.id)
        return [events.Reset(), *events.replay(stored)] if self._turn.options.resettable else []

    def _retract(self) -> None:
        last, self._round, self._check = self._round, None, None
        if last is not None and (last.has_text or last.strays(whole=False)) and not self._cut:
            self._stretch.turn_log.publish(*self._reset())

    def _compose(self, model: BoundModel, ground: Ground, tools: list[Json]) -> Composed:
        composed = compose(
            self._chatbot.settings,
            model.settings,
            self._conversation_id,
            self._turn,
            self._files.messages,
            ground,
            tools,
            self._stretch.approach,
            self._files.contents,
        )
        self._outcome.window_start = composed.window_start
        self._outcome.briefing = composed.briefing
        return composed

    def _begin(
        self,
        given: Sequence[Passage],
        earlier: Sequence[CitationKey],
        solutions: Sequence[str],
        support: Support | None = None,
    ) -> Round:
        self._outcome.given = given
        search = self._chatbot.settings.azure_search
        self._round = Round(
            self._stretch.turn_log.publish,
            [each.body.call_id for each in self._messages if isinstance(each.body, Call)],
            Numbers(earlier, self._turn.citations + len(given)),
            search.top_k if search else 0,
            partial(Guard, solutions, self._known(), self._turn.options.language)
            if solutions
            else None,
            self._reset(),
            support,
        )
        return self._round

    def _known(self) -> list[str]:
        """What the learner can read without the tutor's help."""
        bodies = (each.body for each in self._files.messages)
        texts = [b.text for b in bodies if isinstance(b, Text) and b.role != "assistant"]
        return [*texts, self._turn.options.passages, *(each.text for each in self._outcome.given)]

    def _note_text(self, current: Round) -> None:
        if current.has_text and not self._stretch.has_text:
            self._stretch.has_text = True
            self._metrics.first_delta.observe(trio.current_time() - self._stretch.started)

    def _quote(self, ground: Ground) -> None:
        if self._cut:
            return
        need = self._need()
        current = self._begin(quote.quoted(ground, need), (), ())
        label = quote.NO_MODEL if self._chatbot.model is None else quote.BUDGET_SPENT
        first, language = self._turn.citations + 1, self._turn.options.language
        line = distress.contact_line(need, self._chatbot.settings.contact, language)
        for paragraph in quote.paragraphs(label, ground, first, need, line, language):
            current.say(paragraph)
        self._admit_unseen(current)
        self._note_text(current)
        self._outcome.quoted = True
        self._keep(current, current.bodies(whole=True), whole=True)

    def _need(self) -> distress.Need | None:
        options = self._turn.options
        if options.text_format or not options.uses_course:  # a program reads this answer
            return None
        return distress.need_in(history.question(self._messages, self._turn.id) or "")

    def _give_contact(self, current: Round) -> None:
        contact = self._chatbot.settings.contact.strip()
        line = distress.contact_line(self._need(), contact, self._turn.options.language)
        texts = [*history.said(self._messages, self._turn.id, "assistant"), current.text]
        if line and not any((contact or line) in text for text in texts):
            current.say(line)

    def _admit_unseen(self, current: Round) -> None:
        """The model is told too, but may answer as if it had seen the file."""
        if self._files.misses_own and not self._turn.options.text_format:
            current.say(f"*{translate(attached_files.NOT_ALL_SEEN, self._turn.options.language)}*")

    def _prepare_checks(self, composed: Composed) -> Support | None:
        """There are none for an answer that a program reads, or whose sources only Azure sees."""
        course, options, turn = self._chatbot.course, self._turn.options, self._turn
        if not (course and options.uses_course) or options.text_format:
            return None
        if self._chatbot.settings.azure_search:
            return None
        language = language_code(course.settings.language)
        question = history.question(self._messages, turn.id) or ""
        # What a picture shows is not known here.
        if not attached_files.has_pictures(self._files):
            texts = history.texts_in(composed.body["input"])
            self._check = ValueCheck(texts, question, language, course.settings.today())
        messages = self._messages

        def shown() -> dict[int, str]:
            listings = [composed.briefing, *history.readings(messages, turn.id)]
            return {n: text for each in listings for n, text in passages.read(each).items()}

        return Support(shown, language, self._check.doubts if self._check else None)

    def _end_checks(self, current: Round, *, whole: bool) -> None:
        """Text that broke off may end in half of a value, and its last line is not yet cited."""
        text = current.text if whole else MARKER.sub("", current.text).rstrip().rpartition(" ")[0]
        if not whole:
            current.cite_last_lines()
        check, self._check = self._check, None
        for warning in check.warnings(text, self._turn.options.language) if check else ():
            current.say(warning)

    async def _attempt(self, model: BoundModel, ground: Ground, composed: Composed) -> None:
        support = self._prepare_checks(composed)
        current = self._begin(composed.given, composed.earlier, ground.solutions, support)

        def on_event(event: ModelEvent) -> None:
            if not self._cut:
                current.on_event(event)
                self._note_text(current)

        self._guess = Spend(self._turn.id, composed.tokens, 0)
        completed = await model.stream(
            composed.body, on_event, retractable=self._turn.options.resettable
        )
        if not self._cut:
            await self._finish(current, completed)

    async def _finish(self, current: Round, completed: Completed) -> None:
        current.complete(completed)
        self._count(completed.usage)
        self._end_checks(current, whole=True)
        if current.has_text and not current.calls:
            self._admit_unseen(current)
        if all(map(self._toolbox.is_for_client, current.calls)) or current.has_text:
            self._give_contact(current)
        bodies: list[tuple[UUID, Body]] = []
        refusals: list[tuple[UUID, Body]] = []
        for message_id, body in current.bodies(whole=True):
            if isinstance(body, Reasoning) and self._stretch.approach.on_fallback:
                body = replace(body, encrypted=None)
            elif isinstance(body, Call) and self._toolbox.is_for_client(body):
                try:
                    if body.name not in self._toolbox.callers:
                        await self._toolbox.check(body)
                    body = replace(body, tool_kind="client_tool")
                except CallRefused as refusal:
                    output = Output(body.call_id, refusal.output, body.tool_kind, body.response_id)
                    refusals.append((uuid4(), output))
            bodies.append((message_id, body))
        search, urls = self._chatbot.settings.azure_search, current.document_urls()
        if search and urls:
            self._outcome.citations = await fetch_citations(search, urls)
        self._keep(current, bodies + refusals, whole=True)

    def _keep(self, current: Round, bodies: list[tuple[UUID, Body]], *, whole: bool) -> None:
        outcome = self._outcome
        outcome.bodies = [(self._verdict.id, self._verdict.body)] if self._verdict else []
        outcome.bodies += bodies
        outcome.recalled = current.numbers.recalled
        outcome.last_citation = current.numbers.last
        outcome.strays = current.strays(whole=whole)

    def _count(self, usage: Usage | None, *, abandoned: bool = False) -> None:
        """Count the attempt once: as reported, or by estimate if the model had begun.

        A provider bills an `abandoned` request's input, although it may have sent nothing yet.
        """
        guess, self._guess = self._guess, None
        if guess is None or self._round is None:
            return
        estimate = self._round.output_tokens() if self._round.begun or abandoned else None
        if spend := attempts.spend_of(guess, usage, estimate):
            self._outcome.spends.append(spend)
        self._permit.reservation.charge(spend)

    def _report(self, error: ModelError) -> None:
        count_failure("model request failed", error.fault)
        # A provider's other complaints may quote the request, and so a learner.
        harmless = error.status in (401, 404) or not error.quotes_provider
        log(
            "model request failed",
            logging.WARNING,
            conversation_id=self._conversation_id,
            turn_id=self._turn.id,
            fault=error.fault,
            status=error.status,
            code=error.code,
            param=error.param,
            detail=str(error)[:300] if harmless else None,
        )
