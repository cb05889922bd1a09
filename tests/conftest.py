import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tutorium.db.embedded import embedded_postgres
from tutorium.db.migrate import migrate
from tutorium.db.pool import open_database


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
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


@pytest.fixture
def database_url(postgres_url):
    """An empty database of this test's own."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield psycopg.conninfo.make_conninfo(postgres_url, dbname=name)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def database(database_url):
    """A migrated `Database`."""
    async with open_database(database_url) as database:
        await migrate(database)
        yield database
