import json
import re
from pathlib import Path

import httpx
import psycopg
import pytest
import trio

from support.fake_model import OVERFLOW, Call, FakeModel, Reply, Status, asked, error
from support.learner import open_learner
from support.llama import llama_server, needs_llama
from support.programs import free_port, wait_for
from support.redis_server import RedisServer
from support.server import SECRET_KEY, Server, running_tutor


def model(*, window=None, tools=True, counts=True, bright=True):
    """Keeps the last `window` words of a prompt, as Ollama does."""

    def reply(body):
        turns = body.get("input") or body["messages"]
        words = json.dumps(turns).split()[-(window or 10**9) :]
        usage = (len(words), 5) if counts else None
        if tools and body.get("tools") and turns[-1].get("role") == "user":
            return Reply(Call("course_material_search", {"query": "tides"}), usage=usage)
        code = re.search(r"pass code is (\d+)", " ".join(words))
        return Reply(code[1] if code and bright else "The Moon does.【0:1†source】", usage=usage)

    return reply


@pytest.fixture
def fake(monkeypatch):
    with FakeModel(model()) as fake:
        monkeypatch.setenv("TUTORIUM_MODEL_URL", fake.url)
        monkeypatch.setenv("TUTORIUM_MODEL", "fake")
        yield fake
        assert fake.refused == []


@pytest.fixture
def check(tutorium, course, database_url, monkeypatch):
    monkeypatch.setenv("TUTORIUM_DATABASE_URL", database_url)
    return lambda *arguments: tutorium("check", course, *arguments)


def faults(result):
    status, printed = result
    lines = [line for line in printed.splitlines() if line.startswith("FAULT")]
    assert status == bool(lines), printed
    return lines


def test_a_sound_set_up_passes(check, fake, monkeypatch):
    with RedisServer() as redis:
        monkeypatch.setenv("TUTORIUM_REDIS_URL", redis.url)
        status, printed = check()
    passed = re.findall(r"^ok +(\w+)", printed, flags=re.MULTILINE)
    assert (status, passed) == (0, ["Settings", "Database", "Redis", "Course", "Model", "Model"])
    assert fake.requests[1]["input"][-1]["type"] == "function_call_output"


def test_every_fault_is_found_in_one_run(check, course, monkeypatch):
    nowhere = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("TUTORIUM_DATABASE_URL", f"postgresql://me:hunter2@{nowhere}/x")
    monkeypatch.setenv("TUTORIUM_MODEL_URL", f"http://{nowhere}/v1")
    (course / "tides.md").unlink()
    result = check()
    database, pages, model = faults(result)
    assert "cannot reach the database" in database and "hunter2" not in result[1]
    assert "no pages" in pages and "server is running" in model


def test_a_pattern_that_matches_nothing_is_a_fault(check, course):
    Path("tutorium.toml").write_text(
        f'[courses.oceans]\nfolder = "{course}"\nrelease = {{ "tide.md" = 2090-01-01 }}'
    )
    line, held = faults(result := check())
    assert "no pages" in held and "was meant for: tides.md" in result[1]
    assert "'tide.md' matches nothing (the nearest name is 'tides.md')" in line


def test_a_missing_redis_is_a_fault(check, monkeypatch):
    monkeypatch.setenv("TUTORIUM_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    [line] = faults(check())
    assert "Redis" in line


def test_a_gateway_without_responses_passes_with_a_note(check, fake, monkeypatch):
    fake.apis = ("chat",)
    result = check()
    assert faults(result) == [] and "so Chat Completions is used" in result[1]
    fake.apis = ("responses",)
    monkeypatch.setenv("TUTORIUM_MODEL_API", "chat")
    [line] = faults(check())
    assert "set TUTORIUM_MODEL_API=responses" in line


def test_a_refused_key_is_not_shown(check, fake, monkeypatch):
    monkeypatch.setenv("TUTORIUM_MODEL_KEY", "sk-hunter2")
    fake.default = Status(401, error("Incorrect API key: sk-hunter2"))
    [line] = faults(check())
    assert "refuses the key" in line and "hunter2" not in line


def test_a_model_that_calls_no_tools_fails_only_where_searching_is_left_to_it(check, fake):
    fake.default = model(tools=False)
    assert faults(check()) == []
    Path("tutorium.toml").write_text('[chatbots.oceans]\ngrounding = "auto"')
    [line] = faults(check())
    assert 'Remove grounding = "auto" under [chatbots.oceans]' in line


async def test_it_sends_what_a_real_first_turn_sends(check, fake, course, database_url):
    await trio.Path("tutorium.toml").write_text('[chatbots.oceans]\ninstructions = "Rhyme."')
    await trio.to_thread.run_sync(check)
    probed = fake.requests[0]
    fake.requests.clear()
    courses = {"python": {"id": "python", "folder": str(course)}}
    async with (
        running_tutor(
            database_url, fake, chatbot={"instructions": "Rhyme."}, tables={"courses": courses}
        ) as site,
        open_learner(site.url) as learner,
    ):
        await learner.ask(asked(probed), page_context={"page_id": "tides.md"})
    assert fake.requests[0] == probed


@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [
        ({"window": 4096, "bright": False}, "FAULT.*silently cuts.*only 4,096 tokens"),
        ({"window": 4096, "counts": False}, "FAULT.*silently cuts.*was lost"),
        ({"bright": False}, "ok.*whole"),
        ({"counts": False, "bright": False}, "note.*cannot tell"),
    ],
)
def test_a_cut_prompt_is_told_from_a_forgetful_model(check, fake, behaviour, expected):
    fake.default = model(**behaviour)
    status, printed = check()
    assert re.search(expected, printed) and status == expected.startswith("FAULT"), printed


def test_a_small_window_passes_once_it_is_declared(check, fake):
    answer = model()
    fake.default = lambda body: OVERFLOW if len(json.dumps(body).split()) > 4096 else answer(body)
    assert "refuses a prompt of 21,600 tokens. Set `context_tokens`" in check()[1]
    Path("tutorium.toml").write_text("[models.default]\ncontext_tokens = 4096")
    assert "reads a prompt of 2,764 tokens whole" in check()[1]


def test_questions_are_answered_with_sources_and_leave_no_row(check, fake, database_url):
    Path("q.txt").write_bytes("# Week 1\r\nWhat causes tides?\r\n\r\nWhy?\r\n".encode("utf-8-sig"))
    status, printed = check("--questions", "q.txt")
    answer = "\n\n   The Moon does.[1]\n\n   Sources:\n     [1] Tides\n"
    answer += "         The Moon's gravity causes the tides.\n"
    assert status == 0 and f"1. What causes tides?{answer}\n2. Why?{answer}" in printed
    with psycopg.connect(database_url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'tutorium'")
        used = [
            table
            for (table,) in tables.fetchall()
            if connection.execute(f"SELECT FROM tutorium.{table}").fetchall()
        ]
    assert set(used) <= {"catalog", "migrations", "site"}  # each has its rows from the migrations


def test_a_failed_answer_is_a_fault(check, fake):
    answer = model()
    fake.default = lambda body: Status(400) if "Why?" in json.dumps(body) else answer(body)
    Path("q.txt").write_text("Why?\nWhat causes tides?")
    [line] = faults(check("--questions", "q.txt"))
    assert "answered 1 of 2" in line


def test_an_empty_questions_file_is_refused(tutorium):
    Path("q.txt").write_text("\n")
    status, printed = tutorium("check", "--questions", "q.txt", "--data-dir", "data")
    assert status == 1 and "q.txt: needs 1 to 500 questions" in printed


def test_it_runs_beside_a_server_on_the_embedded_database(tutorium, course):
    Path("q.txt").write_text("What causes tides?")
    with Server(course) as server:
        data = server.folder / "data"
        status, printed = tutorium("check", course, "--data-dir", data, "--questions", "q.txt")
        assert status == 0 and "gravity causes the tides" in printed
        new = f"{server.url}/api/chatbots/oceans/conversations/new"
        assert httpx.post(new, trust_env=False).status_code == 200


@needs_llama
@pytest.mark.timeout(600)
def test_against_llama_server(check, monkeypatch):
    with llama_server(context=2048) as url:
        monkeypatch.setenv("TUTORIUM_MODEL_URL", url)
        result = check()
        assert faults(result) == [] and "refuses a prompt" in result[1]
        Path("q.txt").write_text("What causes tides?")
        Path("tutorium.toml").write_text("[models.default]\ncontext_tokens = 2048")
        status, printed = check("--questions", "q.txt")
    print(result[1], printed)
    assert "tokens whole" in printed and "[1] Tides" in printed
    assert status == 0 or "output_truncated" in printed  # so small a model may never stop


def test_it_sees_what_was_made_in_the_browser(tutorium, database_url, monkeypatch):
    with FakeModel(model()) as fake, Server(database_url=database_url) as server:
        token = re.search(r"#token=(\S+)", server.output())[1]
        headers, api = {"Authorization": f"Bearer {token}"}, f"{server.url}/teacher/api/"
        with httpx.Client(base_url=api, headers=headers, trust_env=False, timeout=60) as admin:
            admin.put("models/made", json={"url": fake.url, "model": "fake", "key": "sk-made"})
            made = f"chatbots/{admin.post('chatbots', json={'name': 'Tides'}).json()['key']}"
            admin.put(f"{made}/files/tides.md", content=b"# Tides\n\nThe Moon makes the tides.")
            admin.patch(f"{made}/settings", json={"instructions": "Use SI units.", "paused": True})
            wait_for(lambda: admin.get(f"{made}/files").json()["counts"]["read"])
        monkeypatch.setenv("TUTORIUM_DATABASE_URL", database_url)
        assert any("Model made" in line for line in faults(tutorium("check")))  # without the key
        monkeypatch.setenv("TUTORIUM_SECRET_KEY", SECRET_KEY)
        Path("questions.txt").write_text("What makes the tides?")
        status, printed = tutorium("check", "--questions", "questions.txt")
        assert status == 0, printed
        for line in r"Course tides-\w+: .* 1 page", "Model made", r"Chatbot tides-\w+: answered 1":
            assert re.search(f"^ok +{line}", printed, flags=re.MULTILINE), printed
        assert "Use SI units." in str(fake.requests)
