import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
import trio

from support.paths import ROOT
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the ../shared folder of courses and reference data")
    return folder


@pytest.fixture(scope="session")
def postgres_url():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with embedded_postgres(Path(folder)) as url:
            # These tests never cut the power, and each makes and drops a database.
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("ALTER SYSTEM SET fsync = off")
                connection.execute("SELECT pg_reload_conf()")
            yield url


@pytest.fixture(scope="session")
def indexed_template(postgres_url):
    """A database that has read the example course, which takes most of a tutor's start."""
    from support.server import running_tutor

    async def index():
        url = psycopg.conninfo.make_conninfo(postgres_url, dbname="indexed")
        async with running_tutor(url) as site:
            await site.tutor._services.catalog.library.settled()  # a start waits only so long

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE indexed")
    trio.run(index)
    return "indexed"


@pytest.fixture
def template():
    """A folder of tests may override this with `indexed_template`."""
    return "template1"


@pytest.fixture
def database_url(postgres_url, template):
    """A database of this test's own, by default empty."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield psycopg.conninfo.make_conninfo(postgres_url, dbname=name)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def database(database_url):
    """A migrated `Database`."""
    async with open_database(database_url) as database:
        await migrate(database)
        yield database
