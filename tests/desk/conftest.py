import pytest

from tests.sso.conftest import issuer, loopback, okta  # noqa: F401
from tests.support.signup import sign_in
from tests.support.sso import Browser


@pytest.fixture
def signed_in(cast):
    """Gives a browser in which the person has just typed their password."""

    def open_browser(person, **defaults):
        browser = Browser(**defaults)
        sign_in(browser, person.email)
        assert browser.address == person.email
        return browser

    return open_browser
