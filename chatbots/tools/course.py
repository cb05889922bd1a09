"""Tools over the chatbot's course. None takes a course id, so none can reach another course."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Annotated

import trio
from msgspec import DecodeError, Meta, Struct
from msgspec.json import decode

from tutorium.chatbots import passages
from tutorium.chatbots.tools.kinds import ServerTool, Tool, ToolContext, ToolError, ToolResult
from tutorium.chatbots.tools.names import LOOKUP, MAX_QUERY_CHARACTERS, SEARCH, STRUCTURE
from tutorium.core.records import Call
from tutorium.course.material import Course, Hit, PageInfo, Passage
from tutorium.course.search.even_cover import even_cover

RESULTS = 5
MAX_PAGE_TOKENS = 12_000
MAX_LISTED_PAGES = 400
MAX_NAMESAKES = 40
_CITE = "Put a passage's marker after what it supports."

Progress = Callable[[ToolContext], Awaitable[object]]


class SearchArguments(Struct):
    query: Annotated[str, Meta(description="A question or key words, in the course's language")]


class PageReference(Struct):
    page: Annotated[str, Meta(description="The page's id, path or exact title")]


class Nothing(Struct):
    pass


def _course(context: ToolContext) -> Course:
    if context._course is None:
        raise ToolError("This chatbot has no course.")
    return context._course


async def _search(context: ToolContext, arguments: SearchArguments) -> ToolResult:
    query = arguments.query.strip()[:MAX_QUERY_CHARACTERS]
    if not query:
        raise ToolError("The query is empty.")
    hits = await _course(context).search(query, RESULTS)
    if found := [hit.passage for hit in hits if hit.relevant]:
        return ToolResult(_cited(context, found), _CITE)
    return ToolResult(
        "Nothing matched.", "Try other words once, or say that the course does not cover this."
    )


async def _lookup(context: ToolContext, arguments: PageReference) -> ToolResult:
    course, reference = _course(context), arguments.page.strip()
    page = await course.page(reference)
    if page is None:
        raise ToolError("The course has no such page.")
    title = reference.casefold()
    namesakes = [each.path for each in await course.outline() if each.title.casefold() == title]
    if len(namesakes) > 1 and reference != page.info.path:
        paths = ", ".join(namesakes[:MAX_NAMESAKES])
        raise ToolError(f"{len(namesakes)} pages have this title. Give one's path: {paths}")
    whole = await trio.to_thread.run_sync(page.passages)
    given = even_cover(whole, passages.cost, MAX_PAGE_TOKENS)
    extent = passages.extent(page.info.title, len(given), len(whole))
    return ToolResult(_cited(context, given), f"{_CITE} {extent}")


async def results_of(course: Course, call: Call) -> Sequence[Hit]:
    """What a call of the search or the lookup gives now. A whole page has no best passage."""
    with suppress(DecodeError):
        if call.name == SEARCH:
            query = decode(call.arguments, type=SearchArguments).query.strip()
            hits = await course.search(query[:MAX_QUERY_CHARACTERS], RESULTS)
            return [hit for hit in hits if hit.relevant]
        if call.name == LOOKUP:
            page = await course.page(decode(call.arguments, type=PageReference).page.strip())
            whole = await trio.to_thread.run_sync(page.passages) if page else ()
            return [Hit(passage, 0, relevant=False) for passage in whole]
    return ()


def _cited(context: ToolContext, found: Sequence[Passage]) -> str:
    first = context._last_citation + 1
    context._citations += (passages.citation(*each) for each in enumerate(found, first))
    context._last_citation += len(found)
    return passages.listing(found, first)


async def _structure(context: ToolContext, _: Nothing) -> object:
    return structure_of(await _course(context).outline())


def structure_of(pages: Sequence[PageInfo]) -> object:
    shown = pages[:MAX_LISTED_PAGES]
    outline: dict[str, object] = {
        "chapters": [
            {"chapter": chapter, "pages": [{"page": p.path, "title": p.title} for p in group]}
            for chapter, group in groupby(shown, key=lambda page: page.chapter)
        ]
    }
    if len(shown) < len(pages):
        outline["truncated"] = {"shown": len(shown), "total": len(pages)}
    return outline


COURSE_TOOLS: tuple[Tool, ...] = (
    ServerTool(
        name=SEARCH,
        description="Search the course material for the passages that bear on a question.",
        category="course_material",
        arguments=SearchArguments,
        run=_search,
    ),
    ServerTool(
        name=LOOKUP,
        description="Read one whole page of the course.",
        category="course_material",
        arguments=PageReference,
        run=_lookup,
    ),
    ServerTool(
        name=STRUCTURE,
        description="List the course's chapters and pages, in order.",
        category="course_info",
        arguments=Nothing,
        run=_structure,
    ),
)


def progress_tool(progress: Progress) -> Tool:
    """`course_progress`, answered by the host. Anonymous learners are not offered it."""

    async def run(context: ToolContext, _: Nothing) -> object:
        return await progress(context)

    async def signed_in(context: ToolContext, _: Nothing | None) -> bool:
        return not context.principal.anonymous

    return ServerTool(
        name="course_progress",
        description="Look up how far the learner has got in the course.",
        category="course_info",
        arguments=Nothing,
        run=run,
        allow=signed_in,
    )


def page_context(page: PageInfo) -> str:
    chapter = f", in the chapter {page.chapter!r}" if page.chapter else ""
    return f"The learner is reading the page {page.title!r} ({page.path}){chapter}."
