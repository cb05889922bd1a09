"""The administrator's routes for the SMTP server."""

from msgspec import Struct
from msgspec.structs import replace
from quart import Blueprint

from tutorium.core.email_addresses import email_address
from tutorium.core.errors import Invalid, NotFound
from tutorium.core.hosts import is_loopback
from tutorium.db.site import MailSettings, SiteTable
from tutorium.http.mail.smtp import MailFailure, send
from tutorium.http.operations import Body, operation
from tutorium.http.services import Services
from tutorium.http.teacher.share import Address

_NO_ADDRESS = "must be one address, such as tutor@example.edu"


class StoredMail(Struct):
    settings: MailSettings | None  # without the password
    unreadable: bool  # the password was encrypted with another secret key
    failure: str | None  # why a mail of the past day was not sent


class Recipient(Struct, forbid_unknown_fields=True):
    to: str


def mail_routes(services: Services) -> Blueprint:
    routes = Blueprint("mail", __name__, url_prefix="/teacher/api/mail")
    site = SiteTable(services.database, services.secret_key)

    async def stored() -> StoredMail:
        now = await site.read()
        shown = now.mail and replace(now.mail, password=None)
        return StoredMail(shown, "password" in now.unreadable, now.mail_failure)

    @routes.get("")
    @operation("administrator")
    async def get_mail() -> StoredMail:
        """The SMTP server's settings, and whether a mail has failed."""
        return await stored()

    @routes.put("")
    @operation("administrator")
    async def set_mail(body: Body[MailSettings]) -> StoredMail:
        """Set the SMTP server. Without `password`, the stored one stays for the same server."""
        new, before = await body.read(), await site.read()
        new = replace(new, host=new.host.strip(), address=Address(new.address).public)
        if not new.host:
            raise Invalid.at({"host": "is needed"})
        if not email_address(new.sender):
            raise Invalid.at({"sender": _NO_ADDRESS})
        if new.user and new.security == "none" and not is_loopback(new.host):
            raise Invalid.at({"security": "must be on, or the password would go unencrypted"})
        if new.user and new.password is None:
            old = None if "password" in before.unreadable else before.mail
            if not old or (old.host, old.port, old.user) != (new.host, new.port, new.user):
                raise Invalid.at({"password": "is needed"})
            new = replace(new, password=old.password)
        await site.put_mail(new)
        return await stored()

    @routes.post("/test")
    @operation("administrator")
    async def send_test_mail(body: Body[Recipient]) -> None:
        """Send a short mail, to try the settings."""
        if (settings := (await site.read()).mail) is None:
            raise NotFound("No SMTP server is set.")
        if not (to := email_address((await body.read()).to)):
            raise Invalid.at({"to": _NO_ADDRESS})
        try:
            await send(settings, to, "Tutorium can send mail", f"{settings.address}/teacher")
        except MailFailure as error:
            raise Invalid(f"The mail was not sent. {error}") from None

    @routes.delete("")
    @operation("administrator")
    async def remove_mail() -> None:
        """Send no more mail, and forget the password."""
        await site.put_mail(None)

    return routes
