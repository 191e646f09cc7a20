import pytest

from tests.support.rooms import Launch


@pytest.fixture
def launch(cast):
    return Launch(cast)
