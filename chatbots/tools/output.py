"""The text that the model gets back from a call."""

from dataclasses import dataclass
from enum import Enum

import msgspec

from tutorium.chatbots.tools.kinds import ToolResult
from tutorium.core.records import Call, Citation
from tutorium.core.text import clean, cut

MAX_OUTPUT_BYTES = 100_000
_CUT_NOTICE = "The output was too long and has been cut short."


@dataclass(frozen=True)
class Ran:
    """A server call that has run, or has been refused."""

    call: Call
    output: str
    citations: tuple[Citation, ...] = ()
    failed: bool = False


def render(result: object) -> str:
    """Data between [output] tags, then any guidance between [instructions] tags."""
    if not isinstance(result, ToolResult):
        result = ToolResult(result)
    data = result.data
    if not isinstance(data, str):
        try:
            encoded = msgspec.json.encode(data)
        except (TypeError, ValueError, RecursionError, msgspec.EncodeError):
            return UNSTORABLE
        data = encoded[: MAX_OUTPUT_BYTES + 4].decode(errors="ignore")
    shown = cut(data, MAX_OUTPUT_BYTES)
    notes = [cut(result.instructions, 10_000)] if result.instructions else []
    if len(shown) < len(data):
        notes.append(_CUT_NOTICE)
    guidance = f"\n[instructions]{' '.join(notes)}[/instructions]" if notes else ""
    return f"[output]{shown}[/output]{guidance}"


def data_of(output: str) -> str:
    return output.removeprefix("[output]").rpartition("[/output]")[0]


def failure(reason: str) -> str:
    return f"[output]Error: {clean(reason[:2000])}[/output]"


UNSTORABLE = failure("The tool ran, but its output could not be stored.")


class Abort(Enum):
    """Why a call was closed without a result."""

    HANGING = "The call was interrupted, and may or may not have taken effect."
    STOPPED = "The turn was stopped before the call had a result."
    REPLACED = "The learner sent a new message instead of answering."
    NOT_AUTHORIZED = "The learner is not allowed to use this tool."
    CATEGORY_DISABLED = "This tool is not enabled here."

    @property
    def output(self) -> str:
        return failure(self.value)
