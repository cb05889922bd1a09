import pytest

from support.calling import attempt
from support.fake_model import Pause, Reply, Text, Truncated
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.client.model import (
    Completed,
    ItemDone,
    ModelError,
    TextDelta,
    TextRetracted,
)
from tutorium.responses.client.thoughts import ThoughtFilter
from tutorium.responses.wire import message, text_of

AS_CODE = "Models write `<think>` and `</think>`:\n```\n<think>hm</think>\n```"
CASES = {
    "<think>The answer is 4.</think>\n\nTry it.": "Try it.",
    "The answer is 4.\n</think>\n\nTry it.": "Try it.",
    "<think>A ` and ``` too</think>Try <think>4</think>it.": "Try it.",
    "<think>It never ends": "",
    "A <think> tag opens a thought.": "A <think> tag opens a thought.",
    " If a < b, or a <th": " If a < b, or a <th",
    AS_CODE: AS_CODE,
}


def shown(events):
    text = ""
    for event in events:
        if isinstance(event, TextDelta | TextRetracted):
            text = text + event.text if isinstance(event, TextDelta) else ""
    return text


@pytest.mark.parametrize("raw", CASES)
@pytest.mark.parametrize("expect_close", [False, True])
def test_thoughts_are_dropped_however_the_text_is_cut(raw, expect_close):
    for size in (1, 2, 5, 1000):
        events, item = [], message("assistant", raw)
        thoughts = ThoughtFilter(events.append, expect_close=expect_close)
        for start in range(0, len(raw), size):
            thoughts.on_event(TextDelta(0, raw[start : start + size]))
        thoughts.on_event(ItemDone(0, item))
        [whole] = thoughts.complete(Completed(output=(item,))).output
        assert shown(events) == text_of(events[-1].item) == text_of(whole) == CASES[raw]


async def test_a_model_that_omits_the_opening_tag_is_caught_out_only_once(fake, api):
    fake.default = Reply(Text("It is 4.", Pause(0.05), "</think>", "Try it."))
    async with open_model(Endpoint(fake.url, api=api), tick=0) as model:
        first, second = await attempt(model), await attempt(model)
    assert shown(first.events) == "Try it." == second.text


@pytest.mark.parametrize("api", ["responses", "chat"])
async def test_a_thought_that_the_token_limit_cuts_is_no_answer(fake, api):
    fake.script("Hm.</think>Hi.", Reply(Text("The key says 42"), Truncated()), "No thought.")
    request = {"model": "fake", "input": [message("user", "Hi")]}
    async with open_model(Endpoint(fake.url, api=api)) as model:
        await model.stream(request, [].append)
        with pytest.raises(ModelError, match="tokens"):
            await model.stream(request, (events := []).append)
        assert shown(events) == "" and not [each for each in events if isinstance(each, ItemDone)]
        await model.stream(request, events.append)
        assert shown(events) == "No thought."
