import pytest

from support.fake_model import FakeModel, Gate, Pause, Reply, Text
from support.responses_api import connect
from support.server import running_tutor


@pytest.fixture
def fake():
    with FakeModel() as fake:
        yield fake


async def test_only_an_ordinary_model_streams_at_once_after_a_restart(database_url, fake):
    async def ask(model, reply, on_text=lambda: None):
        fake.script(reply)
        settings = {"model": {"model": model}, "server": {"api_key": "key"}, "new_models": True}
        async with (
            running_tutor(database_url, fake, **settings) as site,
            connect(f"{site.url}/v1") as api,
        ):
            text = ""
            async for event in await api.responses.create(model="tutor", input="Hi", stream=True):
                if event.type == "response.output_text.delta":
                    text += event.delta
                    on_text()
            await site.tutor._services.catalog.sync()
        return text

    await ask("plain", "Hello.")
    gate = Gate()
    assert await ask("plain", Reply(Text("Hello there. ", gate, "Ask.")), gate.open)
    for _ in range(2):
        assert (
            await ask("thinking", Reply(Text("It is 42. ", Pause(0.1), "</think>Try."))) == "Try."
        )
