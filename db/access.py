"""What nodes must agree on to sign people in."""

from typing import NamedTuple
from uuid import UUID

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("access")


async def spend_nonce(database: Database, nonce: str, seconds: float) -> bool:
    """True the first time, and False on any node for `seconds` after that."""
    return bool(await database.execute(_SQL["spend_nonce"], [nonce, seconds]))


async def refund_nonce(database: Database, nonce: str) -> None:
    await database.execute(_SQL["refund_nonce"], [nonce])


class LmsCourse(NamedTuple):
    """A course in an LMS. Its id is unique only within its deployment."""

    issuer: str
    client_id: str
    deployment: str
    id: str
    name: str


class PlatformTable:
    """The LMSs that have registered themselves. The catalog reads them; settings are JSON here."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def add(self, settings: bytes) -> None:
        await self._execute(_SQL["add_platform"], [settings.decode()])

    async def change(self, id: UUID, some_settings: bytes) -> None:
        await self._execute(_SQL["change_platform"], [some_settings.decode(), id])

    async def remove(self, id: UUID) -> bool:
        return bool(await self._execute(_SQL["remove_platform"], [id]))

    async def note_course(
        self, course: LmsCourse, begins: float | None, person: str, *, teaches: bool
    ) -> None:
        """`person` has launched from it. Only an instructor is remembered."""
        more = {"begins": begins, "person": person, "teaches": teaches}
        await self._execute(_SQL["note_lms_course"], course._asdict() | more)

    async def taught_by(
        self, person: str, issuer: str, client_id: str
    ) -> list[tuple[LmsCourse, float | None]]:
        """The registration's courses that they have lately launched from, the latest first, each
        with its start."""
        facts = {"person": person, "issuer": issuer, "client_id": client_id}
        rows = await self._execute(_SQL["lms_courses_of"], facts)
        return [(LmsCourse(issuer, client_id, *course), begins) for *course, begins in rows]

    async def courses(self) -> list[LmsCourse]:
        """Those that a launch has come from, by name, whichever way their LMS was registered."""
        return [LmsCourse(*row) for row in await self._execute(_SQL["lms_courses"], [])]
