from functools import partial

import pytest

from support.classroom import NO_LIMITS
from support.holding_model import HoldingModel
from support.redis_server import RedisServer
from support.server import Server


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def model():
    with HoldingModel() as model:
        yield model
    assert model.refused == []  # every history that it was sent was valid


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def node(database_url, redis, model):
    """Makes servers that share one database, bus and model."""
    env = NO_LIMITS | {"TUTORIUM_REDIS_URL": redis.url}
    return partial(Server, database_url=database_url, model=model, env=env)
