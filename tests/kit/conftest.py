import runpy
from pathlib import Path

import pytest

from support.redis_server import RedisServer


@pytest.fixture(scope="session")
def weather():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/kit_weather.py"))["weather"]


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server
