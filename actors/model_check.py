"""Trying a model as the tutor would use it: a real first turn, a tool call, a long prompt."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal
from uuid import uuid4

import trio
from msgspec.structs import replace

from tutorium.actors.request import grounding, history, model_request
from tutorium.actors.request.attempts import Approach
from tutorium.actors.request.composing import compose
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.tools.calling import Toolbox
from tutorium.chatbots.tools.names import SEARCH
from tutorium.chatbots.validation import dotted
from tutorium.core.records import Message, Principal, Text, Turn, TurnOptions
from tutorium.responses import wire
from tutorium.responses.client.faults import retry_delay
from tutorium.responses.client.model import ItemDone, ModelError, ModelEvent, TextDelta

REQUEST_SECONDS = 180
_BRIEF = 300  # tokens; small models can go on and on
_PASSING = ("rate_limited", "tools_refused")
_QUESTIONS = (
    "What does the course say about its main topic?",
    f"Call {SEARCH} now, to find what the course says about its first topic.",
)
_FOUND = "The course is about tides."
# Each is one token, after a space, to every tokenizer in use; and never less.
_FILLER = ("the", "and", "for", "you", "not", "are", "all", "new", "was", "can", "has", "one")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    text: str


@dataclass
class _Reply:
    items: list[wire.Item] = field(default_factory=list)
    input_tokens: int = 0
    adjustments: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(wire.text_of(item) for item in self.items if item.get("type") == "message")

    @property
    def calls(self) -> list[wire.Item]:
        return [item for item in self.items if item.get("type") == "function_call"]


async def probe(
    name: str,
    model: BoundModel,
    chatbots: Sequence[Chatbot],
    say: Callable[[Finding], None],
    *,
    in_file: bool = True,
) -> bool:
    """Returns whether the model answers at all. `chatbots` are those that use it.

    Advice says where in the configuration a setting stands, if the model is `in_file`.
    """
    table = f" under [{dotted(('models', name))}]" if in_file else ""
    try:
        say(await _first_turns(model, chatbots or [Chatbot("check", ChatbotSettings())]))
        for sentence in (await _ask(model, [wire.message("user", "Hi")], ())).adjustments:
            say(Finding("note", sentence))
    except ModelError as error:
        say(Finding("FAULT", f"{_diagnose(name, table, model, error)} ({error})"))
        return False
    say(await _long_prompt(table, model))
    return True


async def _ask(
    model: BoundModel, items: list[wire.Item], tools: Sequence[wire.Json], *, brief: bool = True
) -> _Reply:
    settings = model.settings
    if brief and not model_request.reasons(settings):
        settings = replace(
            settings, max_output_tokens=min(_BRIEF, model_request.output_limit(settings))
        )
    reply, reasoning, attempt, deltas = _Reply(), True, 0, count()

    def keep(event: ModelEvent) -> None:
        if isinstance(event, ItemDone):
            reply.items.append(event.item)
        elif isinstance(event, TextDelta) and not brief and next(deltas) > _BRIEF:
            raise ModelError("output_truncated", "that is enough to tell")

    while True:
        reply.items.clear()
        sent = [item for item in items if reasoning or item["type"] != "reasoning"]
        body = model_request.build(settings, uuid4(), sent, tools, reasoning=reasoning)
        try:
            with trio.fail_after(REQUEST_SECONDS):
                completed = await model.stream(body, keep)
            usage, reply.adjustments = completed.usage, completed.adjustments
        except trio.TooSlowError:
            raise ModelError("unavailable", f"no whole answer in {REQUEST_SECONDS} s") from None
        except ModelError as error:
            delay = retry_delay(error, attempt, 0) if error.fault in _PASSING else None
            if error.fault == "reasoning_refused" and reasoning:
                reasoning = False
                continue
            if delay is not None:
                attempt += 1
                await trio.sleep(delay)
                continue
            if error.fault != "output_truncated" and error.window is None:
                raise
            usage = error.usage
        reply.input_tokens = usage.input_tokens if usage else 0
        return reply


async def _opening(
    model: BoundModel, chatbot: Chatbot, question: str
) -> tuple[list[wire.Item], list[wire.Json]]:
    """The input and tools of a learner's first turn, asked from the course's first page."""
    pages = await chatbot.course.outline() if chatbot.course else ()
    options = TurnOptions(page=pages[0].path if pages else None)
    turn = Turn(uuid4(), "running", Principal("check", anonymous=True), options=options)
    said = [(None, Text("assistant", chatbot.settings.initial_message))]
    messages = [
        Message(uuid4(), number, turn_id, body, history.weigh(body))
        for number, (turn_id, body) in enumerate([*said, (turn.id, Text("user", question))])
        if body.text
    ]
    conversation = uuid4()
    tools = await Toolbox(chatbot, conversation, turn).offered_to(model)
    ground = await grounding.survey(chatbot, turn, messages, model)
    body = compose(
        chatbot.settings, model.settings, conversation, turn, messages, ground, tools, Approach()
    ).body
    return body["input"], tools


async def _first_turns(model: BoundModel, chatbots: Sequence[Chatbot]) -> Finding:
    # Only a chatbot that leaves searching to the model is harmed if it never calls a tool.
    reliant = [each for each in chatbots if each.course and each.settings.grounding == "auto"]
    chatbot = next((each for each in (*reliant, *chatbots) if each.course), chatbots[0])
    for question in _QUESTIONS:
        items, tools = await _opening(model, chatbot, question)
        reply = await _ask(model, items, tools, brief=False)
        if reply.calls:
            items += [item for item in reply.items if item.get("encrypted_content")]
            ids = [str(call.get("call_id") or uuid4()) for call in reply.calls]
            for id, call in zip(ids, reply.calls, strict=True):
                arguments = call.get("arguments") or "{}"
                items.append(wire.function_call(id, call.get("name", SEARCH), arguments))
            await _ask(model, items + [wire.function_call_output(id, _FOUND) for id in ids], tools)
            return Finding("ok", "it takes a first turn, calls a tool, and accepts the result")
        if not model.takes_tools or not any(tool.get("name") == SEARCH for tool in tools):
            return Finding("ok", "it answers a first turn")
    if not reliant:
        return Finding("ok", "it answers a first turn. It calls no tools, and need not")
    tables = " and ".join(f"[{dotted(('chatbots', each.key))}]" for each in reliant)
    return Finding(
        "FAULT",
        "it answers, but never calls the search tool, so its answers would not rest on the course."
        f' Remove grounding = "auto" under {tables}, or use a model that can call tools',
    )


def _diagnose(name: str, table: str, model: BoundModel, error: ModelError) -> str:
    def setting(variable: str, line: str) -> str:
        return f"{variable} (or {line}{table})" if table and name == "default" else line + table

    if error.status in (404, 405, 501):
        advice = "Check the model's name, and the URL, which mostly ends in /v1"
        if model.settings.api == "chat":
            switch = setting("TUTORIUM_MODEL_API=responses", 'api = "responses"')
            advice += f". If the server has no /chat/completions, set {switch}"
        return f"the server knows no such address or model. {advice}"
    if error.status in (401, 403):
        wrong = "refuses the key" if model.settings.key else "wants a key"
        return f"the server {wrong}. Check {setting('TUTORIUM_MODEL_KEY', '`key`')}"
    if error.fault == "rate_limited":
        return "the provider says that its rate limit is reached, with no learner here yet"
    if error.fault == "context_overflow":
        return "the server's context window is too small for even one question. Raise it"
    if error.fault == "unavailable":
        url = setting("TUTORIUM_MODEL_URL", "`url`")
        return f"no answer came. Check that the server is running, and {url}"
    if not model.settings.model:
        return f"the request was refused. Name the model in {setting('TUTORIUM_MODEL', '`model`')}"
    return "the request was refused"


async def _recalls(model: BoundModel, words: int) -> tuple[bool, int]:
    """Whether the model can repeat the start of a prompt, and how many tokens it read."""
    code = str(random.randrange(100_000, 1_000_000))
    filler = " ".join(random.choices(_FILLER, k=words))
    text = f"Remember that the pass code is {code}.\n\n{filler}\n\nWhat is the pass code?"
    reply = await _ask(model, [wire.message("user", text)], ())
    return code in reply.text, reply.input_tokens


async def _long_prompt(table: str, model: BoundModel) -> Finding:
    """A small model may forget what it did read, so the server's own count weighs most."""
    words = max(int(model_request.input_limit(model.settings) * 0.9), 100)
    remedy = f"`context_tokens`{table} to the size of the server's window"
    try:
        recalled, read = await _recalls(model, words)
        if recalled or read >= words * 0.9:
            return Finding("ok", f"it reads a prompt of {words:,} tokens whole")
        recalled_short, read_short = await _recalls(model, 10)
    except ModelError as error:
        if error.fault == "context_overflow":
            return Finding("note", f"it refuses a prompt of {words:,} tokens. Set {remedy}")
        return Finding("note", f"a prompt of {words:,} tokens failed: {error}")
    if read > read_short > 0:
        proof = f"it read only {read:,} tokens of {words:,}"
    elif recalled_short:
        proof = f"the start of a prompt of {words:,} tokens was lost"
    else:
        return Finding("note", "cannot tell if it cuts long prompts: the server counts no tokens")
    return Finding(
        "FAULT",
        f"the server silently cuts long prompts: {proof}, so the tutor would lose its instructions"
        f" or sources. Raise the window (for Ollama, OLLAMA_CONTEXT_LENGTH), and set {remedy}",
    )
