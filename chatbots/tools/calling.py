"""Offering tools, checking calls and running them. A host's code cannot break a turn here."""

import json
from typing import Any
from uuid import UUID

import msgspec
import trio

from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.tools import azure_search
from tutorium.chatbots.tools.kinds import ServerTool, Tool, ToolContext, ToolError
from tutorium.chatbots.tools.output import UNSTORABLE, Abort, Ran, failure, render
from tutorium.core.records import Call, Turn
from tutorium.core.telemetry import log_failure
from tutorium.core.text import clean_json
from tutorium.responses.foreign import foreign_code

PERMISSION_SECONDS = 2


class CallRefused(Exception):
    """The call cannot go ahead; `output` tells the model why."""

    def __init__(self, output: str) -> None:
        self.output = output


class Toolbox:
    """A chatbot's tools, for the learner of one turn."""

    def __init__(self, chatbot: Chatbot, conversation_id: UUID, turn: Turn) -> None:
        assert turn.principal is not None
        self._chatbot = chatbot
        self._ids = {"conversation_id": conversation_id, "turn_id": turn.id}
        self._interactive = turn.options.interactive
        self._uses_course = turn.options.uses_course
        # The caller's own functions, which hide any of ours with the same name.
        self.callers = {definition["name"]: definition for definition in turn.options.tools}
        course = chatbot.course
        self.context = ToolContext(
            turn.principal,
            chatbot.key,
            course.id if course else None,
            conversation_id,
            course,
            turn.citations,
        )

    def _enabled(self, tool: Tool) -> bool:
        return tool.category is None or tool.category in self._chatbot.settings.tool_categories

    async def _allowed(self, tool: Tool, arguments: object) -> bool:
        if tool.allow is None:
            return True
        try:
            with foreign_code(), trio.fail_after(PERMISSION_SECONDS):
                return await tool.allow(self.context, arguments)
        except Exception as error:
            log_failure("tool permission check failed", error, tool=tool.name, **self._ids)
            return False

    async def offered(self) -> list[dict[str, Any]]:
        """Definitions in a fixed order, so that the provider's prompt cache holds."""
        ours = [
            tool
            for tool in self._chatbot.tools.values()
            if tool.name not in self.callers
            and self._uses_course
            and self._enabled(tool)
            and (self._interactive or isinstance(tool, ServerTool))
            and await self._allowed(tool, None)
        ]
        ours.sort(key=lambda tool: (not isinstance(tool, ServerTool), tool.name))
        return [tool._definition for tool in ours] + list(self.callers.values())

    async def offered_to(self, model: BoundModel) -> list[dict[str, Any]]:
        """With Azure's search, which only the first model's provider can run."""
        if not model.takes_tools:
            return []
        tools, settings = await self.offered(), self._chatbot.settings
        enabled = self._uses_course and "course_material" in settings.tool_categories
        if settings.azure_search and enabled and model is self._chatbot.model:
            tools.append(azure_search.definition(settings.azure_search))
        return tools

    def is_for_client(self, call: Call) -> bool:
        tool = self._chatbot.tools.get(call.name)
        ours = self._interactive and tool is not None and not isinstance(tool, ServerTool)
        return ours or call.name in self.callers

    async def check(self, call: Call) -> tuple[Tool, Any]:
        """The call's tool and decoded arguments. Raises `CallRefused`."""
        tool = self._chatbot.tools.get(call.name)
        if tool is None:
            raise CallRefused(failure(f"There is no tool named {call.name[:100]!r}."))
        if not self._enabled(tool):
            raise CallRefused(Abort.CATEGORY_DISABLED.output)
        try:
            with foreign_code():
                arguments = msgspec.convert(parse_arguments(call), tool.arguments)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise CallRefused(failure(f"Invalid arguments: {error}")) from error
        except Exception as error:  # from the class's own __post_init__
            raise CallRefused(self.explain(call, error)) from error
        if not await self._allowed(tool, arguments):
            raise CallRefused(Abort.NOT_AUTHORIZED.output)
        return tool, arguments

    async def run(self, call: Call) -> Ran:
        try:
            tool, arguments = await self.check(call)
            if not isinstance(tool, ServerTool):
                raise CallRefused(Abort.CATEGORY_DISABLED.output)
            with foreign_code(), trio.fail_after(tool.timeout):
                output = self.render(call, await tool.run(self.context, arguments))
        except CallRefused as refusal:
            return Ran(call, refusal.output, failed=True)
        except Exception as error:
            return Ran(call, self.explain(call, error), failed=True)
        return Ran(call, output, tuple(self.context._citations))

    def render(self, call: Call, result: object) -> str:
        output = render(result)
        if output == UNSTORABLE:
            log_failure("a tool's result is not JSON", TypeError(), tool=call.name, **self._ids)
        return output

    def explain(self, call: Call, error: Exception) -> str:
        """The output for a tool that raised. Learners can read outputs, so details stay out."""
        if isinstance(error, ToolError):
            return failure(str(error))
        log_failure("tool failed", error, tool=call.name, **self._ids)
        timed_out = isinstance(error, trio.TooSlowError)
        return failure("The tool took too long." if timed_out else "The tool failed.")


def parse_arguments(call: Call) -> Any:
    return clean_json(json.loads(call.arguments.strip() or "{}", parse_constant=str))
