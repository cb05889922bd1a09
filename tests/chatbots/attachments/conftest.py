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
    with FakeModel("An answer.") as model:
        yield model
        assert model.refused == []


@pytest.fixture
def chat(database_url, fake):
    """A learner of a tutor whose model is known to take pictures, unless `model` is given."""

    @asynccontextmanager
    async def chat(**settings):
        async with (
            running_tutor(database_url, fake, **{"model": {"pictures": True}} | settings) as site,
            open_learner(site.url, "tutor") as learner,
        ):
            learner.site = site
            yield learner

    return chat
