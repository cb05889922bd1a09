"""The school's sign-in: setting it up, signing in and out, and turning links off."""

from msgspec import Struct
from msgspec.structs import replace
from quart import Blueprint

from tutorium.core.errors import Forbidden, Invalid, NotFound
from tutorium.db.audit import AuditTable
from tutorium.db.site import ProviderSettings, SiteTable
from tutorium.db.teacher import SESSION_PREFIX, TeacherTable
from tutorium.http.auth import provider, rates
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.share import Address


class WaysIn(Struct):
    provider: bool
    links: bool


class ProviderReply(Struct, forbid_unknown_fields=True):
    ticket: str
    state: str
    code: str


class Session(Struct):
    token: str


class StoredProvider(Struct):
    settings: ProviderSettings | None  # without the secret
    unreadable: bool  # the secret was encrypted with another secret key


class LinkChoice(Struct, forbid_unknown_fields=True):
    links: bool


def sign_in_routes(services: Services) -> Blueprint:
    routes = Blueprint("sign_in", __name__, url_prefix="/teacher/api")
    staff, site = TeacherTable(services.database), SiteTable(services.database, services.secret_key)
    access = services.access

    async def settings_for_visitor() -> ProviderSettings:
        await access.rates.take((rates.WRITES_BY_ADDRESS, ("writes", access.address())))
        if (settings := (await site.read()).provider) is None:
            raise NotFound("The school's sign-in has not been set up.")
        return settings

    async def stored() -> StoredProvider:
        now = await site.read()
        shown = now.provider and replace(now.provider, client_secret=None)
        return StoredProvider(shown, "client_secret" in now.unreadable)

    @routes.get("/sign-in")
    @operation("anyone")
    async def get_ways_in() -> WaysIn:
        """Whether staff can sign in with the school's provider, and by links."""
        now = await site.read()
        return WaysIn(now.provider is not None, now.links)

    @routes.post("/sign-in")
    @operation("anyone")
    async def begin_sign_in(query: QueryString[Address]) -> provider.Login:
        """Where to sign in. The provider sends the browser back to `/teacher`."""
        back = f"{query.read().public}/teacher"
        return await provider.begin(await settings_for_visitor(), access.tokens, back)

    @routes.post("/session")
    @operation("anyone")
    async def begin_session(body: Body[ProviderReply]) -> Session:
        """Exchange the provider's reply for a token that lasts twelve hours."""
        settings, sent = await settings_for_visitor(), await body.read()
        account = await provider.finish(settings, access.tokens, sent.ticket, sent.state, sent.code)
        if (token := await staff.begin_session(account)) is None:
            known = account.email or f"{account.name}, with no verified email address"
            raise Forbidden(
                f"You are signed in as {known}, but not invited. Ask the administrator."
            )
        who = f"{account.name} ({account.email or account.subject})"
        await AuditTable(services.database).add(who, "sign_in")
        return Session(token)

    @routes.delete("/session")
    @operation("anyone")
    async def end_session() -> None:
        """Sign out: the session's token stops working."""
        await staff.end_session(bearer_token())

    @routes.get("/provider")
    @operation("administrator")
    async def get_provider() -> StoredProvider:
        """The OpenID Connect provider's settings."""
        return await stored()

    @routes.put("/provider")
    @operation("administrator")
    async def set_provider(body: Body[ProviderSettings]) -> StoredProvider:
        """Set the provider. Without `client_secret`, the stored one stays for the same issuer."""
        new, before = await body.read(), await site.read()
        if not new.client_id.strip():
            raise Invalid.at({"client_id": "is needed"})
        issuer, old = (await provider.discover(new.issuer)).issuer, before.provider
        secret = new.client_secret and new.client_secret.strip()
        if secret is None and old and old.client_secret:
            if old.issuer != issuer or "client_secret" in before.unreadable:
                raise Invalid.at({"client_secret": "must be given again"})
            secret = old.client_secret
        new = replace(new, issuer=issuer, client_id=new.client_id.strip(), client_secret=secret)
        await site.put_provider(new)
        if old and replace(old, client_secret=secret) != new:  # what it vouched for may not hold
            await staff.forget_sessions()
        return await stored()

    @routes.delete("/provider")
    @operation("administrator")
    async def remove_provider() -> None:
        """End the school's sign-in and its sessions. Links work again."""
        await site.put_provider(None)
        await staff.forget_sessions()

    @routes.put("/links")
    @operation("administrator")
    async def switch_links(body: Body[LinkChoice]) -> None:
        """Turn links on or off. Turning them off also ends the administrator's."""
        if not (links := (await body.read()).links):
            if not bearer_token().startswith(SESSION_PREFIX):
                raise Invalid(
                    "First make yourself an administrator by address or group, and sign in so."
                    " Otherwise you would be shut out."
                )
            await staff.issue_token()  # which nobody is shown
        await site.put_links(links)

    return routes
