"""Taking Moodle's users out of stored uploads.

An archive is pruned as it arrives. This is for those that earlier releases stored, and for a backup
that arrives file by file, which can be judged only once its records are there.
"""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import trio
from msgspec.structs import replace

from tutorium.course.document import LeftOut
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.receiving import pruned_archive, stored_blob
from tutorium.course.sources.tree import Scratch
from tutorium.course.sources.uploads import UploadedFiles, laid
from tutorium.db.course import CourseStore
from tutorium.db.uploads import Upload

_MANIFEST = "moodle_backup.xml"


async def prune_stored(
    store: CourseStore, uploads: Collection[Upload], settings: CourseSettings
) -> None:
    if not (unpruned := {each for each in uploads if not each.pruned}):
        return
    with closing(UploadedFiles(store.uploads, settings)) as files, closing(Scratch()) as scratch:
        kept = await trio.to_thread.run_sync(_unpacked_backups, uploads, files, scratch)
        for upload in (each for each in unpruned if is_archive(each.path) and not each.refusal):
            if upload in kept or not (
                file := (await trio.to_thread.run_sync(files.file, upload)).location
            ):
                continue
            try:
                if (new := await trio.to_thread.run_sync(pruned_archive, file, scratch)) != file:
                    await _rewrite(store, upload, new)
            except LeftOut:  # it gives no pages, and nothing tells what it holds
                if upload.path.lower().endswith(".mbz"):
                    await _rewrite(store, upload, None)
        for upload, file in kept.items():
            await _rewrite(store, upload, file)
    async with store.change() as change:
        same = [each for each in await change.uploads.all() if each in unpruned]
        await change.uploads.replace((), [replace(each, pruned=True) for each in same])


async def _rewrite(store: CourseStore, upload: Upload, file: Path | None) -> None:
    """Give an upload other bytes, or with None remove it, unless it has changed meanwhile."""
    async with stored_blob(store, file) as (blob, size, digest), store.change() as change:
        if upload in await change.uploads.all():
            new = replace(upload, blob=blob, size=size, digest=digest, pruned=True)
            await change.uploads.replace([(upload.path, upload.stage)], [new] if file else [])


def _unpacked_backups(
    uploads: Collection[Upload], files: UploadedFiles, scratch: Scratch
) -> dict[Upload, Path | None]:
    """What is to be stored in place of each file of an unpacked backup that must change. Blocks."""
    found: dict[Upload, Path | None] = {}
    usable = [each for each in uploads if not each.refusal]
    if not any(each.path.endswith(_MANIFEST) for each in usable):
        return found
    from tutorium.course.sources.exports.pruning import pruned  # it loads large libraries

    for stage in ("published", "draft"):
        seen = laid(each for at in ("published", stage) for each in usable if each.stage == at)
        tree = {path: files.file(each) for path, each in seen.items()}
        try:
            kept = pruned(tree)
        except LeftOut:  # the list of files says so, and a sound record brings this back
            continue
        for upload in (each for each in seen.values() if each.stage == stage):
            content = kept.get(upload.path)
            if content is None:
                found[upload] = None
            elif (
                isinstance(content, bytes)
                and (new := scratch.add([content])).digest != upload.digest
            ):
                found[upload] = new.location
    return found
