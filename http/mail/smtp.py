"""Handing one message to an SMTP server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

import trio

from tutorium.core.email_addresses import email_address
from tutorium.db.site import MailSettings

TIMEOUT_SECONDS = 15  # for each step


class MailFailure(Exception):
    """Its text is fit for the administrator."""

    def __init__(self, error: Exception, *, may_have_gone: bool) -> None:
        super().__init__(f"{type(error).__name__}: {error}"[:300])
        self.may_have_gone = may_have_gone
        self.is_about_recipient = isinstance(error, smtplib.SMTPRecipientsRefused)


async def send(settings: MailSettings, to: str, subject: str, text: str) -> None:
    """Raises `MailFailure`."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = settings.sender, to, subject
    message["Date"], message["Auto-Submitted"] = formatdate(), "auto-generated"
    message["Message-ID"] = make_msgid(domain=str(email_address(settings.sender)).partition("@")[2])
    message.set_content(text, cte="quoted-printable")
    await trio.to_thread.run_sync(_deliver, settings, message, abandon_on_cancel=True)


def _deliver(settings: MailSettings, message: EmailMessage) -> None:
    where, tls, sending = (settings.host, settings.port), ssl.create_default_context(), False
    try:
        with closing(
            smtplib.SMTP_SSL(*where, timeout=TIMEOUT_SECONDS, context=tls)
            if settings.security == "tls"
            else smtplib.SMTP(*where, timeout=TIMEOUT_SECONDS)
        ) as server:
            if settings.security == "starttls":
                server.starttls(context=tls)
            if settings.user:
                server.login(settings.user, settings.password or "")
            sending = True
            server.send_message(message)
            with suppress(OSError):  # the message has been taken
                server.quit()
    except (OSError, UnicodeError) as error:
        refused = isinstance(error, smtplib.SMTPResponseException | smtplib.SMTPRecipientsRefused)
        raise MailFailure(error, may_have_gone=sending and not refused) from None
