import random
from uuid import uuid4

import pytest

from support.fake_rules import refusal
from tutorium.actors.request import history
from tutorium.actors.request.markers import MarkerFilter
from tutorium.core.records import Call, Message, Output, Reasoning, Text
from tutorium.core.text import cut, estimate_tokens

USER = Text("user", "Why?")
ANSWER = Text("assistant", "Because.", "r1")
CALL = Call("c1", "search", "{}", "function", "r1")
OUTPUT = Output("c1", "found", "function", "r1")


def thought(response_id="r1", encrypted="sealed"):
    return Reasoning(f"rs_{uuid4().hex}", response_id, ("Hm.",), encrypted)


def stored(bodies):
    return [Message(uuid4(), n, None, b, history.weigh(b)) for n, b in enumerate(bodies, 1)]


def replayed(*bodies):
    return [item["type"] for item in history.to_input(stored(bodies), 10**6, reasoning=True)]


@pytest.mark.parametrize(
    "bodies",
    [
        [USER, thought()],
        [USER, thought(encrypted=None), ANSWER],
        [thought(), USER],
        [CALL, thought(), OUTPUT],
        [USER, thought("r0"), thought("r1", encrypted=None), ANSWER],
    ],
    ids=["last", "no payload", "before user text", "before an output", "of another response"],
)
def test_reasoning_that_leads_nowhere_is_not_replayed(bodies):
    assert "reasoning" not in replayed(*bodies)


def test_one_responses_run_of_reasoning_replays_whole():
    kinds = replayed(USER, thought("r0"), thought(), thought(), CALL, OUTPUT)
    assert kinds == ["message", "reasoning", "reasoning", "function_call", "function_call_output"]


def test_a_call_that_its_own_server_would_refuse_is_replayed_in_a_valid_form():
    broken = Call("c1", "no such.tool", '{"query": "li', "function", "r1")
    call = history.to_input(stored([broken, OUTPUT]), 1000, reasoning=True)[0]
    assert (call["name"], call["arguments"]) == ("no_such_tool", "{}")


@pytest.mark.parametrize("seed", range(10))
def test_a_growing_history_always_fits_stays_valid_and_seldom_changes_its_start(seed):
    chance, bodies, kept, starts = random.Random(seed), [], [], set()
    for turn in range(60):
        new = [Text("developer", "A page.")] * chance.randint(0, 1) + [Text("user", "word " * 20)]
        for n in range(chance.randint(0, 2)):
            name = f"c{turn}_{n}"
            new += [thought(name), Call(name, "search", "{}", "function", name)]
            new += [Output(name, "word " * chance.randint(1, 150), "function", name)]
        bodies += [*new, Text("assistant", "word " * 40, f"r{turn}")]
        kept = history.window([*kept, *stored(bodies)[-len(new) - 1 :]], 3000)
        assert history.size(kept) <= 3000
        assert kept[0].body.role in ("user", "developer")
        items = history.to_input(kept, 3000, reasoning=True)
        assert refusal({"model": "m", "store": False, "input": items}) is None
        starts.add(kept[0].order_number)
    assert 2 < len(starts) < 15


def test_a_turn_larger_than_the_window_keeps_its_calls_and_shortens_their_outputs():
    messages = stored([USER, CALL, Output("c1", "word " * 10_000, "function", "r1")])
    assert history.window(messages, 500) == messages
    output = history.to_input(messages, 500, reasoning=True)[-1]["output"]
    assert 400 < estimate_tokens(output) <= 500


@pytest.mark.parametrize(("text", "tokens"), [("Hello, world!", 3), ("Hyvää päivää!", 7), ("", 0)])
def test_estimates(text, tokens):
    assert estimate_tokens(text) == tokens


def test_cutting_never_splits_a_character():
    assert [cut("aä😀b", size) for size in range(9)] == [
        *("", "a", "a", "aä", "aä", "aä", "aä"),
        *("aä😀", "aä😀b"),
    ]


def test_markers_come_out_the_same_wherever_the_stream_is_cut():
    text = "A【3:1†source】 b【0:9†source】 `a[1]` 【注意】 【12】 c【2†notes.md】 【1:"
    expected = "A【0:1†source】 b `a[1]` 【注意】 【12】 c【0:2†source】 【1:"
    for size in range(1, len(text)):
        markers = MarkerFilter(lambda number: number if number < 3 else None)
        pieces = [markers.feed(text[at : at + size]) for at in range(0, len(text), size)]
        assert "".join(pieces) + markers.flush() == expected
        assert any("【0:1†source】" in piece for piece in pieces)


def test_the_looser_markers_that_models_write_cite_too_but_never_within_code():
    one, two = "【0:1†source】", "【0:2†source】"
    written = {
        "A【1】【0:2】.": f"A{one}{two}.",
        "A【1, 2†source】 b【0:2,0:9、0:1†source】": f"A{one}{two} b{two}{one}",
        "A【0:1†source; 0:2†source】 b【1†pages 1, 2】【8, 9†x】": f"A{one}{two} b{one}",
        "【1】手順\n- **【2】**次【1】 at 【10:01】": f"【1】手順\n- **【2】**次{one} at 【10:01】",
        f"`xs{one}[0]`. `{two}` don`t{one}\nso【2】": f"`xs[0]`{one}. `{two}` don`t{one}\nso{two}",
        f'```\nf("a【1】`"){two}\n```\n```\nx{one}\n```': (
            f'```\nf("a【1】`")\n```\n{two}\n```\nx\n```\n{one}'
        ),
    }
    for text, expected in written.items():
        for size in range(1, len(text) + 1):
            markers = MarkerFilter(lambda number: number if number < 3 else None)
            pieces = [markers.feed(text[at : at + size]) for at in range(0, len(text), size)]
            assert "".join(pieces) + markers.flush() == expected
