"""What a round needs before it may ask a model: room in its learner's allowance and in the budget.

Both are set aside at the most that the round can cost. Where other rounds hold the rest, this one
waits for them to end, with no lock or connection in hand.
"""

import random

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.request import model_request
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.spending.budget import Reservation
from tutorium.core.errors import StorageUnavailable
from tutorium.core.records import Cap, Conversation, Turn
from tutorium.db.store import Hold

_ESTIMATE_MARGIN = 1.25  # providers' counts of a request differ from ours
_TOKENS_PER_AZURE_HIT = 1_000  # its search adds to the input, out of our sight
_FIRST_PAUSE_SECONDS = 0.02  # doubled each time, up to the next
_LONGEST_PAUSE_SECONDS = 1


def caps_of(node: Node, chatbot: Chatbot, turn: Turn) -> list[Cap]:
    return node.ledger.caps(chatbot, turn.principal) if turn.options.capped else []


def largest_round(chatbot: Chatbot) -> int:
    """In tokens, whatever is asked."""
    models = (each.settings for each in (chatbot.model, chatbot.fallback) if each)
    return max(
        (model_request.input_limit(m) + model_request.output_limit(m) for m in models), default=0
    )


class Permit:
    def __init__(
        self, node: Node, chatbot: Chatbot, conversation: Conversation, turn: Turn, *, held: bool
    ) -> None:
        """`held` says that the write which began the turn was granted this round's hold."""
        self._node, self._chatbot, self._conversation_id = node, chatbot, conversation.id
        self._turn, self._held = turn, held
        self._refused = False
        self.reservation = Reservation(node.ledger)

    @property
    def budget_is_spent(self) -> bool:
        """Or the part of it that this learner may have by now."""
        return self._refused or self._node.ledger.is_spent(self._chatbot)

    async def obtain(self, estimated_input: int, output_limit: int) -> bool:
        """Wait until one request may be made. False if the budget is spent. Raises `CapReached`."""
        pause = _FIRST_PAUSE_SECONDS
        while not self._held and not await self._hold():
            await trio.sleep(pause * (0.5 + random.random()))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._held = True
        search = self._chatbot.settings.azure_search
        unseen = search.top_k * _TOKENS_PER_AZURE_HIT if search else 0
        most = int(estimated_input * _ESTIMATE_MARGIN) + unseen
        asker = self._turn.principal
        self._refused = not await self.reservation.reserve(self._chatbot, asker, most, output_limit)
        return not self._refused

    async def _hold(self) -> bool:
        node = self._node
        if not (caps := caps_of(node, self._chatbot, self._turn)):
            return True
        hold = Hold(self._conversation_id, node.id, largest_round(self._chatbot), caps)
        with (
            node.health.reads.tolerate(StorageUnavailable, trio.TooSlowError),
            trio.fail_after(node.timers.statement),
        ):
            return await node.store.hold(hold)
        return False
