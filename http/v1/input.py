"""A Responses request as the tutor's history, message and turn options. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from tutorium.chatbots.tools.output import MAX_OUTPUT_BYTES, Abort
from tutorium.core.records import Body, Call, Output, Text, TurnOptions
from tutorium.core.text import clean, clean_json, cut
from tutorium.http.v1.errands import is_errand
from tutorium.responses import BadRequest, Context
from tutorium.responses.wire import Item, Json

MAX_CHARACTERS = 100_000  # of a user's message, and of all instructions together
MAX_FUNCTIONS = 64

_SEEDED = "v1"  # the response id of messages that no model of ours wrote
_IMAGE = "[The user attached an image, which you cannot see. Say so.]"
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FOOTNOTE = re.compile(r"\[\d+\]")


@dataclass(frozen=True)
class Asking:
    """A request can run in a new conversation as `history` and `text`.

    In the conversation that it continues, it needs only `text` or `outputs`, if `continues`.
    """

    history: list[Body]
    text: str | None
    outputs: dict[str, str]  # by call id
    continues: bool
    options: TurnOptions
    names_tools: bool  # even if `tool_choice` leaves none of them to offer
    user: str  # the caller's name for the learner; may be empty
    # The parts that are files, by their message's place in `history`, or after it for `text`.
    files: dict[int, list[Json]]


def read_asking(context: Context, language: str) -> Asking:
    new = [item for item in context.input if not _instructs(item) and item["type"] != "reasoning"]
    new = _outputs_first(new)
    history, files = _history([item for item in context.history if not _instructs(item)], new)
    if not new or not history:
        raise BadRequest("The input holds no message or function output.", param="input")
    text = None
    if new[-1]["type"] == "message" and new[-1]["role"] == "user":
        text, attached = _split(new[-1]["content"])
        if not text.strip() and not attached:
            raise BadRequest("The last message is empty.", param="input")
        history.pop()
    outputs = {
        item["call_id"]: _text(item["output"])
        for item in new
        if item["type"] == "function_call_output"
    }
    continues = len(new) == (len(outputs) if text is None else 1)
    body = context.body
    user = body.get("safety_identifier") or ""
    options = _options(context, user, text or "", language)
    return Asking(history, text, outputs, continues, options, bool(body.get("tools")), user, files)


def _outputs_first(new: list[Item]) -> list[Item]:
    """Steering puts a message before the outputs of earlier calls, and no model takes that."""
    calls = {item["call_id"] for item in new if item["type"] == "function_call"}
    return sorted(new, key=lambda i: i["type"] != "function_call_output" or i["call_id"] in calls)


def unsupported(what: str, param: str) -> BadRequest:
    return BadRequest(f"The tutor does not take {what}.", code="unsupported_parameter", param=param)


def _instructs(item: Item) -> bool:
    return item["type"] == "message" and item["role"] in ("system", "developer")


def _split(content: str | list[Json]) -> tuple[str, list[Json]]:
    """A user's words, and the parts that are files."""
    if isinstance(content, str):
        return _text(content), []
    kinds = ("input_image", "input_file")
    files = [part for part in content if part["type"] in kinds]
    if any(part["type"] == "input_file" and not part.get("file_data") for part in files):
        raise unsupported("a file by its id or address; send its `file_data`", "input")
    return _text([part for part in content if part["type"] not in kinds]), files


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return clean(content)
    texts = []
    for part in content:
        match part["type"]:
            case "input_text":
                texts.append(part["text"])
            case "output_text":
                texts.append(_without_footnotes(part))
            case "refusal":
                texts.append(part["refusal"])
            case "input_image":
                texts.append(_IMAGE)
            case other:
                raise unsupported(f"content of type {other}", "input")
    return clean("\n".join(texts))


def _without_footnotes(part: Json) -> str:
    """A model that sees its citations as `[1]` writes that, rather than a marker."""
    notes = part.get("annotations")
    notes = notes if isinstance(notes, list) else []
    starts = [note.get("start_index") for note in notes if isinstance(note, dict)]
    cited = {start for start in starts if isinstance(start, int)}
    return _FOOTNOTE.sub(lambda found: "" if found.start() in cited else found[0], part["text"])


def _history(old: Sequence[Item], new: Sequence[Item]) -> tuple[list[Body], dict[int, list[Json]]]:
    """Messages that any model takes: every call has one output, and an id of its own."""
    bodies: list[Body] = []
    files: dict[int, list[Json]] = {}
    waiting: dict[str, str] = {}  # the caller's call id, and ours
    taken: set[str] = set()

    def answer(call_id: str, output: str) -> None:
        bodies.append(Output(waiting.pop(call_id), output, "client_tool", _SEEDED))

    for index, item in enumerate([*old, *new]):
        match item["type"]:
            case "message":
                if item["role"] == "user":
                    text, attached = _split(item["content"])
                    if len(text) > MAX_CHARACTERS:
                        raise unsupported(f"a message over {MAX_CHARACTERS} characters", "input")
                    for call_id in list(waiting):
                        answer(call_id, Abort.REPLACED.output)
                    if attached:
                        files[len(bodies)] = attached
                    bodies.append(Text("user", text))
                elif text := _text(item["content"]):
                    phase = item.get("phase")
                    phase = phase if phase in ("commentary", "final_answer") else None
                    bodies.append(Text("assistant", text, _SEEDED, phase=phase))
            case "function_call":
                call_id = item["call_id"]
                if call_id in waiting:  # resent beside previous_response_id
                    continue
                usable = _NAME.fullmatch(call_id) and call_id not in taken
                ours = waiting[call_id] = call_id if usable else f"call_{uuid4().hex}"
                taken.add(ours)
                name, arguments = clean(item["name"]), clean(item["arguments"])
                bodies.append(Call(ours, name, arguments, "client_tool", _SEEDED))
            case "function_call_output":
                if item["call_id"] in waiting:
                    answer(item["call_id"], cut(_text(item["output"]), MAX_OUTPUT_BYTES))
                elif index >= len(old):  # an old one's call went with a deleted response
                    problem = f"No function call {item['call_id']} is waiting for an output."
                    raise BadRequest(problem, param="input")
            case "reasoning":
                pass  # only the model that wrote it can read it
            case other:
                raise unsupported(f"items of type {other}", "input")
    if waiting:
        raise BadRequest(
            f"No output was given for the function call {min(waiting)}.", param="input"
        )
    return bodies, files


def _options(context: Context, user: str, text: str, language: str) -> TurnOptions:
    body = context.body
    shape = _format((body.get("text") or {}).get("format") or {"type": "text"})
    functions, demand = _choose(_functions(body.get("tools") or []), body.get("tool_choice"))
    # As instructions, system messages outlast the trimming of a long history.
    said = [_text(item["content"]) for item in context.history + context.input if _instructs(item)]
    # OpenAI refuses `json_object` unless the input speaks of JSON.
    as_json = "Answer with one JSON object, and nothing else." if shape else ""
    parts = dict.fromkeys([clean(body.get("instructions") or ""), *said, demand, as_json])
    instructions = "\n\n".join(part for part in parts if part)
    if len(instructions) > MAX_CHARACTERS:
        raise unsupported(f"instructions over {MAX_CHARACTERS} characters", "instructions")
    return TurnOptions(
        resettable=False,
        interactive=False,
        language=language,
        # With no name it is the key's holder, whom a single learner's allowance would not fit.
        capped=bool(user),
        instructions=instructions or None,
        tools=tuple(functions),
        text_format=shape,
        parallel_tool_calls=body.get("parallel_tool_calls") is not False,
        uses_course=not is_errand(text),
    )


def _format(shape: Json) -> Json | None:
    if shape["type"] == "text":
        return None
    if shape["type"] not in ("json_object", "json_schema"):
        raise unsupported(f"the format {shape['type']}", "text.format")
    known = ("type", "name", "description", "schema", "strict")
    try:
        kept: Json = clean_json(
            {name: shape[name] for name in known if shape.get(name) is not None}
        )
    except ValueError as error:
        raise BadRequest(f"The format cannot be used: {error}.", param="text.format") from None
    return kept


def _functions(tools: list[Json]) -> list[Json]:
    if len(tools) > MAX_FUNCTIONS:
        raise unsupported(f"more than {MAX_FUNCTIONS} functions", "tools")
    functions: dict[str, Json] = {}
    for index, tool in enumerate(tools):
        param = f"$.tools[{index}]"
        if tool["type"] != "function":
            raise unsupported(f"tools of type {tool['type']}", param)
        if not _NAME.fullmatch(tool["name"]) or tool["name"] in functions:
            problem = "A function needs a name of its own, of 1 to 64 letters, digits, _ or -."
            raise BadRequest(problem, param=f"{param}.name")
        parameters = {"type": "object", "properties": {}} | (tool.get("parameters") or {})
        if parameters["type"] != "object":
            problem = "A function's parameters must be a schema of type object."
            raise BadRequest(problem, param=f"{param}.parameters")
        definition = {
            "type": "function",
            "name": tool["name"],
            "description": tool.get("description") or "",
            "parameters": parameters,
            "strict": bool(tool.get("strict")),
        }
        try:
            functions[tool["name"]] = clean_json(definition)
        except ValueError as error:
            raise BadRequest(f"The function cannot be used: {error}.", param=param) from None
    return list(functions.values())


def _choose(functions: list[Json], choice: str | Json | None) -> tuple[list[Json], str]:
    """The functions to offer, and an instruction if one of them is to be called."""
    mode: object = choice
    if isinstance(choice, dict):
        listed = choice["type"] == "allowed_tools"
        allowed = choice.get("tools") if listed else [choice]
        allowed = allowed if isinstance(allowed, list) else []
        names = [tool.get("name") for tool in allowed if isinstance(tool, dict)]
        functions = [function for function in functions if function["name"] in names]
        mode = choice.get("mode") if listed else "required"
    if mode != "required":
        return [] if mode == "none" else functions, ""
    if not functions:
        raise BadRequest(
            "tool_choice asks for a function that is not in tools.", param="tool_choice"
        )
    offered = " or ".join(function["name"] for function in functions)
    return functions, f"Call {offered} before you answer."
