"""A course platform with its own login, pages and tools, and Tutorium inside it.

Run `python examples/site_platform.py [PORT]`, and open the address that it prints. The tools need
a model (TUTORIUM_MODEL_URL); without one the tutor quotes the pages.
"""

import os
import secrets
import signal
import sys
from pathlib import Path
from typing import Annotated

import trio
from msgspec import Meta, Struct
from quart import Blueprint, Request, ResponseReturnValue, redirect, request, session

from tutorium import (
    ChatbotSettings,
    ConfirmationTool,
    CourseSettings,
    Principal,
    ServerTool,
    ToolContext,
    ToolError,
    ToolResult,
    Transaction,
    Tutor,
    load_config,
    open_tutor,
)

# What a real platform keeps in its own database.
COURSE = "7d0c8a52-3f0e-4c41-9d55-0b6f2f6a1c10"
PAGES = {
    "tides": (
        "Tides",
        "The Moon's gravity raises two bulges in the sea, so tides come twice a day.",
    ),
    "waves": ("Waves", "Wind makes waves. They grow with its speed, its duration and its fetch."),
}
DEADLINES = {"essay": "3 March", "field report": "21 April"}
FINISHED = {"learner": ["tides"], "newcomer": []}

accounts = Blueprint("accounts", __name__)


@accounts.get("/login")
async def login_form() -> str:
    buttons = "".join(f'<button name="user" value="{user}">{user}</button> ' for user in FINISHED)
    return f'<!doctype html><title>Sign in</title><form method="post">Sign in as {buttons}</form>'


@accounts.post("/login")
async def login() -> ResponseReturnValue:
    user = (await request.form).get("user")  # a real platform checks a password here
    if user not in FINISHED:
        return "There is no such account.", 401
    session["user"] = user
    return redirect("/?chatbot=oceans", 303)


async def sign_in(request: Request) -> Principal | None:
    """Tutorium does not call this for a request that another site made the browser send."""
    return Principal(session["user"]) if "user" in session else None


async def progress(context: ToolContext) -> object:
    return {"finished_pages": FINISHED[context.principal.id], "pages_in_all": len(PAGES)}


class Assignment(Struct):
    name: Annotated[str, Meta(description="The assignment's name, such as 'essay'")]


async def deadline(context: ToolContext, assignment: Assignment) -> object:
    if assignment.name not in DEADLINES:
        raise ToolError(f"The assignments are: {', '.join(DEADLINES)}.")
    return {"due": DEADLINES[assignment.name]}


async def ask_for_extension(
    context: ToolContext, assignment: Assignment, transaction: Transaction
) -> ToolResult:
    """This commits together with the learner's confirmation, and at most once."""
    await transaction.execute("CREATE TABLE IF NOT EXISTS extensions (learner text, work text)")
    await transaction.execute(
        "INSERT INTO extensions VALUES (%s, %s)", [context.principal.id, assignment.name]
    )
    return ToolResult("The request was sent.", payload={"assignment": assignment.name})


DEADLINE = ServerTool(
    name="deadline",
    description="Look up when an assignment is due.",
    arguments=Assignment,
    run=deadline,
)
EXTENSION = ConfirmationTool(
    name="ask_for_extension",
    description="Ask the teacher for more time for an assignment.",
    title="Ask for more time?",
    arguments=Assignment,
    apply=ask_for_extension,
)


async def publish(tutor: Tutor) -> None:
    """A CMS would make these calls whenever an editor saves."""
    await tutor.put_course(CourseSettings(id=COURSE, name="The oceans"))
    for order, (page_id, (title, text)) in enumerate(PAGES.items()):
        await tutor.put_page(COURSE, page_id, title=title, text=text, order=order)
    # `compat` suits a frontend whose Stop button just drops the connection.
    settings = ChatbotSettings(course=COURSE, access="signed_in", compat=True)
    await tutor.put_chatbot("oceans", settings)


async def main(port: int) -> None:
    config = load_config(Path(__file__).with_suffix(".toml"))
    tools = (DEADLINE, EXTENSION)
    async with open_tutor(config, tools=tools, progress=progress, sign_in=sign_in) as tutor:
        tutor.app.secret_key = os.environ.get("PLATFORM_SECRET") or secrets.token_hex()
        tutor.app.config["SESSION_COOKIE_SAMESITE"] = "Lax"
        tutor.app.register_blueprint(accounts)
        await publish(tutor)
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

            async def serve(task_status: trio.TaskStatus[str]) -> None:
                await tutor.serve(port=port, until=signals.__anext__, task_status=task_status)

            async with trio.open_nursery() as nursery:
                address = await nursery.start(serve)
                print(f"The platform is ready at {address}/login", flush=True)


if __name__ == "__main__":
    trio.run(main, int(sys.argv[1]) if sys.argv[1:] else 8000)
