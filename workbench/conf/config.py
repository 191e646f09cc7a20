"""The hub's settings, checked once at start-up."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import idna
import platformdirs

from tenancy.outbox.destinations import clean_allowance
from tenancy.text.addresses import clean_domains
from tenancy.text.cleaning import clean_slug
from workbench.conf import databases
from workbench.conf.environment import Environment, fail
from workbench.conf.extra_apps import extra_apps
from workbench.conf.keys import key
from workbench.conf.mail import TERMINAL_MAIL, mailer, sender
from workbench.conf.providers import OidcProvider, oidc_providers
from workbench.conf.urls import is_loopback

PROJECT_DIR = Path(__file__).resolve().parents[2]
IN_CHECKOUT = (PROJECT_DIR / "manage.py").is_file() and (PROJECT_DIR / "templates").is_dir()


@dataclass(frozen=True)
class HubConfig:
    data_dir: Path
    base_url: str
    port: int
    signup_open: bool
    allowed_email_domains: tuple[str, ...]
    default_tenant: str
    allow_unverified_emails: bool
    allow_plaintext_secrets: bool
    trusted_proxies: int
    debug: bool
    extra_apps: tuple[str, ...]
    from_email: str
    mail_to_terminal: bool
    oidc_providers: tuple[OidcProvider, ...]
    worker_in_server: bool
    webhook_private_hosts: tuple[str, ...]
    sso_private_hosts: tuple[str, ...]
    # Addresses and ports. With none, the machine's own are asked.
    dns_servers: tuple[tuple[str, int], ...]
    database: dict[str, Any] = field(repr=False)
    cache: dict[str, Any] = field(repr=False)
    mail: dict[str, Any] = field(repr=False)
    secret_key: str = field(repr=False)
    # The first encrypts; all of them decrypt.
    encryption_keys: tuple[str, ...] = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def local(self) -> bool:
        return is_loopback(self.host)

    @property
    def https(self) -> bool:
        return self.base_url.startswith("https:")


def _private_hosts(env: Environment, name: str) -> tuple[str, ...]:
    return env.parsed(
        name,
        lambda text: tuple(map(clean_allowance, text.replace(",", " ").split())),
        "list host names, addresses or networks between commas, with no port, such as app,127.0.0.1,10.0.0.0/8.",
    )


def _name_server(text: str) -> tuple[str, int]:
    is_bare_ipv6 = text.count(":") > 1 and not text.startswith("[")
    parts = urlsplit(f"//[{text}]" if is_bare_ipv6 else f"//{text}")
    return str(ip_address(parts.hostname or "")), parts.port or 53


def load_config(env: Environment) -> HubConfig:
    if env.text("OPERATOR_TENANT_ID"):
        fail(
            "OPERATOR_TENANT_ID", "not supported. Set WORKBENCH_DEFAULT_TENANT to the root's slug, or remove this key."
        )
    # Kubernetes fills this name with a URL in every pod beside a service that is called workbench.
    own_port = env.text("WORKBENCH_PORT") and not env.text("WORKBENCH_PORT").startswith("tcp://")
    port = env.number("WORKBENCH_PORT" if own_port else "PORT", 8000, minimum=1, maximum=65535)
    base_url = env.parsed(
        "WORKBENCH_BASE_URL",
        _origin,
        "give a scheme and host with no path, such as https://hub.example.com.",
        f"http://127.0.0.1:{port}",
    )
    origin = urlsplit(base_url)
    local = is_loopback(origin.hostname or "")
    if local and origin.port and not own_port:
        port = origin.port
    for name in ("ALLOW_UNVERIFIED_EMAILS", "ALLOW_PLAINTEXT_SECRETS"):
        if env.switch(name) and not local:
            fail(name, "this is for development only. Remove it on a public hub.")
    signup_open = env.parsed(
        "WORKBENCH_SIGNUP", lambda text: {"open": True, "closed": False}[text.lower()], "use open or closed.", "closed"
    )
    domains = env.parsed(
        "WORKBENCH_ALLOWED_EMAIL_DOMAINS", _domains, "list domains between commas, such as example.com,*.example.org."
    )
    default_tenant = _default_tenant(env)
    mail = mailer(env, local=local)
    data_dir = _data_dir(env)
    database = databases.database(env, data_dir)
    nodes_must_agree = not local and "postgresql" in database["ENGINE"]
    return HubConfig(
        data_dir=data_dir,
        base_url=base_url,
        port=port,
        signup_open=signup_open,
        allowed_email_domains=domains,
        default_tenant=default_tenant,
        allow_unverified_emails=env.switch("ALLOW_UNVERIFIED_EMAILS"),
        allow_plaintext_secrets=env.switch("ALLOW_PLAINTEXT_SECRETS"),
        trusted_proxies=env.number("WORKBENCH_TRUSTED_PROXIES", 0, maximum=10),
        extra_apps=extra_apps(env),
        debug=env.switch("DEBUG"),
        from_email=sender(env, "localhost" if local or ":" in str(origin.hostname) else str(origin.hostname)),
        mail_to_terminal=mail["BACKEND"] == TERMINAL_MAIL,
        oidc_providers=oidc_providers(env, is_loopback),
        worker_in_server=env.switch("WORKBENCH_WORKER_IN_SERVER", default=True),
        webhook_private_hosts=_private_hosts(env, "WORKBENCH_WEBHOOK_PRIVATE_HOSTS"),
        sso_private_hosts=_private_hosts(env, "WORKBENCH_SSO_PRIVATE_HOSTS"),
        dns_servers=env.parsed(
            "WORKBENCH_DNS_SERVERS",
            lambda text: tuple(map(_name_server, text.replace(",", " ").split())),
            "list addresses between commas, each with a port if it is not 53, such as 10.0.0.2,127.0.0.1:5353.",
        ),
        database=database,
        cache=databases.cache(env),
        mail=mail,
        secret_key=key(env, "SECRET_KEY", data_dir, local=local, required=nodes_must_agree),
        encryption_keys=(
            key(env, "CREDENTIAL_ENCRYPTION_KEY", data_dir, local=local, required=nodes_must_agree),
            *env.items("WORKBENCH_OLD_ENCRYPTION_KEYS"),
        ),
    )


def _origin(text: str) -> str:
    url = urlsplit(text)
    extras = url.path.strip("/") or url.query or url.fragment or url.username
    if url.scheme not in ("http", "https") or not url.hostname or extras:
        raise ValueError
    host = f"[{url.hostname}]" if ":" in url.hostname else idna.encode(url.hostname, uts46=True).decode()
    # Browsers leave a default port out of the Origin header, which CSRF compares with this.
    port = "" if url.port in (None, {"http": 80, "https": 443}[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{host}{port}"


def _domains(text: str) -> tuple[str, ...]:
    domains = clean_domains(text.split(","))
    if text and not domains:
        raise ValueError
    return tuple(domains)


def _default_tenant(env: Environment) -> str:
    given = {name: env.text(name) for name in ("WORKBENCH_DEFAULT_TENANT", "ORG_SLUG") if env.text(name)}
    if len(set(given.values())) > 1:
        fail("WORKBENCH_DEFAULT_TENANT", "its alias ORG_SLUG has a different value. Remove one of the two.")
    name = next(iter(given), "WORKBENCH_DEFAULT_TENANT")
    return env.parsed(name, clean_slug, "use up to 63 lower-case letters, digits and hyphens.", "workbench")


def _data_dir(env: Environment) -> Path:
    default = PROJECT_DIR / "data" if IN_CHECKOUT else platformdirs.user_data_path("workbench-hub", appauthor=False)
    path = Path(env.text("WORKBENCH_DATA_DIR", str(default))).expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        fail("WORKBENCH_DATA_DIR", f"cannot make {path} ({error.strerror}). Choose a directory that you can write to.")
    return path
