"""How long learners' words are kept, and which of them teachers never see.

Both outlive the settings that they came from. A chatbot's last retention period holds after it is
removed, and what was said while transcripts were off stays hidden when they are on again.
"""

from collections.abc import Collection
from datetime import UTC, datetime
from uuid import UUID

import trio

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.spending.periods import Calendar
from tutorium.core.errors import StorageError
from tutorium.core.telemetry import log, tolerate
from tutorium.db.catalog import CatalogTable, Pulse
from tutorium.db.erasure import Retention

PURGE_SECONDS = 600
TRIAL_RETENTION_DAYS = 1


class Privacy:
    """Stores the periods in which this node serves a chatbot with transcripts off.

    A period is written when it begins, with no end, and again when it ends. It stays open for as
    long as any living node is in it, so nodes whose settings differ hide the more, never the less.
    """

    def __init__(self, table: CatalogTable) -> None:
        self._table = table
        self._since: dict[UUID, datetime] = {}
        self._looked_at = datetime.now(UTC)

    async def follow(self, chatbots: Collection[Chatbot], pulse: Pulse) -> None:
        private = [each for each in chatbots if not each.settings.transcripts]
        # From the previous look, since the switch was made at some moment after that.
        self._since = {each.id: self._since.get(each.id, self._looked_at) for each in private}
        self._looked_at = datetime.now(UTC)
        # Also those that another node has ended, having taken this one for dead.
        if unnoted := [each for each in private if each.id not in pulse.private_here]:
            await self._table.begin_private([(c.id, c.key, self._since[c.id]) for c in unnoted])
        if pulse.private_abandoned or pulse.private_here - self._since.keys():
            await self._table.end_private(self._since)

    async def end(self) -> None:
        """If this fails, another node ends the periods once this one's lease has run out."""
        if self._since:
            await self._table.end_private(())


class Purger:
    """Deletes the conversations that have passed their chatbot's retention period."""

    def __init__(self, table: Retention, calendar: Calendar, nursery: trio.Nursery) -> None:
        self._table, self._calendar, self._nursery = table, calendar, nursery
        self._noted: dict[UUID, int] = {}
        # A tutor that is opened only to try out a configuration must not purge by it.
        self._begins = self._due = trio.current_time() + PURGE_SECONDS

    def begin(self) -> None:
        if trio.current_time() < self._begins:
            self._begins = self._due = trio.current_time()

    async def follow(self, chatbots: Collection[Chatbot]) -> None:
        """Store each period that has changed, and start a purge if one is due."""
        if trio.current_time() < self._begins:
            return
        # A chatbot that comes back is noted again, since its removal may have changed its period.
        self._noted = {c.id: self._noted[c.id] for c in chatbots if c.id in self._noted}
        if changed := [c for c in chatbots if self._noted.get(c.id) != c.settings.retention_days]:
            await self._table.note([(c.id, c.key, c.settings.retention_days) for c in changed])
            self._noted.update((each.id, each.settings.retention_days) for each in changed)
        if trio.current_time() >= self._due:
            self._due = float("inf")
            self._nursery.start_soon(self._purge)

    async def _purge(self) -> None:
        with tolerate("old conversations were not purged", StorageError):
            if purged := await self._table.purge(self._calendar.period("week")[0]):
                log("old conversations were purged", conversations=purged)
        self._due = trio.current_time() + PURGE_SECONDS
