"""Course material: uploads, starts, edits, PDFs and scans."""

import io
import textwrap

import pypdfium2
from harness.site import open_site, until


def _files(bench, scale):
    """The course's files by path, and their size in words. A tenth is its first tenth by bytes."""
    paths = sorted(bench.course.rglob("*.md"))
    files, room = {}, sum(each.stat().st_size for each in paths) * scale / 10
    for path in paths:
        if (size := path.stat().st_size) <= room:
            files[str(path.relative_to(bench.course))], room = path.read_bytes(), room - size
    return files, f"{len(files)} files, {sum(map(len, files.values())) // 1000:,} kB"


def _folder(bench, name, files):
    for path, content in files.items():
        (file := bench.stage.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return bench.stage.folder / name


async def _upload(site, files):
    """As drafts. Returns once all are read."""

    async def are_read():
        return not (await site.teacher.get("drafts")).json()["reading"]

    for path, content in files.items():
        await site.teacher.put(f"files/{path}?draft=true", content=content)
    await until(are_read)


async def uploads(bench, scale):
    files, size = _files(bench, scale)
    async with open_site(bench.stage) as site:
        with bench.timing("Upload drafts, until all are read", size, site):
            await _upload(site, files)
        with bench.timing("Publish them", size, site):
            path = (await site.teacher.post("publish")).json()["added"][0]

        def switch(number):
            return site.teacher.patch(f"switches/{path}", json={"title": f"Part {number}"})

        for label, work, count in (
            ("List the files", lambda _: site.teacher.get("files"), 10),
            ("Preview a page", lambda _: site.teacher.get(f"previews/{path}"), 10),
            ("Set a page's switch", switch, 10),
            ("The calendar, first read", lambda _: site.teacher.get("calendar"), 1),
            ("Download the course", lambda _: site.teacher.get("download"), 1),
            ("Copy it", lambda _: site.teacher.post("copy", json={"name": "Next term"}), 1),
        ):
            await bench.repeat(label, size, site, work, count)


async def starts(bench, scale):
    files, size = _files(bench, scale)
    folder = _folder(bench, f"starts-{scale}", files)
    async with open_site(bench.stage, folder) as site:
        for label, meaning, emptied in (
            ("First start, until all is found by words", False, True),
            ("Next start, until all is found by meaning", True, False),
            ("A later start", True, False),
        ):
            site.server.kill()
            if emptied:
                with bench.stage.connect(site.database) as connection:
                    connection.execute("DROP SCHEMA tutorium CASCADE")
            site.relaunch(meaning)
            with bench.timing(label, size, site):
                site.server.start()
                await site.indexed()


async def edits(bench, scale):
    text = " ".join(each.decode() for each in _files(bench, 10)[0].values())
    pieces, count = textwrap.wrap(text.translate(dict.fromkeys(b"<>`#")), 150), 100 * scale
    pages = {f"{n}.md": f"# Page {n}\n\n{pieces[n]}".encode() for n in range(count)}
    folder, size = _folder(bench, f"edits-{scale}", pages), f"{count:,} pages"
    async with open_site(bench.stage, folder, meaning=True) as site:
        await site.indexed()
        async with site.learner() as learner:

            async def shown(path, text):
                async def has_text():
                    id = (await learner.client.get(f"page-id?address={path}")).json()
                    return text in (await learner.client.get(f"pages/{id}")).json()["text"]

                await until(has_text, 0.5)

            async def put(number):
                page = {"title": "News", "text": f"This is edit {number}."}
                await site.operator.put("courses/course/pages/news", json=page)
                await shown("news", page["text"])

            async def save(number):
                (folder / "0.md").write_text(f"# Page 0\n\nThis is edit {number}.")
                await shown("0.md", f"edit {number}")

            await put(-1)  # loads the reader of Markdown
            await bench.repeat("A host edits a page, until learners get it", size, site, put, 20)
            await bench.repeat("A file is saved, until learners get it", size, site, save, 4)


def _pages(bench, count):
    """One PDF of the first pages of those given."""
    joined = pypdfium2.PdfDocument.new()
    for document in map(pypdfium2.PdfDocument, bench.pdf):
        joined.import_pages(document, list(range(min(len(document), count - len(joined)))))
        if len(joined) == count:
            return joined
    raise RuntimeError(f"--pdf has {len(joined)} pages, and {count} are needed")


async def pdf(bench, scale):
    part = _pages(bench, pages := 10 * scale)
    part.save(content := io.BytesIO())
    size = f"{pages} pages"
    async with open_site(bench.stage) as site, site.learner() as learner:
        with bench.timing("Upload a PDF, until it is read", size, site):
            await _upload(site, {"notes.pdf": content.getvalue()})
        await site.teacher.post("publish")
        id = (await learner.client.get("page-id?address=notes.pdf")).json()
        numbers = (await learner.client.get(f"pages/{id}")).json()["pdf_pages"]

        def draw(at):
            return learner.client.get(f"pages/{id}/pictures/{numbers[at]}")

        await bench.repeat("A node's first page picture", size, site, draw, 1)
        await bench.repeat(
            "Another page's", size, site, lambda at: draw(at + 1), min(15, len(numbers) - 1)
        )


async def ocr(bench, scale):
    document = _pages(bench, 10 + scale)
    first, *rest = (document[10 + n].render(150 / 72).to_pil() for n in range(scale))
    first.save(content := io.BytesIO(), "PDF", resolution=150, save_all=True, append_images=rest)
    async with open_site(bench.stage) as site:

        async def is_read():
            [file] = (await site.teacher.get("files")).json()["items"]
            if file["state"] == "reading" or file["progress"]:
                return False
            if not file["has_preview"]:
                raise RuntimeError(f"the scan was not read: {file['reason']}")
            return True

        with bench.timing("Upload a scan, until it is read", f"{scale} p.", site):
            await site.teacher.put("files/scan.pdf", content=content.getvalue())
            await until(is_read)
