import pytest

from support.holding_model import HoldingModel


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def model():
    with HoldingModel() as model:
        yield model
    assert model.refused == []  # every history that it was sent was valid
