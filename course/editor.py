"""All that a teacher can do with one course's material."""

import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AbstractContextManager
from datetime import date
from typing import Annotated, Any
from uuid import UUID

import msgspec
import trio
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from tutorium.core.text import clean
from tutorium.course.calendar.reading import read_coming
from tutorium.course.entry import DRAFTS, UPLOADS, folders_of, is_within, page_id
from tutorium.course.listing import Listing, PageSwitch, Summary
from tutorium.course.live import LiveCourse
from tutorium.course.material import CourseDate
from tutorium.course.settings import CourseError, Help, moment
from tutorium.course.sources.publishing import publish
from tutorium.course.sources.receiving import Limits, Receipt, checked_path, receive
from tutorium.course.sources.tree import Scratch, Tree, normal
from tutorium.course.sources.uploads import UploadedFiles, basis_of
from tutorium.course.transfer.filling import fill
from tutorium.course.transfer.packing import pack
from tutorium.course.transfer.parcel import Parcel
from tutorium.course.visibility.cuts import text_id
from tutorium.course.visibility.decision import Decision, Verdict
from tutorium.course.visibility.switches import NO_SWITCH, Solutions, Switch, Visibility
from tutorium.course.visibility.versions import sketch
from tutorium.db.uploads import Upload

UPLOADS_AT_ONCE = 8  # more wait, since only finished ones count towards the course's limit


class Switching(Struct, forbid_unknown_fields=True):
    """A change to a switch. What is left out stays as it is, and None resets."""

    visibility: Visibility | UnsetType | None = UNSET
    release: str | UnsetType | None = UNSET
    confirmed: bool | UnsetType | None = UNSET
    title: Annotated[str, Meta(max_length=300)] | UnsetType | None = UNSET
    help: Help | UnsetType | None = UNSET
    solutions: Solutions | UnsetType | None = UNSET
    solutions_release: str | UnsetType | None = UNSET
    parts: dict[str, bool | None] | UnsetType | None = UNSET


class Editor:
    """A change is in force on this node when its method returns. Each may raise `CourseError`."""

    def __init__(self, course: LiveCourse) -> None:
        self.limits = Limits()
        self._course, self._store = course, course.store
        self._receiving = trio.CapacityLimiter(UPLOADS_AT_ONCE)
        self._listed: tuple[object, Decision, float, Listing] | None = None
        self._coming: tuple[Decision, date, list[CourseDate]] | None = None

    @property
    def used_bytes(self) -> int:
        return sum(each.size for each in self._course.stored.uploads)

    async def put(
        self,
        path: str,
        body: AsyncIterable[bytes],
        *,
        draft: bool = False,
        declared: int = 0,
        as_written: bool = False,
    ) -> Receipt:
        """Returns once the file is stored. Unless a draft, it is served when it has been read."""
        course = self._course
        async with self._receiving:
            stored = course.stored
            receipt = await receive(
                self._store,
                course.settings,
                [e for e in stored.entries(drafts=stored.has_read_drafts) if e.upload],
                path,
                body,
                self.limits,
                stage="draft" if draft else "incoming",
                declared=declared,
                as_written=as_written,
            )
        course.invalidate()
        return receipt

    async def add_page(self, name: str, *, title: str, text: str) -> str:
        """Add a teacher's own Markdown, of which nothing is hidden. Returns the page's id.

        It is the upload `added/NAME.md`, so the same name replaces it.
        """

        async def body() -> AsyncIterator[bytes]:
            yield f"# {' '.join(title.split())}\n\n{text}".encode(errors="replace")

        path = (await self.put(f"added/{name}.md", body(), as_written=True)).path
        return page_id(self._course.id, path, "upload")

    async def added_pages(self) -> set[str]:
        """The names given to `add_page` whose pages have not been removed."""
        paths = (each.path for each in (await self._course.catch_up()).uploads)
        return {p[len("added/") : -len(".md")] for p in paths if is_within(p, "added")}

    async def publish(self) -> Summary:
        """Drafts that have not all been read are served together once they have."""
        summary = (await self.listing()).summary
        source = self._course.stored.source(DRAFTS)
        async with self._store.change() as change:
            uploads = await change.uploads.all()
            published = [each for each in uploads if each.stage == "published"]
            drafts = [each for each in uploads if each.stage == "draft" and not each.refusal]
            await change.uploads.replace((u.path, u.stage) for u in uploads if u.refusal)
            # An upload that is on its way would come after these, though it is the older.
            is_alone = not any(u.stage == "incoming" and not u.refusal for u in uploads)
            if drafts and is_alone and source.basis == basis_of([*published, *drafts]):
                await publish(change, published, drafts, source)
                await change.remove_source(DRAFTS)
            else:
                incoming = [replace(each, stage="incoming") for each in drafts]
                await change.uploads.replace([(u.path, u.stage) for u in drafts], incoming)
                summary = replace(summary, reading=len(drafts))
        await self._course.catch_up()
        return summary

    async def remove(self, path: str | None, *, drafts_only: bool = False) -> bool:
        """An upload, a folder of them, or with None all. Returns whether there was one."""
        path = path and checked_path(path)
        stored, now = await self._course.catch_up(), time.time()
        async with self._store.change() as change:
            uploads = await change.uploads.all()
            gone = {
                each
                for each in uploads
                if (path is None or is_within(each.path, path))
                and (each.stage == "draft" or not drafts_only)
            }
            await change.uploads.replace((each.path, each.stage) for each in gone)
            left = [each for each in uploads if each not in gone]
            if not any(each.stage == "draft" for each in left):
                await change.remove_source(DRAFTS)
            if not any(each.stage == "published" for each in left):
                await change.remove_source(UPLOADS)
            # A switch outlives its file in what it holds back, in case the file comes again.
            removed = {each.path for each in gone}
            vanished = removed - {each.path for each in left if each.stage != "draft"}
            there = {e.path for e in stored.entries() if e.upload not in vanished and drafts_only}
            there |= {each.path for each in left if each.stage != "draft"}
            for item, switch in stored.switches.items():
                around = [switch.path, *folders_of(switch.path)]
                is_gone = not removed.isdisjoint(around) or (
                    path and not drafts_only and path in around
                )
                if gone and is_gone and not any(is_within(each, switch.path) for each in there):
                    await change.put_switch(item, _encoded(switch.restrictions(now)))
        await self._course.catch_up()
        return bool(gone)

    async def pack(self, scratch: Scratch) -> Parcel:
        return await pack(self._course, scratch)

    async def fill(self, parcel: Parcel, days: int, cache: str | None = None) -> None:
        """Give a new course a parcel's material, `days` later. It is served when it has been read.
        The course `cache` has had the same files, and what was read there is not read again."""
        await fill(self._store, parcel, days, cache)
        await self._course.catch_up()

    async def decision(self) -> Decision:
        """On what is published."""
        await self._course.catch_up()
        return self._course.decision

    async def coming_dates(self) -> list[CourseDate]:
        """Those of pages that wait for their release. Never to be shown to learners."""
        basis = await self.decision(), self._course.settings.today()
        if self._coming is None or self._coming[:2] != basis:
            self._coming = *basis, await trio.to_thread.run_sync(read_coming, *basis)
        return self._coming[2]

    async def unpacked_uploads(self) -> AbstractContextManager[Tree]:
        """To be entered in a thread of Trio's."""
        stored = await self._course.catch_up()
        files = UploadedFiles(self._store.uploads, self._course.settings)
        return files.records([each for each in stored.uploads if not each.refusal])

    async def listing(self) -> Listing:
        """As the store has it now, whichever node took the last change."""
        course = self._course
        stored, served = await course.catch_up(), course.decision

        def make() -> tuple[float, Listing]:
            coming = None
            if stored.has_read_drafts:
                facts = stored.entries(drafts=True), stored.documents, served.settings
                blobs = {each.blob for each in stored.uploads}
                switches = {item: each.given(blobs) for item, each in stored.switches.items()}
                coming = Decision(*facts, switches, time.time(), served.memo)
            return (coming or served).next_change, Listing(served, coming, stored.uploads)

        last = self._listed
        if not (last and last[0] is stored and last[1] is served and time.time() < last[2]):
            last = self._listed = stored, served, *await trio.to_thread.run_sync(make)
        for path, progress in course.scanning.items():
            if (file := last[3].files.get(path)) and file.progress:
                file.progress = progress
        return last[3]

    async def switch(self, path: str, asked: Switching) -> PageSwitch | None:
        """Returns None if there is no such file or folder."""
        listing, path = await self.listing(), normal(path)
        file, is_folder = listing.files.get(path), listing.is_folder(path)
        if file is None and not is_folder:
            return None
        verdict = None if is_folder else listing.verdicts.get(path)
        values = self._values(asked)
        is_unreadable = file and not (is_folder or file.has_preview or file.state == "reading")
        if file and is_unreadable and asked.visibility in ("shown", "scheduled"):
            raise CourseError(f"it cannot be shown, as {file.reason}")
        if asked.parts:
            preview = await trio.to_thread.run_sync(listing.preview, path)
            ids = {each.id for each in preview.blocks} if preview else set()
            for id, shown in asked.parts.items():
                if shown is not None and id not in ids:
                    raise CourseError(f"the page has no part {id[:50]!r}; it may have changed")
        item = verdict.entry.item if verdict else path
        if verdict and (document := listing.documents.get(verdict.entry.reading or "")):
            values["sketch"] = await trio.to_thread.run_sync(sketch, document.whole)
        served = [v for v in self._course.decision.verdicts if is_within(v.entry.path, path)]
        async with self._store.change() as change:
            text, uploads = (await change.switches()).get(item), await change.uploads.all()
            inherited = verdict.switch if verdict else NO_SWITCH
            old = msgspec.json.decode(text, type=Switch) if text else inherited
            seen = old.given({each.blob for each in uploads})
            values |= {"path": path, "coming": None, "awaits": ()}
            kept = switch = _changed(replace(seen, **values), asked, verdict)
            if awaits := _replacing(served, uploads, listing):
                is_open = is_folder or any(each.is_due for each in served)
                kept = replace(old.tightened(switch, is_open), coming=switch, awaits=awaits)
            await change.put_switch(item, kept.encoded())
        await self._course.catch_up()
        return PageSwitch.of(switch)

    def _values(self, asked: Switching) -> dict[str, Any]:
        if (asked.visibility == "scheduled") != isinstance(asked.release, str):
            raise CourseError('`release` and the visibility "scheduled" go together')
        values = {name: value for name, value in asdict(asked).items() if value is not UNSET}
        values.pop("parts", None)
        values.pop("release", None)
        if "visibility" in values:
            values |= {"visibility": asked.visibility or "auto", "release": asked.release or None}
        if "confirmed" in values:
            values["confirmed"] = bool(asked.confirmed)
        if "solutions" in values:  # or "hidden" would not take back a date that has passed
            values.setdefault("solutions_release", None)
        if asked.title:
            values["title"] = " ".join(clean(asked.title).split()) or None
        for name in ("release", "solutions_release"):
            if values.get(name) is not None:
                try:
                    values[name] = moment(values[name], self._course.settings.zone())
                except ValueError as error:
                    raise CourseError(str(error)) from None
        return values


def _replacing(served: list[Verdict], uploads: list[Upload], listing: Listing) -> tuple[UUID, ...]:
    """The uploads that are not yet published, and may change or remove one of these pages."""
    paths = {each.entry.path for each in served}
    changed = {path for path in paths if path in listing.files and listing.files[path].draft}
    # One file of an unpacked export may change any page of it.
    roots = {each.entry.place.root for each in served if each.entry.place.root is not None}
    return tuple(
        upload.blob
        for upload in uploads
        if upload.stage != "published" and not upload.refusal
        if (
            at_risk := changed if upload.stage == "draft" and not listing.summary.reading else paths
        )
        if upload.path.startswith((*roots,)) or any(is_within(at, upload.path) for at in at_risk)
    )


def _changed(switch: Switch, asked: Switching, verdict: Verdict | None) -> Switch:
    if asked.parts is not UNSET:
        # A part that was taken out may have had another id in an earlier version of its page.
        back = {text_id(id) for id, on in (asked.parts or {}).items() if on is not False}
        kept = {id: on for id, on in switch.parts.items() if on or text_id(id) not in back}
        parts = kept | asked.parts if asked.parts is not None else {}
        switch = replace(switch, parts={id: on for id, on in parts.items() if on is not None})
    if asked.visibility or asked.confirmed or asked.parts:
        switch = replace(switch, time=time.time())
    if verdict and verdict.page and (asked.confirmed or asked.visibility in ("shown", "scheduled")):
        switch = replace(switch, lost=tuple(verdict.page.lost))
    return switch


def _encoded(switch: Switch) -> str | None:
    """None if it says nothing."""
    return switch.encoded() if PageSwitch.of(switch) != PageSwitch() else None
