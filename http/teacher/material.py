"""A course's material: uploads, the list of files, previews and switches.

An upload's bytes are never sent back, and its text only as JSON.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Literal
from urllib.parse import quote, unquote

import trio
from msgspec import Struct
from msgspec.structs import asdict
from quart import Blueprint, request
from werkzeug.exceptions import RequestEntityTooLarge

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid, NotFound
from tutorium.course.settings import CourseError
from tutorium.course.sources.tree import normal
from tutorium.course.uploads.desk import Desk
from tutorium.course.uploads.listing import CourseFile, FileCounts, FileState, PageSwitch, Preview
from tutorium.course.uploads.receiving import Limits, Receipt, TooLarge
from tutorium.db.uploads import Visibility
from tutorium.http.operations import Body, Media, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.uploading import uploaded_body

PAGE_ROWS = 500


class _FileQuery(Struct):
    cursor: str = ""
    state: FileState | Literal["unconfirmed"] | None = None


class UploadLimits(Limits, frozen=True):
    used_bytes: int = 0


class CourseFiles(Struct):
    items: list[CourseFile]
    cursor: str | None
    counts: FileCounts
    folders: dict[str, PageSwitch]  # those that have a switch
    warnings: list[str]
    limits: UploadLimits


class Switching(Struct, forbid_unknown_fields=True):
    visibility: Visibility | None = None
    release: str | None = None
    confirmed: bool | None = None


@contextmanager
def refusals(lead: str = "") -> Iterator[None]:
    """Turns a desk's errors into replies. `lead` goes before the cause."""
    try:
        yield
    except TooLarge as error:
        raise RequestEntityTooLarge(f"{lead}{error}.") from None
    except CourseError as error:
        raise Invalid(f"{lead}{str(error)[0].upper()}{str(error)[1:]}.") from None


def desk_of(services: Services, chatbot: Chatbot) -> Desk:
    if desk := chatbot.course and services.catalog.library.desk(chatbot.course.id):
        return desk
    raise NotFound("This tutor has no course.")


def material_routes(services: Services) -> Blueprint:
    routes = Blueprint("material", __name__, url_prefix="/teacher/api/chatbots/<bot>")

    @routes.get("/files")
    @operation("teacher")
    async def list_files(chatbot: Chatbot, query: QueryString[_FileQuery]) -> CourseFiles:
        """Every file of the course, with whether learners get it and why not."""
        desk, asked = desk_of(services, chatbot), query.read()
        listing, after = await desk.listing(), unquote(asked.cursor)
        wanted = (
            each
            for each in listing.files.values()
            if each.path > after
            and asked.state in (None, each.state, "unconfirmed" if each.looks_like else None)
        )
        items = list(islice(wanted, PAGE_ROWS + 1))
        cursor = quote(items[PAGE_ROWS - 1].path) if len(items) > PAGE_ROWS else None
        limits = UploadLimits(**asdict(desk.limits), used_bytes=desk.used_bytes)
        return CourseFiles(
            items[:PAGE_ROWS], cursor, listing.counts, listing.folders, listing.warnings, limits
        )

    @routes.put("/files/<path:path>")
    @operation(
        "teacher", takes=Media("application/octet-stream", "A file, an archive or an export")
    )
    async def put_file(chatbot: Chatbot, path: str) -> Receipt:
        """Store a file, or replace it. It is read after the reply."""
        desk = desk_of(services, chatbot)
        with refusals():
            return await desk.put(path, uploaded_body(), declared=request.content_length or 0)

    @routes.delete("/files/<path:path>")
    @operation("teacher")
    async def delete_file(chatbot: Chatbot, path: str) -> None:
        """Remove an upload, or a folder of uploads."""
        desk = desk_of(services, chatbot)
        with refusals():
            if not await desk.remove(path):
                raise NotFound("Nothing was uploaded there. Other files can be hidden instead.")

    @routes.get("/previews/<path:path>")
    @operation("teacher")
    async def preview_file(chatbot: Chatbot, path: str) -> Preview:
        """A page as the tutor has it, with what was taken out of it."""
        listing = await desk_of(services, chatbot).listing()
        if preview := await trio.to_thread.run_sync(listing.preview, normal(path)):
            return preview
        raise NotFound("No page has been read from a file of that path.")

    @routes.patch("/switches/<path:path>")
    @operation("teacher")
    async def switch_file(chatbot: Chatbot, path: str, body: Body[Switching]) -> PageSwitch:
        """Hide, show, schedule or confirm a page, or hold a folder back."""
        desk, asked = desk_of(services, chatbot), await body.read()
        with refusals():
            if switch := await desk.switch(path, asked.visibility, asked.release, asked.confirmed):
                return switch
        raise NotFound("The course has no file or folder of that path.")

    return routes
