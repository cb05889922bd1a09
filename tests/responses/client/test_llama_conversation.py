"""A real llama-server holds a conversation through `tutorium serve`. Opt-in."""

import os
from pathlib import Path

import httpx
import pytest

from support.learner import open_learner, text_of
from support.llama import llama_server, needs_llama
from support.server import Server, running_tutor

pytestmark = [needs_llama, pytest.mark.timeout(900)]

_FOLDER = os.environ.get("TUTORIUM_TEST_TEMPLATES")
TEMPLATES = sorted(Path(_FOLDER).glob("*.jinja")) if _FOLDER else []
QUESTIONS = [
    "What is an IndexError? Answer in one sentence.",
    "And a TypeError? Answer in one sentence.",
    "Thank you. Say goodbye in one sentence.",
]


async def test_three_turns(api, database_url):
    with llama_server() as url:
        env = {"TUTORIUM_MODEL_URL": url, "TUTORIUM_MODEL_API": api}
        with Server(database_url=database_url, env=env) as server:
            async with open_learner(server.url) as learner:
                answers = [text_of(await learner.ask(question)) for question in QUESTIONS]
                stored = await learner.messages()
    assert all(answer.strip() for answer in answers)
    said = [text for turn in zip(QUESTIONS, answers, strict=True) for text in turn]
    assert [(each["text"], each["message_is_complete"]) for each in stored[-6:]] == [
        (text, True) for text in said
    ]


@pytest.mark.parametrize("jinja", TEMPLATES, ids=lambda file: file.stem)
async def test_another_models_template_takes_every_word(jinja, database_url, tmp_path):
    """The weights do not know the template, so only the prompt is judged, not the answer."""
    (tmp_path / "exam.md").write_text("# Exam\n\nThe exam is in room B123.")
    questions = ["Where is the exam?", "Which room was that exam in?"]
    with llama_server(template=jinja) as url:
        model = {"url": url, "model": "local", "max_output_tokens": 16}
        tables = {
            "models": {api: model | {"api": api} for api in ("responses", "chat")},
            "courses": {"c": {"id": "c", "folder": str(tmp_path)}},
            "chatbots": {
                f"{api}-{how}": {"model": api, "grounding": how, "course": "c", "name": api + how}
                for api in ("responses", "chat")
                for how in ("first",)
            },
        }
        async with (
            running_tutor(database_url, tables=tables) as site,
            httpx.AsyncClient(trust_env=False) as client,
        ):
            for chatbot in (await client.get(f"{site.url}/api/chatbots")).json():
                async with open_learner(site.url, chatbot["id"]) as learner:
                    for question in questions:
                        last = (await learner.ask(question, page_context={"page_id": "exam.md"}))[
                            -1
                        ]
                        ending = last["data"]["code"] if last["type"] == "Error" else last["type"]
                        assert ending in ("Done", "output_truncated", "empty_answer"), chatbot
                [slot] = (await client.get(url.replace("/v1", "/slots"))).json()
                for words in ("patient tutor", "is reading", "room B123", *questions):
                    assert words in slot["prompt"], chatbot
