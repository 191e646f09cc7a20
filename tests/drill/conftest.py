import pytest

from tests.drill.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as parts:
        yield parts
