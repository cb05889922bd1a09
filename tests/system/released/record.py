"""Make NAME.dump and NAME.json: a release's backup, and what that release answered from it.

Run it with the release's own Python and test helpers:

    PYTHONPATH=RELEASE/tests RELEASE/.venv/bin/python tests/system/released/record.py schema16
"""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

from support.fake_model import Call, FakeModel, Reply
from support.programs import wait_for
from support.server import Server

KEY, OPERATOR = "the key of /v1 in this record", "the key of the operator in this record"
SETTINGS = {"TUTORIUM_OPERATOR_KEY": OPERATOR, "TUTORIUM_API_KEY": KEY}
TIDES = {"title": "Tides", "text": "# Tides\n\nThe Moon's pull raises two tides a day. Hyvä! 🌊"}
QUIZ = {"question": "How many tides a day?", "choices": ["One", "Two"]}
WAVES = {"title": "Waves", "text": "Exercise 1\n\nHow fast is it?\n\nSolution: 12 knots."}
MODEL_KEY = "the key of a model in this record"
UPLOADS = {
    "cells.md": "# Cells\n\nRibosomes make proteins.\n\n## Exercise 1\n\nName one.\n\n"
    "### Solution\n\nInsulin.",
    "switched-off.md": "# Field trip\n\nWe meet at the quarry.",
    "later.md": "# Genes\n\nA gene is a stretch of DNA.",
    "closed/plan.md": "# Plan\n\nNext term brings mosses.",
    "midterm.md": "# Midterm\n\nTime allowed: 1 hour.\n\n1. Draw a mitochondrion.",
    "quiz-1.md": "# Quiz 1\n\n1. What is osmosis?",
    "teacher-notes.md": "# Microscopes\n\nClean the lens first.",
}
SWITCHES = {
    "switched-off.md": {"visibility": "hidden"},
    "later.md": {"visibility": "scheduled", "release": "2099-01-01T09:00"},
    "closed": {"visibility": "hidden"},
    "quiz-1.md": {"confirmed": True},
    "teacher-notes.md": {"visibility": "shown"},
    "unit.zip/week2/roots.md": {"visibility": "hidden"},
}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def teach(call, fake, teacher):
    """A course that is made in the browser, with uploads, switches and a learner's question."""
    model = {"url": "https://models.example/v1", "model": "large", "key": MODEL_KEY}
    call(teacher, "PUT", "/teacher/api/models/paid", model)
    made = call(teacher, "POST", "/teacher/api/chatbots", {"name": "Biology"}).json()
    taught, bot = f"/teacher/api/chatbots/{made['id']}", f"/api/chatbots/{made['id']}"
    unit = {
        "week1/leaves.md": "# Leaves\n\nStomata let air in.",
        "week2/roots.md": "# Roots\n\nHairs.",
    }
    for path, content in (UPLOADS | {"unit.zip": zipped(unit)}).items():
        call(teacher, "PUT", f"{taught}/files/{path}", content=content)

    def files():
        return call(teacher, "GET", f"{taught}/files").json()["items"]

    wait_for(lambda: all(each["state"] != "reading" for each in files()))
    for path, switch in SWITCHES.items():
        call(teacher, "PATCH", f"{taught}/switches/{path}", switch)
    call(teacher, "PATCH", f"{taught}/settings", {"contact": "Ask in the lab."})
    invited = call(teacher, "POST", f"{taught}/teachers", {"name": "Lab"}).json()["link"]

    begun = call(None, "POST", f"{bot}/conversations/new").json()
    learner, one = begun["anonymous_token"], f"{bot}/conversations/{begun['id']}"
    file = call(learner, "POST", f"{bot}/attachments?name=mine.txt", content="Ribosome?").json()
    fake.script("Ribosomes do [1].")
    asked = {"message": "What makes proteins?", "attachments": [file["id"]]}
    call(learner, "POST", f"{one}/send-message", asked)
    turn = call(teacher, "GET", f"{taught}/questions").json()["items"][0]["id"]
    call(learner, "PUT", f"{one}/referrals/{turn}", {"note": "Sure?"})
    answer = {"text": "Yes, in the cytoplasm.", "page_title": "Where proteins are made"}
    call(teacher, "PUT", f"{taught}/referrals/{turn}/answer", answer)
    info = f"{bot}/conversations?conversation_id={begun['id']}"
    wait_for(lambda: "cytoplasm" in call(learner, "GET", info).text)
    wait_for(lambda: all(each["state"] != "reading" for each in files()))
    course = {
        "chatbot": made["id"],
        "administrator": teacher,
        "teacher": invited.partition("#token=")[2],
        "learner": learner,
        "attachment": file["id"],
        "model_key": MODEL_KEY,
        "files": files(),
    }
    return course, [(learner, info), (course["teacher"], f"{taught}/referrals?only=closed")]


def use(client, fake, teacher):
    """Store some of everything. Returns who may read which address, and what can be continued."""

    def call(token, method, path, body=None, content=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = client.request(method, path, json=body, content=content, headers=headers)
        assert response.is_success, response.text
        return response

    call(OPERATOR, "PUT", "/operator/courses/oceans", {"name": "The oceans"})
    call(OPERATOR, "PUT", "/operator/courses/oceans/pages/tides", TIDES)
    call(OPERATOR, "PUT", "/operator/courses/oceans/pages/waves", WAVES)
    for key in "oceans", "closed":
        call(
            OPERATOR, "PUT", f"/operator/chatbots/{key}", {"course": "oceans", "name": key.title()}
        )
    call(teacher, "PATCH", "/teacher/api/chatbots/closed/settings", {"paused": True})

    bot = "/api/chatbots/oceans"
    begun = call(None, "POST", f"{bot}/conversations/new").json()
    learner, one = begun["anonymous_token"], f"{bot}/conversations/{begun['id']}"
    info = f"{bot}/conversations?conversation_id={begun['id']}"
    fake.script(
        Reply(Call("course_material_search", {"query": "tides Moon"})), "The Moon's pull [1]."
    )
    call(learner, "POST", f"{one}/send-message", {"message": "What raises the tides?"})
    answer = call(learner, "GET", info).json()["current_conversation_messages"][-1]
    call(learner, "PUT", f"{one}/messages/{answer['id']}/feedback", {"rating": -1})
    call(learner, "PUT", f"{one}/update-title", "Vuorovesi")
    fake.script(Reply(Call("ask_multiple_choice_question", QUIZ)))
    call(learner, "POST", f"{one}/send-message", {"message": "Quiz me."})
    quiz = call(learner, "GET", info).json()["current_conversation_messages"][-1]["message"]

    fake.script("Twice a day.")
    response = call(KEY, "POST", "/v1/responses", {"model": "oceans", "input": "How often?"}).json()
    course, also_readable = teach(call, fake, teacher)
    readable = [
        (learner, info),
        (learner, f"{bot}/pages/tides"),
        (learner, f"{bot}/my-data"),
        (learner, "/api/chatbots/conversations/all"),
        (teacher, f"/teacher/api/chatbots/oceans/conversations/{begun['id']}"),
        (KEY, f"/v1/responses/{response['id']}"),
        (KEY, f"/v1/responses/{response['id']}/input_items"),
        (learner, f"{bot}/pages/waves"),
        *also_readable,
    ]
    replies = [[token, path, call(token, "GET", path).json()] for token, path in readable]
    for name in "exported_at", "chatbot":  # these depend on when the export is asked for
        del replies[2][2][name]
    return {
        "settings": SETTINGS,
        "learner": learner,
        "conversation": one,
        "open_call": quiz["tool_call_id"],
        "response": response["id"],
        "replies": replies,
        "course": course,
    }


if __name__ == "__main__":
    target = Path(__file__).resolve().parent / sys.argv[1]
    with (
        FakeModel() as fake,
        Server(model=fake, env=SETTINGS, config="[courses]") as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        record = use(client, fake, re.search(r"#token=(\S+)", server.output())[1])
        target.with_suffix(".json").write_text(json.dumps(record) + "\n")
        backup = ["backup", target.with_suffix(".dump"), "--data-dir", server.folder / "data"]
        subprocess.run([sys.executable, "-m", "tutorium", *backup], check=True)
