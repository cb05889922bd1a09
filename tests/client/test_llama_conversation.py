"""A real llama-server holds a conversation through `tutorium serve`. Opt-in."""

import pytest

from support.command import Learner, Serve
from support.llama import llama_server, needs_llama

pytestmark = [needs_llama, pytest.mark.timeout(900)]

QUESTIONS = [
    "What is the capital of France? Answer in one sentence.",
    "And of Germany? Answer in one sentence.",
    "Thank you. Say goodbye in one sentence.",
]


def test_three_turns(api, database_url, tmp_path):
    with (
        llama_server() as url,
        Serve(
            *("--data-dir", str(tmp_path)),
            database_url=database_url,
            model_url=url,
            model="smollm2",
            model_api=api,
        ) as server,
    ):
        learner = Learner(server.url)
        answers = [learner.ask(question) for question in QUESTIONS]
        stored = [each["message"] for each in learner.info()["current_conversation_messages"]]
    assert all(answer.strip() for answer in answers)
    said = [text for turn in zip(QUESTIONS, answers, strict=True) for text in turn]
    assert [(each["text"], each["message_is_complete"]) for each in stored[-6:]] == [
        (text, True) for text in said
    ]
