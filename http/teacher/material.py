"""A course's material: uploads and drafts, the list of files, previews and switches.

An upload is never sent back as a file that a browser would show; its text goes only as JSON.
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
from tutorium.course.editor import Editor, Switching
from tutorium.course.listing import CourseFile, FileCounts, PageSwitch, Preview, Summary
from tutorium.course.settings import CourseError
from tutorium.course.sources.receiving import Limits, Receipt, TooLarge
from tutorium.course.sources.tree import normal
from tutorium.course.visibility.decision import FileState
from tutorium.http.operations import Body, Media, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.uploading import uploaded_body

PAGE_ROWS = 500


class _FileQuery(Struct):
    cursor: str = ""
    state: FileState | Literal["unconfirmed", "draft"] | None = None


class _DraftQuery(Struct):
    draft: bool = False


class _Publishing(Struct):
    open: bool = True


class UploadLimits(Limits, frozen=True):
    used_bytes: int = 0


class CourseFiles(Struct):
    items: list[CourseFile]
    cursor: str | None
    counts: FileCounts
    folders: dict[str, PageSwitch]  # those that have a switch
    warnings: list[str]
    limits: UploadLimits
    time_zone: str | None  # in which a date with no offset is read; None is the server's


@contextmanager
def refusals(lead: str = "") -> Iterator[None]:
    """Turns an editor's errors into replies. `lead` goes before the cause."""
    try:
        yield
    except TooLarge as error:
        raise RequestEntityTooLarge(f"{lead}{error}.") from None
    except CourseError as error:
        raise Invalid(f"{lead}{str(error)[0].upper()}{str(error)[1:]}.") from None


def editor_of(services: Services, chatbot: Chatbot) -> Editor:
    if editor := chatbot.course and services.catalog.library.editor(chatbot.course.id):
        return editor
    raise NotFound("This tutor has no course.")


def material_routes(services: Services) -> Blueprint:
    routes = Blueprint("material", __name__, url_prefix="/teacher/api/chatbots/<bot>")

    @routes.get("/files")
    @operation("teacher")
    async def list_files(chatbot: Chatbot, query: QueryString[_FileQuery]) -> CourseFiles:
        """Every file of the course, with whether learners get it and why not."""
        editor, asked = editor_of(services, chatbot), query.read()
        listing, after = await editor.listing(), unquote(asked.cursor)
        wanted = (
            each
            for each in listing.files.values()
            if each.path > after
            and asked.state
            in (None, each.state, each.looks_like and "unconfirmed", each.draft and "draft")
        )
        items = list(islice(wanted, PAGE_ROWS + 1))
        cursor = quote(items[PAGE_ROWS - 1].path) if len(items) > PAGE_ROWS else None
        limits = UploadLimits(**asdict(editor.limits), used_bytes=editor.used_bytes)
        return CourseFiles(
            items[:PAGE_ROWS],
            cursor,
            listing.counts,
            listing.folders,
            listing.warnings,
            limits,
            listing.time_zone,
        )

    @routes.put("/files/<path:path>")
    @operation(
        "teacher", takes=Media("application/octet-stream", "A file, an archive or an export")
    )
    async def put_file(chatbot: Chatbot, path: str, query: QueryString[_DraftQuery]) -> Receipt:
        """Store a file, or replace it. It is read after the reply, and a draft is not served."""
        editor, size = editor_of(services, chatbot), request.content_length or 0
        with refusals():
            return await editor.put(path, uploaded_body(), draft=query.read().draft, declared=size)

    @routes.delete("/files/<path:path>")
    @operation("teacher")
    async def delete_file(chatbot: Chatbot, path: str, query: QueryString[_DraftQuery]) -> None:
        """Remove an upload or a folder of uploads, or only the drafts among them."""
        editor = editor_of(services, chatbot)
        with refusals():
            if not await editor.remove(path, drafts_only=query.read().draft):
                raise NotFound("Nothing was uploaded there. Other files can be hidden instead.")

    @routes.get("/drafts")
    @operation("teacher")
    async def list_drafts(chatbot: Chatbot) -> Summary:
        """What publishing the drafts will add, change, remove and hold."""
        return (await editor_of(services, chatbot).listing()).summary

    @routes.post("/publish")
    @operation("teacher")
    async def publish_drafts(chatbot: Chatbot, query: QueryString[_Publishing]) -> Summary:
        """Serve all drafts in one step, and open a tutor that is being prepared."""
        opens = query.read().open and chatbot.settings.stage == "preparing"
        summary = await editor_of(services, chatbot).publish()
        if opens:
            await services.catalog.change(chatbot, {"stage": "open"})
        return summary

    @routes.delete("/drafts")
    @operation("teacher")
    async def discard_drafts(chatbot: Chatbot) -> None:
        """Discard all drafts."""
        await editor_of(services, chatbot).remove(None, drafts_only=True)

    @routes.get("/previews/<path:path>")
    @operation("teacher")
    async def preview_file(chatbot: Chatbot, path: str) -> Preview:
        """A page as the tutor has it, with what was taken out of it."""
        listing = await editor_of(services, chatbot).listing()
        if preview := await trio.to_thread.run_sync(listing.preview, normal(path)):
            return preview
        raise NotFound("No page has been read from a file of that path.")

    @routes.patch("/switches/<path:path>")
    @operation("teacher")
    async def switch_file(chatbot: Chatbot, path: str, body: Body[Switching]) -> PageSwitch:
        """Say what learners get of a page or a folder, and when."""
        editor, asked = editor_of(services, chatbot), await body.read()
        with refusals():
            if switch := await editor.switch(path, asked):
                return switch
        raise NotFound("The course has no file or folder of that path.")

    return routes
