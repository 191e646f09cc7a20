"""OpenID Connect and SAML. Both are slow to load, so they are imported when they are first used."""

from importlib.util import find_spec

from tenancy.errors import Conflict


def require_saml() -> None:
    if find_spec("onelogin") is None:
        raise Conflict("saml_not_installed", "This hub has no SAML. Its operator can install workbench-hub[saml].")
