"""Make NAME.dump and NAME.json: a release's backup, and what that release answered from it.

Run it with the release's own Python and test helpers:

    PYTHONPATH=RELEASE/tests RELEASE/.venv/bin/python tests/system/released/record.py schema6
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx

from support.fake_model import Call, FakeModel, Reply
from support.server import Server

KEY, OPERATOR = "the key of /v1 in this record", "the key of the operator in this record"
SETTINGS = {"TUTORIUM_OPERATOR_KEY": OPERATOR, "TUTORIUM_API_KEY": KEY}
TIDES = {"title": "Tides", "text": "# Tides\n\nThe Moon's pull raises two tides a day. Hyvä! 🌊"}
QUIZ = {"question": "How many tides a day?", "choices": ["One", "Two"]}


def use(client, fake, teacher):
    """Store some of everything. Returns who may read which address, and what can be continued."""

    def call(token, method, path, body=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = client.request(method, path, json=body, headers=headers)
        assert response.is_success, response.text
        return response

    call(OPERATOR, "PUT", "/operator/courses/oceans", {"name": "The oceans"})
    call(OPERATOR, "PUT", "/operator/courses/oceans/pages/tides", TIDES)
    for key in "oceans", "closed":
        call(
            OPERATOR, "PUT", f"/operator/chatbots/{key}", {"course": "oceans", "name": key.title()}
        )
    call(teacher, "PUT", "/teacher/api/chatbots/closed/paused", True)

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
    readable = [
        (learner, info),
        (learner, f"{bot}/pages/tides"),
        (learner, f"{bot}/my-data"),
        (learner, "/api/chatbots/conversations/all"),
        (teacher, f"/teacher/api/chatbots/oceans/conversations/{begun['id']}"),
        (KEY, f"/v1/responses/{response['id']}"),
        (KEY, f"/v1/responses/{response['id']}/input_items"),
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
