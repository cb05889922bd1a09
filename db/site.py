"""What the administrator sets for the whole server: the school's sign-in, and mail."""

import json
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.secret_key import SecretKey

_SQL = load_queries("site")

T = TypeVar("T")
_Line = Annotated[str, Meta(max_length=1_000, pattern=r"^[^\x00-\x1f]*\Z")]


class ProviderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """An OpenID Connect provider."""

    issuer: _Line
    client_id: _Line
    client_secret: _Line | None = None
    scopes: _Line = "openid email profile"
    groups_claim: _Line = "groups"
    trust_addresses: bool = False  # also those that it does not mark as verified


class MailSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """An SMTP server."""

    host: _Line
    sender: _Line
    port: Annotated[int, Meta(ge=1, le=65_535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: _Line = ""
    password: _Line | None = None
    address: _Line = ""  # Tutorium's own, for the links in mail


class Site(Struct, frozen=True):
    links: bool  # whether invited teachers' links work
    provider: ProviderSettings | None
    mail: MailSettings | None
    mail_failure: str | None  # the latest of the past day, of an address that got no mail since
    unreadable: list[str]  # the secrets that another key encrypted


class SiteTable:
    def __init__(self, database: Database, key: SecretKey) -> None:
        self._execute, self._key = database.execute, key

    async def read(self) -> Site:
        [(links, provider, mail, failure)] = await self._execute(_SQL["read"])
        lost: list[str] = []

        def opened(text: str | None, shape: type[T]) -> T | None:
            if text is None:
                return None
            lost.extend(self._key.unseal(raw := json.loads(text)))
            return msgspec.convert(raw, shape)

        provider, mail = opened(provider, ProviderSettings), opened(mail, MailSettings)
        return Site(links, provider, mail, failure, lost)

    def _sealed(self, settings: Struct | None) -> str | None:
        return None if settings is None else self._key.seal(msgspec.json.encode(settings).decode())

    async def put_provider(self, settings: ProviderSettings | None) -> None:
        """Without one, links work again."""
        await self._execute(_SQL["put_provider"], {"settings": self._sealed(settings)})

    async def put_links(self, links: bool) -> None:
        await self._execute(_SQL["put_links"], [links])

    async def put_mail(self, settings: MailSettings | None) -> None:
        await self._execute(_SQL["put_mail"], [self._sealed(settings)])
