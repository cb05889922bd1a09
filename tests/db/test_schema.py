"""db/schema is what the migrations add up to, and no query depends on a table's width."""

import hashlib
import re
from importlib.resources import files

import psycopg
from psycopg.conninfo import make_conninfo

from support.learner import kinds, open_learner
from support.paths import ROOT
from support.server import running_tutor
from tutorium.db.postgres.migrate import migrate, migrations, schema
from tutorium.db.postgres.pool import open_database

# A line for each thing in the schema. The order of columns is left out: no query depends on it.
DESCRIBE = """
    WITH tables AS (SELECT oid, relname, relkind, reloptions, relpersistence FROM pg_class
        WHERE relnamespace = 'tutorium'::regnamespace AND relkind NOT IN ('i', 'S'))
    SELECT concat_ws(' ', relname, relkind, relpersistence, reloptions) FROM tables
    UNION ALL SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull,
            attidentity, attgenerated, pg_get_expr(adbin, adrelid))
        FROM tables JOIN pg_attribute ON attrelid = tables.oid AND attnum > 0 AND NOT attisdropped
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    UNION ALL SELECT relname || ' ' || pg_get_constraintdef(c.oid)
        FROM tables JOIN pg_constraint c ON conrelid = tables.oid
    UNION ALL SELECT regexp_replace(indexdef, 'INDEX \\w+', 'INDEX')
        FROM pg_indexes WHERE schemaname = 'tutorium'
    UNION ALL SELECT pg_get_triggerdef(t.oid)
        FROM tables JOIN pg_trigger t ON tgrelid = tables.oid AND NOT tgisinternal
    UNION ALL SELECT pg_get_functiondef(oid)
        FROM pg_proc WHERE pronamespace = 'tutorium'::regnamespace
"""


async def test_the_migrations_add_up_to_the_readable_schema(database):
    migrated = sorted(await database.execute(DESCRIBE))
    await database.execute("DROP SCHEMA tutorium CASCADE; CREATE SCHEMA tutorium")
    await database.execute(schema("tables") + schema("functions"))
    written = sorted(await database.execute(DESCRIBE))
    assert [line for line in migrated if line not in written] == [], "missing from db/schema"
    assert written == migrated


def test_the_data_protection_page_lists_every_table_and_no_other():
    page = (ROOT / "docs/data-protection.md").read_text(encoding="utf-8")
    rows = page.split("| Data | Tables | Kept until |\n")[1].split("\n\n")[0].splitlines()
    listed = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[2])}
    assert listed == set(re.findall(r"^CREATE .*TABLE tutorium\.(\w+)", schema("tables"), re.M))


def test_released_migrations_are_as_they_were_released():
    released = "".join(sql for number, sql in migrations().items() if number <= 16)
    assert hashlib.sha256(released.encode()).hexdigest()[:16] == "8d35ff4cd53af31d"


def test_migrations_are_numbered_from_one_without_a_gap_or_a_repeat():
    count = len(list((files("tutorium.db") / "migrations").iterdir()))
    assert list(migrations()) == list(range(1, count + 1))


def test_every_query_names_its_columns():
    folder = files("tutorium.db")
    for file in [*(folder / "sql").iterdir(), folder / "schema" / "functions.sql"]:
        sql = re.sub(r"--.*", "", file.read_text(encoding="utf-8"))
        stars = re.findall(r"(?:SELECT|RETURNING|,)\s+\*|\w\.\*", sql)
        inserts = re.findall(r"INSERT INTO [\w.]+(?: AS \w+)?\s+(?:SELECT|VALUES)", sql)
        assert stars + inserts == [], file.name


async def test_a_later_release_may_add_a_column_to_every_table(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'tutorium'")
        for (table,) in tables.fetchall():
            connection.execute(f"ALTER TABLE tutorium.{table} ADD later integer NOT NULL DEFAULT 1")
    async with running_tutor(database_url) as site, open_learner(site.url) as learner:
        assert kinds(await learner.ask("What is a list?", key="once"))[-1] == "Done"
        assert (await learner.info())["current_conversation_message_citations"]


async def test_a_role_needs_only_to_own_the_schema(database_url):
    role = psycopg.conninfo.conninfo_to_dict(database_url)["dbname"]
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN; CREATE SCHEMA tutorium AUTHORIZATION {role}")
    async with open_database(make_conninfo(database_url, user=role)) as database:
        await migrate(database)
        assert len(await database.execute("SELECT 1 FROM tutorium.migrations")) == len(migrations())
