import pytest

from accesspolicy.actions.creation import create_bench
from tenancy.authz.actors import COMMAND_LINE


@pytest.fixture
def family(cast):
    """Acme, its child `team` and its grandchild `squad`. Ada owns all three, and Ben is an admin of all three."""
    for name, parent in [("team", "acme"), ("squad", "team")]:
        bench = create_bench(COMMAND_LINE, name=name, slug=name, parent=parent)
        cast.ada.join(bench, "owner")
        cast.ben.join(bench, "admin")
        setattr(cast, name, bench)
    return cast
