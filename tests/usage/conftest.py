from datetime import UTC, datetime

import pytest
import time_machine


@pytest.fixture
def clock():
    """Stands still in the middle of a month until it is shifted."""
    with time_machine.travel(datetime(2031, 3, 10, 12, tzinfo=UTC), tick=False) as traveller:
        yield traveller
