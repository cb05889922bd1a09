import subprocess

import psycopg
import pytest
import trio

from support.postgres import PostgresServer
from tutorium.commands.backup import backup, restore
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database
from tutorium.example_questions import add_example_questions

PASSWORD = "p@ss w'örd"
ANSWERS = """INSERT INTO tutorium.practice_answers
        (question_id, chatbot_id, learner, given, typed, correct, counted, readable)
    SELECT id, chatbot_id, 'ada', '0', true, true, true, true FROM tutorium.practice_questions"""


def contents(url):
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'tutorium'")
        return {
            table: sorted(connection.execute(f"SELECT t::text FROM tutorium.{table} t"))
            for (table,) in tables.fetchall()
        }


async def fill(url):
    async with open_database(url) as database:
        await migrate(database)
        await database.execute("CREATE TABLE tutorium.notes AS SELECT E'hyvä\\n🙂' AS note")
        await database.execute("CREATE TABLE public.of_another_program ()")
        await add_example_questions(database, "tutor")
        await database.execute(ANSWERS)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A data folder, a backup that was made while it was in use, and what both hold."""
    folder = tmp_path_factory.mktemp("original")
    with embedded_postgres(folder) as url:
        trio.run(fill, url)
        assert backup(folder / "live.dump", database_url=None, data_dir=folder) == 0
        return folder, folder / "live.dump", contents(url)


def refusal(capsys, command, file, *, url=None, data_dir=None):
    capsys.readouterr()
    assert command(file, database_url=url, data_dir=data_dir) == 1
    [line] = capsys.readouterr().err.splitlines()
    return line


def test_a_backup_restores_into_a_new_data_folder(original, tmp_path):
    _, file, stored = original
    assert file.stat().st_mode & 0o777 == 0o600
    assert restore(file, database_url=None, data_dir=tmp_path / "uusi kansio") == 0
    with embedded_postgres(tmp_path / "uusi kansio") as url, psycopg.connect(url) as connection:
        assert contents(url) == stored
        assert len(stored["practice_answers"]) == 20
        assert stored["notes"] == [('("hyvä\n🙂")',)]
        assert connection.execute("SELECT to_regclass('of_another_program')").fetchone() == (None,)


def test_data_moves_to_a_server_with_no_password_on_a_command_line(original, tmp_path, monkeypatch):
    folder, _, stored = original
    commands, run = [], subprocess.run

    def recording(command, **options):
        commands.append(str(command))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", recording)
    assert backup(tmp_path / "dump", database_url=None, data_dir=folder) == 0
    with PostgresServer(PASSWORD) as server:
        assert restore(tmp_path / "dump", database_url=server.url, data_dir=tmp_path) == 0
        assert contents(server.url) == stored
        assert backup(tmp_path / "dump", database_url=server.url, data_dir=tmp_path) == 0
    connecting = [command for command in commands if "127.0.0.1" in command]
    assert len(connecting) == 2
    assert not any("password=" in command or "örd" in command for command in connecting)


def test_restore_never_overwrites_or_runs_beside_a_server(original, database_url, capsys):
    folder, file, stored = original
    assert "already holds" in refusal(capsys, restore, file, data_dir=folder)
    with embedded_postgres(folder) as url:
        assert "another Tutorium" in refusal(capsys, restore, file, data_dir=folder)
        assert contents(url) == stored
    with psycopg.connect(database_url, application_name="tutorium"):
        assert "stop it first" in refusal(capsys, restore, file, url=database_url)


@pytest.mark.parametrize("keep", [0, 100, -20])
def test_a_cut_backup_restores_nothing(original, database_url, tmp_path, capsys, keep):
    (tmp_path / "cut").write_bytes(original[1].read_bytes()[:keep])
    refusal(capsys, restore, tmp_path / "cut", url=database_url)
    assert contents(database_url) == {}


def test_a_backup_from_a_newer_postgresql_says_so(original, database_url, tmp_path, capsys):
    with psycopg.connect(database_url) as connection:
        version = connection.info.parameter_status("server_version").encode()
    (tmp_path / "new").write_bytes(original[1].read_bytes().replace(version, b"99" + version[2:]))
    assert "needs PostgreSQL 99" in refusal(capsys, restore, tmp_path / "new", url=database_url)


def test_mistakes_get_one_line_and_harm_no_file(original, database_url, tmp_path, capsys):
    folder, file, _ = original
    before = file.read_bytes()
    (tmp_path / "thesis").write_text("years of work")
    assert "not a backup" in refusal(capsys, backup, tmp_path / "thesis", url=database_url)
    assert "no Tutorium data" in refusal(capsys, backup, file, url=database_url)
    assert "holds no database" in refusal(capsys, backup, file, data_dir=tmp_path / "typo")
    assert "hush" not in refusal(capsys, backup, file, url="postgres:/me:hush@host")
    assert "No such file" in refusal(capsys, backup, tmp_path / "no/file", data_dir=folder)
    assert "No such file" in refusal(capsys, restore, tmp_path / "none", data_dir=tmp_path / "new")
    assert file.read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["thesis"]
