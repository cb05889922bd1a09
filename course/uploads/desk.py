"""All that a teacher can do with one course's material."""

from collections.abc import AsyncIterable, AsyncIterator
from datetime import date

import trio

from tutorium.course.indexing.live import LiveCourse
from tutorium.course.indexing.storing import page_id
from tutorium.course.settings import CourseError, moment
from tutorium.course.sources.tree import normal
from tutorium.course.uploads.listing import Listing, PageSwitch
from tutorium.course.uploads.receiving import Limits, Receipt, checked_path, receive
from tutorium.course.visibility.decision import Shelf
from tutorium.db.uploads import UploadStore, Visibility

UPLOADS_AT_ONCE = 8  # more wait, since only finished ones count towards the course's limit


class Desk:
    """A change is in force on this node when its method returns. Each may raise `CourseError`."""

    def __init__(self, course: LiveCourse, store: UploadStore) -> None:
        self.limits = Limits()
        self._course, self._store = course, store
        self._receiving = trio.CapacityLimiter(UPLOADS_AT_ONCE)
        self._listed: tuple[Shelf, Listing] | None = None

    @property
    def used_bytes(self) -> int:
        return sum(each.size for each in self._course.uploads.uploads)

    async def put(
        self, path: str, body: AsyncIterable[bytes], *, declared: int = 0, as_written: bool = False
    ) -> Receipt:
        """Returns once the file is stored. Its pages appear when it has been read."""
        async with self._receiving:
            receipt = await receive(
                self._store, path, body, self.limits, declared=declared, as_written=as_written
            )
        self._course.expect_uploads()
        return receipt

    async def add_page(self, name: str, *, title: str, text: str) -> str:
        """Add a teacher's own Markdown, of which nothing is hidden. Returns the page's id.

        It is the upload `added/NAME.md`, so the same name replaces it.
        """

        async def body() -> AsyncIterator[bytes]:
            yield f"# {' '.join(title.split())}\n\n{text}".encode(errors="replace")

        path = (await self.put(f"added/{name}.md", body(), as_written=True)).path
        await self._store.switch(path, None, None, True)
        return page_id(self._course.id, path, uploaded=True)

    async def remove(self, path: str) -> bool:
        """An upload, or a folder of them. Returns whether there was one."""
        removed = await self._store.remove(checked_path(path))
        self._course.invalidate(at_once=True)
        self._course.expect_uploads()
        return removed

    async def listing(self) -> Listing:
        """As the store has it now, whichever node took the last change."""
        await self._course.catch_up()
        outline = await self._course.outline()
        shelf, state = await self._course.shelf(), self._course.uploads
        if self._listed is None or self._listed[0] is not shelf:
            chapters = {each.path: each.chapter for each in outline}
            self._listed = shelf, await trio.to_thread.run_sync(Listing, shelf, state, chapters)
        return self._listed[1]

    async def switch(
        self,
        path: str,
        visibility: Visibility | None,
        release: date | str | None,
        confirmed: bool | None,
    ) -> PageSwitch | None:
        """Returns None if there is no such file or folder."""
        listing, path = await self.listing(), normal(path)
        file, is_folder = listing.files.get(path), listing.is_folder(path)
        if file is None and not is_folder:
            return None
        if (visibility == "scheduled") != (release is not None):
            raise CourseError('`release` and the visibility "scheduled" go together')
        if not (file and file.has_preview):
            if visibility == "shown" and is_folder:
                raise CourseError("pages are shown one by one, so that no solution slips in")
            if file and not is_folder and visibility in ("shown", "scheduled"):
                raise CourseError(f"it cannot be shown, as {file.reason or 'it is not read yet'}")
        try:
            at = None if release is None else moment(release, self._course.settings.zone())
        except ValueError as error:
            raise CourseError(str(error)) from None
        switch = await self._store.switch(path, visibility, at, confirmed)
        self._course.invalidate(at_once=True)
        return PageSwitch.of(switch)
