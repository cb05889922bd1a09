"""Taking a client's answer to a waiting call."""

from typing import Any
from uuid import UUID

import msgspec
import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.commands import Answer
from tutorium.actors.run_questions import load_run
from tutorium.actors.state import Draft
from tutorium.actors.stream import events
from tutorium.actors.stream.events import Event
from tutorium.actors.turn import practice, steps
from tutorium.actors.writer import Writer
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.tools.calling import CallRefused, Toolbox, parse_arguments
from tutorium.chatbots.tools.kinds import ClientTool, ConfirmationTool, ToolResult
from tutorium.chatbots.tools.output import MAX_OUTPUT_BYTES, Abort, render
from tutorium.core.errors import Invalid, StorageUnavailable
from tutorium.core.records import Call
from tutorium.core.text import cut
from tutorium.db.store import Audit, Receipt
from tutorium.responses.foreign import foreign_code

ACTION_SECONDS = 4  # its transaction holds the conversation's row, so well under a lease
_DECLINED = render("The learner declined, so nothing was done.")


class _Confirmation(msgspec.Struct):
    confirmed: bool


class _FunctionOutput(msgspec.Struct):
    output: str


class Answering:
    """Checks an answer against the suspended turn; `store` then writes it."""

    def __init__(self, node: Node, writer: Writer, chatbot: Chatbot, answer: Answer) -> None:
        state = writer.state
        assert state is not None
        # A round's client calls can be answered once its server calls have run.
        turn = state.suspended
        waiting = state.open_calls(turn.id) if turn else []
        call = next((each for each in waiting if each.call_id == answer.call_id), None)
        if turn is None or call is None:
            raise Invalid("No call with this `tool_call_id` is waiting for an answer.")
        if call.name != answer.tool_name:
            raise Invalid(f"That call is to `{call.name}`, which is not the `tool_name` given.")
        self._node = node
        self._writer = writer
        self._answer = answer
        self._call: Call = call
        self._chatbot, self._turn = chatbot, turn
        self.turn_id: UUID = turn.id
        self.followed_by = 0  # how many events its write adds to the turn's stream
        # Permission is judged as it stands now, not as it stood when the turn began.
        now = msgspec.structs.replace(turn, principal=answer.principal)
        self._toolbox = Toolbox(chatbot, state.conversation.id, now)

    def _result(self, kind: type[Any]) -> Any:
        try:
            with foreign_code():  # the class may have a `__post_init__`
                return msgspec.convert(self._answer.result, kind)
        except msgspec.ValidationError as error:
            raise Invalid(f"The result does not fit `{self._call.name}`: {error}") from error

    async def store(self) -> Event | None:
        """Returns an event for the answering client alone, if there is one."""
        if self._turn.options.practice:
            return await self._mark()
        kept: dict[str, Any] | None = self._answer.result
        try:
            if self._call.name in self._toolbox.callers:
                output = cut(self._result(_FunctionOutput).output, MAX_OUTPUT_BYTES)
                kept = None  # the output is the whole of it
            else:
                tool, arguments = await self._toolbox.check(self._call)
                if isinstance(tool, ClientTool):
                    output = self._accept(tool, arguments)
                elif not isinstance(tool, ConfirmationTool):
                    raise CallRefused(Abort.CATEGORY_DISABLED.output)
                elif self._result(_Confirmation).confirmed:
                    return await self._apply(tool, arguments)
                else:
                    output = _DECLINED
        except CallRefused as refusal:
            output, kept = refusal.output, None
        await self._writer.commit(self._fill(self._with_receipt(), output, kept))
        return None

    async def _mark(self) -> Event:
        questions = await load_run(self._node, self._chatbot, self._turn)
        draft = self._with_receipt()
        output = practice.mark(draft, self.turn_id, self._call, self._answer.result, questions)
        practice.go_on(draft, self.turn_id, questions)
        await self._writer.commit(draft)
        self.followed_by = 1  # the next question, or the score
        return events.ActionExecuted(self._call.call_id, msgspec.Raw(output))

    def _accept(self, tool: ClientTool[Any, Any], arguments: Any) -> str:
        result = self._result(tool.result)
        try:
            with foreign_code():
                return self._toolbox.render(self._call, tool.accept(arguments, result))
        except ValueError as error:
            raise Invalid(f"The result does not fit `{tool.name}`: {error}") from error
        except Exception as error:
            raise CallRefused(self._toolbox.explain(self._call, error)) from error

    def _with_receipt(self) -> Draft:
        draft = self._writer.draft()
        if once := self._answer.idempotency:
            draft.receipt = Receipt(once.key, once.body_hash, self.turn_id)
        return draft

    def _fill(self, draft: Draft, output: str, kept: dict[str, Any] | None) -> Draft:
        draft.answer(self.turn_id, self._call, output, kept)
        draft.edit(self.turn_id, state="running", principal=self._answer.principal)
        steps.settle(draft, self.turn_id)
        return draft

    async def _apply(self, tool: ConfirmationTool[Any], arguments: Any) -> Event | None:
        """Run a confirmed action, in one transaction with the write that records it.

        An empty write goes first. It locks the conversation or fails on the fence, so that of two
        nodes that got the same answer only one runs the action.
        """
        fence = self._with_receipt()
        draft = Draft(fence.result(), self._node.id)
        try:
            with trio.fail_after(self._node.timers.statement):
                async with self._node.store.batch() as batch:
                    await batch.apply(fence.change())
                    try:
                        with foreign_code(), trio.fail_after(ACTION_SECONDS):
                            context = self._toolbox.context
                            result = await tool.apply(context, arguments, batch.transaction)
                        payload = result.payload if isinstance(result, ToolResult) else None
                        # Encoded here, so that a payload that is not JSON undoes the action.
                        encoded = msgspec.Raw(msgspec.json.encode(payload))
                    except StorageUnavailable:
                        raise
                    except Exception as error:
                        raise CallRefused(self._toolbox.explain(self._call, error)) from error
                    output = self._toolbox.render(self._call, result)
                    call = self._call
                    draft.audit = Audit(call.call_id, call.name, parse_arguments(call), output)
                    await batch.apply(self._fill(draft, output, self._answer.result).change())
        except (StorageUnavailable, trio.TooSlowError) as error:
            self._node.health.write_failed(error)
            raise self._node.health.refusal() from error
        self._writer.adopt(draft)
        return None if payload is None else events.ActionExecuted(self._call.call_id, encoded)
