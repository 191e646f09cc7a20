"""The hub's settings, checked once at start-up."""

import contextlib
import ipaddress
import os
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import idna
import platformdirs

from tenancy.outbox.destinations import clean_allowance
from tenancy.text.addresses import clean_domains
from tenancy.text.cleaning import clean_slug
from workbench.conf.environment import Environment, fail
from workbench.conf.extra_apps import extra_apps
from workbench.conf.providers import OidcProvider, oidc_providers

PROJECT_DIR = Path(__file__).resolve().parents[2]
IN_CHECKOUT = (PROJECT_DIR / "manage.py").is_file() and (PROJECT_DIR / "templates").is_dir()
MIN_KEY_LENGTH = 32
DATABASE_SCHEMES = ("postgres:", "postgresql:", "psql:", "pgsql:", "sqlite:")
TERMINAL_MAIL = "tenancy.outbox.senders.mail_backends.TerminalBackend"
MAIL_TIMEOUT_SECONDS = 10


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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def load_config(env: Environment) -> HubConfig:
    if env.text("OPERATOR_TENANT_ID"):
        fail(
            "OPERATOR_TENANT_ID", "not supported. Set WORKBENCH_DEFAULT_TENANT to the root's slug, or remove this key."
        )
    port = env.number("WORKBENCH_PORT", 8000, minimum=1, maximum=65535)
    base_url = env.parsed(
        "WORKBENCH_BASE_URL",
        _origin,
        "give a scheme and host with no path, such as https://hub.example.com.",
        f"http://127.0.0.1:{port}",
    )
    origin = urlsplit(base_url)
    local = is_loopback(origin.hostname or "")
    if local and origin.port and not env.text("WORKBENCH_PORT"):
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
    mail = _mail(env, local=local)
    data_dir = _data_dir(env)
    database = _database(env, data_dir)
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
        from_email=env.text("DEFAULT_FROM_EMAIL", f"Workbench <workbench@{'localhost' if local else origin.hostname}>"),
        mail_to_terminal=mail["BACKEND"] == TERMINAL_MAIL,
        oidc_providers=oidc_providers(env, is_loopback),
        worker_in_server=env.switch("WORKBENCH_WORKER_IN_SERVER", default=True),
        webhook_private_hosts=env.parsed(
            "WORKBENCH_WEBHOOK_PRIVATE_HOSTS",
            lambda text: tuple(map(clean_allowance, text.replace(",", " ").split())),
            "list host names, addresses or networks between commas, with no port, such as app,127.0.0.1,10.0.0.0/8.",
        ),
        database=database,
        cache=_cache(env),
        mail=mail,
        secret_key=_key(env, "SECRET_KEY", data_dir, local=local, required=nodes_must_agree),
        encryption_keys=(
            _key(env, "CREDENTIAL_ENCRYPTION_KEY", data_dir, local=local, required=nodes_must_agree),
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


def _database(env: Environment, data_dir: Path) -> dict[str, Any]:
    fix = "use a URL such as postgres://user:password@host/name, or remove it to use SQLite."
    database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(data_dir / "workbench.sqlite3")}
    if env.text("DATABASE_URL"):
        if not env.text("DATABASE_URL").startswith(DATABASE_SCHEMES):
            fail("DATABASE_URL", fix)
        database = env.parsed("DATABASE_URL", environ.Env.db_url_config, fix)
    if database.get("NAME") in (None, "", ":memory:"):
        fail("DATABASE_URL", fix)
    options: dict[str, Any]
    if "sqlite" in database["ENGINE"]:
        # SQLite has no row locks. Taking the write lock as a transaction begins stands in for them.
        options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL"}
    else:
        # A pooler in transaction mode can carry neither a prepared statement nor a cursor between transactions.
        pooled = database["DISABLE_SERVER_SIDE_CURSORS"] = env.switch("WORKBENCH_POOLED")
        # These make a server that has vanished, rather than refused, an error within seconds.
        patience = {"connect_timeout": 2, "tcp_user_timeout": 5000, "keepalives_idle": 3, "keepalives_interval": 1}
        options = {"prepare_threshold": None if pooled else 1, **patience}
        if not pooled:
            # PostgreSQL overestimates walks up the tree, and would spend 100 ms compiling a statement that takes one.
            options["options"] = "-c jit=off"
    return {"CONN_MAX_AGE": None, **database, "OPTIONS": options | database.get("OPTIONS", {})}


def _cache(env: Environment) -> dict[str, Any]:
    url = env.text("CACHE_URL")
    if not url:
        # The default of 300 entries would let a flood of attempts push rate limits out of the cache.
        backend = "django.core.cache.backends.db.DatabaseCache"
        return {"BACKEND": backend, "LOCATION": "workbench_cache", "OPTIONS": {"MAX_ENTRIES": 1_000_000}}
    if not url.startswith(("redis://", "rediss://")):
        fail(
            "CACHE_URL", "every worker must share the cache. Use redis://host:6379/0, or remove it to use the database."
        )
    return {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": url}


def _mail(env: Environment, *, local: bool) -> dict[str, Any]:
    """In the form of an entry of Django's `MAILERS`."""
    fix = "use a URL such as smtp+tls://user:password@mail.example.com:587."
    if not env.text("EMAIL_URL"):
        return {"BACKEND": TERMINAL_MAIL} if local else fail("EMAIL_URL", f"a public hub must send mail: {fix}")
    if not env.text("WORKBENCH_BASE_URL"):
        fail("WORKBENCH_BASE_URL", "EMAIL_URL is set, so links in mail need the address at which people reach the hub.")
    mail: dict[str, Any] = env.parsed("EMAIL_URL", environ.Env.email_url_config, fix)
    if ".smtp." in mail["EMAIL_BACKEND"] and not mail["EMAIL_HOST"]:
        fail("EMAIL_URL", fix)
    if ".console." in mail["EMAIL_BACKEND"]:
        return {"BACKEND": TERMINAL_MAIL}
    if ".smtp." not in mail["EMAIL_BACKEND"]:
        options = {"file_path": mail["EMAIL_FILE_PATH"]} if ".filebased." in mail["EMAIL_BACKEND"] else {}
        return {"BACKEND": mail["EMAIL_BACKEND"], "OPTIONS": options}
    options = {
        "host": mail["EMAIL_HOST"],
        "port": mail["EMAIL_PORT"] or (465 if mail.get("EMAIL_USE_SSL") else 587 if mail.get("EMAIL_USE_TLS") else 25),
        "username": mail["EMAIL_HOST_USER"],
        "password": mail["EMAIL_HOST_PASSWORD"],
        "use_tls": bool(mail.get("EMAIL_USE_TLS")),
        "use_ssl": bool(mail.get("EMAIL_USE_SSL")),
        "timeout": MAIL_TIMEOUT_SECONDS,
    }
    return {"BACKEND": mail["EMAIL_BACKEND"], "OPTIONS": options}


def _key(env: Environment, name: str, data_dir: Path, *, local: bool, required: bool) -> str:
    how = "Make one with `openssl rand -hex 32`."
    if key := env.text(name):
        return key if local or len(key) >= MIN_KEY_LENGTH else fail(name, f"too short for a public hub. {how}")
    if required:
        fail(name, f"a public hub on PostgreSQL needs it set, so that all nodes agree. {how}")
    path = data_dir / name.lower()
    try:
        if not path.exists():
            _generate_key(path)
        return path.read_text().strip() or fail(name, f"{path} is empty. Restore it from a backup.")
    except OSError as error:
        fail("WORKBENCH_DATA_DIR", f"cannot use {path} ({error.strerror}). Check its owner and permissions.")


def _generate_key(path: Path) -> None:
    # Linking a finished file into place gives processes that start together one and the same key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
        draft.write(secrets.token_hex(32))
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
