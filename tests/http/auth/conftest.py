from contextlib import asynccontextmanager

import httpx
import pytest

from support.fake_model import FakeModel
from support.server import running_tutor


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def fake():
    with FakeModel() as fake:
        yield fake


@pytest.fixture
def serve(database_url, fake):
    """`serve({key: settings})` gives a site whose `client` starts at the API's prefix."""

    @asynccontextmanager
    async def serve(chatbots, tables=None, **options):
        chatbots = {key: {"course": "python"} | each for key, each in chatbots.items()}
        tables = {"chatbots": chatbots} | (tables or {})
        async with (
            running_tutor(database_url, fake, tables=tables, **options) as site,
            httpx.AsyncClient(
                base_url=f"{site.url}/api/chatbots", verify=False, trust_env=False, timeout=60
            ) as site.client,
        ):
            yield site

    return serve
