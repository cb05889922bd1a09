import runpy

import pytest

from support.paths import ROOT
from support.redis_server import RedisServer


@pytest.fixture(scope="session")
def weather():
    return runpy.run_path(str(ROOT / "examples/kit_weather.py"))["weather"]


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server
