import re

from support.fake_model import Call, Reply
from support.learner import events_of, text_of
from support.paths import ROOT


def documented_tools():
    page = (ROOT / "docs" / "python-api.md").read_text(encoding="utf-8")
    page = page.split("\n## Tools\n")[1]
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["tools"]


async def test_the_documented_tools_work(chat, fake, database):
    await database.execute("CREATE TABLE attempts (learner text, exercise text)")
    calls = [
        Call(name, {"name": "loops"}, name)
        for name in ("deadline", "read_editor", "reset_exercise")
    ]
    fake.script(Reply(*calls), "Friday【0:1†source】")
    async with chat(tools=documented_tools()) as learner:
        await learner.ask("Help")
        await learner.answer("read_editor", {"source": "x = 1"}, "read_editor")
        events = events_of(
            await learner.answer("reset_exercise", {"confirmed": True}, "reset_exercise")
        )
    assert text_of(events) == "Friday【0:1†source】"
    assert [item["output"] for item in fake.requests[1]["input"][-3:]] == [
        "[output]Friday 【0:1†source】[/output]",
        "[output]x = 1[/output]",
        "[output]The exercise has been reset.[/output]",
    ]
