from contextlib import asynccontextmanager

import pytest

from support.fake_model import FakeModel
from support.learner import open_learner
from support.server import running_tutor


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def fake():
    with FakeModel() as model:
        yield model
        assert model.refused == []


@pytest.fixture
def chat(database_url, fake):
    """`async with chat(...) as learner`: a learner of a tutor that `running_tutor` sets up."""

    @asynccontextmanager
    async def chat(**settings):
        async with (
            running_tutor(database_url, fake, **settings) as site,
            open_learner(site.url) as learner,
        ):
            learner.site = site
            yield learner

    return chat


@pytest.fixture
async def learner(chat):
    async with chat() as learner:
        yield learner
