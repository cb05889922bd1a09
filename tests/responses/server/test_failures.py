"""A failed response looks as clients expect a failure to look."""

import openai
import pytest

from support.responses_api import OpenResponses, kinds, serving


async def failing(context, stream):
    await stream.text("Half")
    stream.fail("It broke.", context.text)


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [
        ("server_error", 502, "server_error"),
        ("rate_limit_exceeded", 429, "rate_limit_error"),
        ("invalid_prompt", 502, "invalid_request_error"),
    ],
)
async def test_a_failure_is_an_http_error_or_an_error_event(code, status, kind):
    error = {"type": kind, "code": code, "message": "It broke."}
    async with serving(failing) as api:
        reply = await api.post(input=code)
        assert (reply.status_code, reply.json()["error"]) == (status, error | {"param": None})
        assert ("x-should-retry" in reply.headers) == (status == 502)

        with pytest.raises(openai.APIStatusError, match="It broke") as raised:
            await api.responses.create(input=code)
        assert (raised.value.status_code, raised.value.code) == (status, code)

        events = await api.create(input=code, stream=True, background=True)
        assert kinds(events)[-2:] == ["error", "failed"]
        assert events[-1]["response"]["error"] == error
        assert await api.replay(events[0]["response"]["id"]) == events
        with pytest.raises(openai.APIError, match="It broke"):
            [event async for event in await api.responses.create(input=code, stream=True)]


async def test_the_error_event_fits_the_specification(shared):
    async with serving(failing) as api:
        OpenResponses(shared).check_events(await api.create(input="server_error", stream=True))
