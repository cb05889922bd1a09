import pytest


@pytest.fixture
def template(indexed_template):
    return indexed_template
