"""What all the actors of one process share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID, uuid4

import trio

from tutorium.actors.cluster.health import Health
from tutorium.actors.cluster.timers import Timers
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.spending.budget import Ledger
from tutorium.core.telemetry import Metrics
from tutorium.db.store import Store


@dataclass
class Node:
    store: Store
    chatbots: Mapping[UUID, Chatbot]  # a live view
    ledger: Ledger = field(default_factory=Ledger)
    metrics: Metrics = field(default_factory=Metrics)
    max_running_turns: int = 1_000
    timers: Timers = field(default_factory=Timers)
    id: UUID = field(default_factory=uuid4)
    running: set[UUID] = field(default_factory=set)  # conversations that have a turn running
    draining: bool = False  # it is shutting down, and starts no more turns
    health: Health = field(default_factory=Health)
    nursery: trio.Nursery | None = None  # the registry's, for work that outlasts a turn

    @property
    def may_take_over(self) -> bool:
        """After an outage every lease looks expired, so the others get one to renew theirs."""
        back_for = trio.current_time() - self.health.reachable_since
        return self.health.reachable and back_for >= self.timers.lease
