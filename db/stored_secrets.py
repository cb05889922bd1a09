"""The secrets that an installation makes for itself, and encrypting what a release left plain."""

from cryptography.exceptions import InvalidTag

from tutorium.core.errors import StorageError
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.secret_key import SecretKey

_SQL = load_queries("secrets")


class StoredSecrets:
    def __init__(self, database: Database, key: SecretKey) -> None:
        self._execute, self._key = database.execute, key

    async def kept(self, name: str, fresh: bytes) -> bytes:
        """The secret of that name: the `fresh` one of whichever node with this key asks first."""
        sealed = self._key.encrypt(name, fresh)
        [(stored,)] = await self._execute(_SQL["keep"], [name, self._key.id, sealed])
        try:
            return self._key.decrypt(name, bytes(stored))
        except InvalidTag:
            raise StorageError(f"the row {name!r} of tutorium.secrets is damaged") from None

    async def had_another_key(self) -> bool:
        """Whether this key is new to a database that has known one, or another is still in use."""
        [(other,)] = await self._execute(_SQL["had_another_key"], {"key": self._key.id})
        return bool(other)

    async def encrypt_plain(self) -> None:
        """Each write holds only if its row is as it was read, so nodes may do this together."""
        for name, value in await self._execute(_SQL["plain_secrets"]):
            sealed = self._key.encrypt(name, bytes(value))
            await self._execute(_SQL["seal_secret"], [self._key.id, sealed, name])
        for table, id, settings in await self._execute(_SQL["settings"]):
            if (new := self._key.seal(settings)) != settings:
                await self._execute(_SQL[f"seal_{table}"], {"id": id, "old": settings, "new": new})
