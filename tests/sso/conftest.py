import pytest

from tests.support.identity_providers import name_server
from tests.support.oidc import provider
from tests.support.sso import Browser, connect, hold_domain, oidc


@pytest.fixture(scope="session")
def issuer():
    with provider() as url:
        yield url


@pytest.fixture
def loopback(configure):
    configure(sso_private_hosts=("127.0.0.1/32",))


@pytest.fixture
def dns(configure):
    with name_server() as zone:
        configure(dns_servers=(zone.address,))
        yield zone


@pytest.fixture
def okta(cast, issuer, loopback):
    """Acme's active connection. Acme holds example.com, at which the whole cast has its addresses."""
    hold_domain(cast)
    return connect(cast, **oidc(issuer))


@pytest.fixture
def browser():
    return Browser()
