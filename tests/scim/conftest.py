import pytest

from tests.support.scim import Provider, verify_domain


@pytest.fixture
def okta(cast):
    """Acme's provider. Acme holds acme.test, and example.com, where the whole cast has its addresses."""
    verify_domain(cast.acme, "acme.test")
    verify_domain(cast.acme, "example.com")
    return Provider(cast.acme)
