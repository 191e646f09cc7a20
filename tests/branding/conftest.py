import pytest

from tenancy.branding.current import forget_branding


@pytest.fixture(autouse=True)
def default_branding():
    """Outside a request it is kept for a moment, which would outlast a test's rollback."""
    forget_branding()
    yield
    forget_branding()
