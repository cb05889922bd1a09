import pytest

from support.fake_model import FakeModel


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def fake():
    with FakeModel("An answer.") as fake:
        yield fake
