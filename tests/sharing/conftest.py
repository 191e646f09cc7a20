import pytest

from tests.support.rooms import Launch


@pytest.fixture
def launch(cast):
    return Launch(cast)


@pytest.fixture
def committed_launch(committed_cast):
    return Launch(committed_cast)
