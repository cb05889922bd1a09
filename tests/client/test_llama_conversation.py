"""A real llama-server holds a conversation through `tutorium serve`. Opt-in."""

import pytest

from support.learner import open_learner, text_of
from support.llama import llama_server, needs_llama
from support.server import Server

pytestmark = [needs_llama, pytest.mark.timeout(900)]

QUESTIONS = [
    "What is the capital of France? Answer in one sentence.",
    "And of Germany? Answer in one sentence.",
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
