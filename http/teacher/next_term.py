"""Routes that copy a course, download it as one file, and make a course from such a file."""

import re
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Annotated

import trio
from msgspec import Meta, Struct
from msgspec.structs import asdict
from quart import Blueprint, request
from werkzeug.exceptions import RequestEntityTooLarge

from tutorium.chatbots.chatbot import Chatbot
from tutorium.course.shifting import MAX_SHIFT_DAYS
from tutorium.course.sources.receiving import Limits
from tutorium.course.sources.tree import Scratch
from tutorium.course.transfer import parcel as course_file
from tutorium.db.audit import AuditTable
from tutorium.db.teacher import TOKEN_PREFIX, TeacherTable
from tutorium.http import audit
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.auth.rates import Rate
from tutorium.http.auth.staff import Staff
from tutorium.http.downloads import Download, download
from tutorium.http.operations import Body, Media, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.copying import Made, copy_course, make_from, parcel_of
from tutorium.http.teacher.material import refusals
from tutorium.http.teacher.taught import TaughtChatbot, describe
from tutorium.http.teacher.uploading import uploaded_body

MAX_FILE_BYTES = Limits().course_bytes + (200 << 20)  # with its records, and a host's pages
COPIES = Rate(10, 1 / 60, "You have made many copies.")  # each has a budget of its own

_Days = Annotated[int, Meta(ge=-MAX_SHIFT_DAYS, le=MAX_SHIFT_DAYS)]


class Copying(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1)]
    shift_days: _Days = 0


class _Importing(Struct):
    name: str | None = None
    shift_days: _Days = 0


class CopiedChatbot(TaughtChatbot):
    notes: list[str]  # what is not as it was in the original
    token: str | None = None  # for a caller whose sign-in holds for one chatbot only


def next_term_routes(services: Services) -> Blueprint:
    routes = Blueprint("next_term", __name__, url_prefix="/teacher/api")

    async def described(made: Made, token: str | None = None) -> CopiedChatbot:
        taught = await describe(made.chatbot, services.catalog)
        return CopiedChatbot(**asdict(taught), notes=made.notes, token=token)

    @routes.post("/chatbots/<bot>/copy")
    @operation("teacher")
    async def copy_chatbot(chatbot: Chatbot, caller: Staff, body: Body[Copying]) -> CopiedChatbot:
        """Make next term's course, with its dates moved. Learners wait until it is published."""
        asked, bearer = await body.read(), bearer_token()
        if not caller.is_administrator:
            await services.access.rates.take((COPIES, ("copies", caller.principal.key)))
        made = await copy_course(services, chatbot, asked.name, asked.shift_days)
        await TeacherTable(services.database).copy_teachers(chatbot.id, made.chatbot.id, bearer)
        audit.note(f"to {made.chatbot.key}")
        origin = caller.name, "make_course", f"as a copy of {chatbot.key}"
        await AuditTable(services.database).add(
            *origin, chatbot_id=made.chatbot.id, course=made.chatbot.name
        )
        if bearer.startswith(TOKEN_PREFIX):
            return await described(made)
        pass_ = services.access.tokens.issue_pass(made.chatbot, caller.principal)
        return await described(made, pass_)

    @routes.get("/chatbots/<bot>/download")
    @operation("teacher")
    async def download_course(chatbot: Chatbot) -> Download:
        """The course as one file, with what is hidden but with no key and no learner's data."""
        scratch = Scratch()
        written = course_file.written(await parcel_of(services, chatbot, scratch))

        async def pieces() -> AsyncIterator[bytes]:
            with closing(scratch):
                while (piece := await trio.to_thread.run_sync(next, written, None)) is not None:
                    yield piece

        name = re.sub(r"[^\w-]", "-", chatbot.key, flags=re.ASCII)
        return await download(f"{name}.tutorium.zip", "application/zip", pieces())

    @routes.post("/imports")
    @operation("administrator", takes=Media("application/zip", "A course that was downloaded"))
    async def import_course(query: QueryString[_Importing]) -> CopiedChatbot:
        """Make a course from its file. It is closed to learners until it is published."""
        asked, size = query.read(), 0
        with closing(Scratch()) as scratch:
            async with await trio.open_file(file := scratch.path("received"), "wb") as output:
                async for data in uploaded_body():
                    if max(size := size + len(data), request.content_length or 0) > MAX_FILE_BYTES:
                        most = f"{MAX_FILE_BYTES >> 20:,} MB"
                        raise RequestEntityTooLarge(f"A course's file may have at most {most}.")
                    await output.write(data)
            with refusals():
                parcel = await trio.to_thread.run_sync(course_file.read, file, scratch)
            made = await make_from(services, parcel, asked.name, asked.shift_days)
        audit.note("", made.chatbot)
        return await described(made)

    return routes
