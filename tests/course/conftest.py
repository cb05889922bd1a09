from contextlib import asynccontextmanager
from uuid import uuid4

import pytest
import trio

from tutorium.course.library import open_library
from tutorium.course.settings import SearchSettings
from tutorium.db.catalog import CatalogTable
from tutorium.db.secret_key import SecretKey


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("tutorium.course.offline.user_cache_path", lambda name: folder)


@pytest.fixture
def write(tmp_path):
    """Writes files into a course folder, and returns the folder's name."""

    def write(files):
        for name, content in files.items():
            file = tmp_path / "course" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / "course")

    return write


@pytest.fixture
def said():
    return []


@pytest.fixture
def node(database, said, monkeypatch):
    monkeypatch.setattr("tutorium.course.feeding.WATCH_SECONDS", 0.1)
    monkeypatch.setattr("tutorium.course.live.GATHER_SECONDS", 0.05)

    async def follow(library):
        """As the catalog does for a server's library."""
        while True:
            await trio.sleep(0.1)
            library.follow((await CatalogTable(database, uuid4(), SecretKey("")).read()).pages)

    @asynccontextmanager
    async def node(**search):
        settings = SearchSettings(**(search or {"model": "off"}))
        async with open_library(database, settings, report=said.append) as library:
            library._nursery.start_soon(follow, library)
            yield library

    return node
