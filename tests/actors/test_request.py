from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

import pytest

from support.fake_model import Call, Reasoning, Reply
from tutorium import ModelSettings
from tutorium.actors.request import model_request
from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.tools.schema import strict_schema

INCLUDE = ["reasoning.encrypted_content"]


def body(**settings):
    return model_request.build(ModelSettings(url="", **settings), uuid4(), [], [], reasoning=True)


@pytest.mark.parametrize("name", ["gpt-4.1", "gpt-5.4-mini", "Mistral-Large-3", "our-deployment"])
def test_nothing_optional_is_sent_unless_it_was_set(name):
    sent = body(model=name)
    assert sent.keys() - {"include"} == {"model", "input", "stream", "store", "max_output_tokens"}
    assert (sent["stream"], sent["store"], "include" in sent) == (True, False, "gpt-5" in name)


def test_what_was_set_is_sent_as_it_is():
    sent = body(temperature=0, presence_penalty=0.5, verbosity="low", reasoning_effort="none")
    assert (sent["temperature"], sent["presence_penalty"], "top_p" in sent) == (0, 0.5, False)
    assert (sent["text"], sent["reasoning"]) == ({"verbosity": "low"}, {"effort": "none"})


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("reasoning", {"effort": "low", "summary": "detailed"}),
        ("turn_reasoning", {"effort": "low", "summary": "detailed", "context": "current_turn"}),
    ],
)
def test_a_kind_asks_for_reasoning_in_place_of_sampling(kind, expected):
    sent = body(kind=kind, reasoning_effort="low", temperature=1)
    assert (sent.get("reasoning"), sent.get("include")) == (expected, INCLUDE)
    assert "temperature" not in sent


def test_openai_gets_a_cache_key():
    model, conversation = ModelSettings(url="https://api.openai.com/v1"), uuid4()
    sent = model_request.build(model, conversation, [], [], reasoning=True)
    assert sent["prompt_cache_key"] == str(conversation)


def test_nested_and_optional_arguments_become_a_strict_schema():
    @dataclass
    class Part:
        title: str

    @dataclass
    class Arguments:
        parts: list[Part]
        level: Literal["easy", "hard"] = "easy"
        note: str | None = None

    def strict(**fields):
        closed = {"required": list(fields), "additionalProperties": False}
        return {"type": "object", "properties": fields} | closed

    assert strict_schema(Arguments) == strict(
        parts={"type": "array", "items": strict(title={"type": "string"})},
        level={"type": "string", "enum": ["easy", "hard"]},
        note={"anyOf": [{"type": "string"}, {"type": "null"}]},
    )


@pytest.mark.parametrize("kind", [dict[str, int], Any, list])
def test_arguments_that_cannot_be_strict_are_refused_at_once(kind):
    with pytest.raises(TypeError):
        strict_schema(dataclass(type("Arguments", (), {"__annotations__": {"field": kind}})))


async def test_requests_are_the_same_from_memory_and_from_storage(chat, fake):
    fake.script(Reply(Reasoning(), Call("course_structure"), Call("nonsense", "{ }")), "Hyvä 😀")
    async with chat(model={"kind": "reasoning"}) as learner:
        await learner.ask("One")
        await learner.ask("Two")
        headers, conversation = learner.client.headers, learner.id
    async with chat(model={"kind": "reasoning"}) as learner:
        learner.client.headers, learner.id = headers, conversation
        await learner.ask("Three")
    from_memory, from_storage = fake.requests[-2:]
    assert from_storage["input"][:-3] == from_memory["input"][:-1]
    assert from_memory["input"][3]["encrypted_content"] == "sealed"
    assert len({str(each["tools"]) for each in fake.requests}) == 1
    assert [(tool["name"], tool["strict"]) for tool in from_storage["tools"]] == [
        ("course_material_search", True),
        ("course_structure", True),
        ("document_lookup", True),
        ("ask_multiple_choice_question", True),
    ]


@pytest.mark.parametrize(
    ("categories", "named"),
    [
        (["interaction"], set()),
        (["course_info"], set()),
        (["course_material"], {"course_material_search"}),
    ],
)
async def test_the_prompt_names_only_the_tools_on_offer(chat, fake, categories, named):
    async with chat(chatbot={"tool_categories": categories, "prompt": "Be kind."}) as learner:
        await learner.ask("Hi")
        assert "Be kind." not in str(await learner.info())
    system = fake.requests[0]["input"][0]
    assert (system["role"], system["content"][:8]) == ("system", "Be kind.")
    names = {"course_material_search", "document_lookup", "course_structure", "azure_ai_search"}
    assert {name for name in names if name in system["content"]} == named


@pytest.mark.parametrize("name", ["course", "f" * 32, "00000000-0000-0000-0000-000000000001"])
def test_a_name_gets_a_uuid_that_strict_clients_accept_and_that_stands_for_itself(name):
    made = stable_id(name)
    assert (made.version, stable_id(str(made))) == (5, made)
