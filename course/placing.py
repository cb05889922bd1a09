"""Which page a text is about, among those that learners have now or may have later."""

from collections.abc import Sequence

import trio

from tutorium.course.indexing.outline import ServedPage
from tutorium.course.search.finding import Finder
from tutorium.course.search.index import Index, IndexBuilder
from tutorium.course.visibility.decision import Decision


async def pages_about(decision: Decision, texts: Sequence[str]) -> list[str | None]:
    """The path for each, by its words. Hidden and held pages count, so that what is about next
    week's page is not put with this week's."""

    def build() -> Index:
        pages = [
            ServedPage(each.entry, each.page, each.chapter)
            for each in decision.verdicts
            if each.page and not each.is_sheet
        ]
        return IndexBuilder(decision.settings).build(pages, decision.settings)

    async def no_vector(text: str) -> None:
        return None

    finder = Finder(await trio.to_thread.run_sync(build), no_vector, trio.CapacityLimiter(1))
    paths = []
    for text in texts:
        await trio.lowlevel.checkpoint()
        hits = await finder.search(text, 1)
        paths.append(hits[0].passage.page.path if hits and hits[0].relevant else None)
    return paths
