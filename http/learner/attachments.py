"""Routes that take in, give back and discard the files that a learner attaches."""

from typing import Annotated, TypeAlias
from urllib.parse import quote
from uuid import UUID

import trio
from msgspec import Meta, Struct
from quart import Blueprint, Response, request
from werkzeug.exceptions import RequestEntityTooLarge, RequestTimeout

from tutorium.chatbots.attachments import limits
from tutorium.chatbots.attachments.reading import BUSY
from tutorium.core.errors import NotFound, Unavailable
from tutorium.core.languages import phrase
from tutorium.core.records import Attachment
from tutorium.db.attachments import File
from tutorium.db.erasure import Holding
from tutorium.http.auth import rates
from tutorium.http.operations import Media, QueryString, operation
from tutorium.http.services import Services

UPLOAD_SECONDS = 300
MAX_BYTES_HELD = 500_000_000  # by all the uploads that a node has under way

Content: TypeAlias = Annotated[
    Response, Media("application/octet-stream", "A PNG, a JPEG, or plain text in UTF-8.")
]


class _Naming(Struct):
    name: Annotated[str, Meta(max_length=1_000)] = ""


def content_of(file: File | None) -> Response:
    """As a download that can run nothing, whatever it holds."""
    if file is None:
        raise NotFound(phrase("This file is no longer kept."))
    about = file.attachment
    headers = {
        "Content-Type": about.media_type + ("" if about.is_picture else "; charset=utf-8"),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(about.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return Response(file.data, headers=headers)


def attachment_routes(services: Services) -> Blueprint:
    routes = Blueprint("attachments", __name__, url_prefix="/<bot>/attachments")
    access, intake = services.access, services.intake
    arriving: dict[object, bytearray] = {}

    async def holding(bot: str) -> Holding:
        chatbot = services.chatbot(bot)
        return Holding(chatbot.id, (await access.require(chatbot)).key)

    async def receive(body: bytearray) -> None:
        try:
            with trio.fail_after(UPLOAD_SECONDS):
                async for chunk in request.body:
                    body += chunk
                    if len(body) > limits.MAX_BYTES:
                        raise RequestEntityTooLarge
                    if sum(map(len, arriving.values())) > MAX_BYTES_HELD:
                        raise Unavailable(BUSY, retry_after=10)
        except RequestEntityTooLarge:
            raise RequestEntityTooLarge(limits.TOO_LARGE) from None
        except trio.TooSlowError:
            raise RequestTimeout("The file did not arrive in time.") from None

    @routes.post("")
    @operation(
        "known", takes=Media("application/octet-stream", "A picture, PDF, Word or text file.")
    )
    async def upload_attachment(bot: str, query: QueryString[_Naming]) -> Attachment:
        """Upload a file, for a message to name."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        chatbot.check_open()
        intake.reader_of(chatbot)
        buckets = [(rates.FILES_BY_LEARNER, ("files", principal.key))]
        if principal.anonymous:
            buckets.append((rates.FILES_BY_ADDRESS, ("files", access.address())))
        await access.rates.take(*buckets)
        name, upload = query.read().name, object()
        body = arriving[upload] = bytearray()
        try:
            await receive(body)
            file = await intake.read(chatbot, name, bytes(body))
        finally:
            del arriving[upload]
        await intake.keep_unsent(Holding(chatbot.id, principal.key), file)
        return file.attachment

    @routes.get("/<uuid:attachment>")
    @operation("known")
    async def get_attachment(bot: str, attachment: UUID) -> Content:
        """One of the caller's files, as it is stored."""
        return content_of(await intake.table.of_learner(await holding(bot), attachment))

    @routes.delete("/<uuid:attachment>")
    @operation("known")
    async def discard_attachment(bot: str, attachment: UUID) -> None:
        """Erase a file, unless it has been sent."""
        await intake.table.discard(await holding(bot), attachment)

    return routes
