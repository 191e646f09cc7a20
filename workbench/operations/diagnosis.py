"""What `doctor` and the operator's dashboard report."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.core.cache import cache
from django.db import DatabaseError, connection
from django.db.models import Q
from django.utils import timezone
from typing_extensions import TypedDict

from accesspolicy.joining.policy import mismatch_notice
from accesspolicy.models import AccessPolicy, SelfSignup
from tenancy.actions.key_rotation import check_secrets
from tenancy.commandline.migrating import unapplied_migrations
from tenancy.models import Tenant
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders.mail_backends import mail_server

Level = Literal["ok", "warning", "error"]


class Finding(TypedDict):
    check: str
    level: Level
    message: str


def _finding(check: str, level: Level, message: str) -> Finding:
    return {"check": check, "level": level, "message": message}


def diagnose(*, reach_mail_server: bool = False) -> list[Finding]:
    database = _database()
    findings = [*_address(), database, _mail(reach_mail_server), _keys()]
    if database["level"] == "ok":
        findings += [_cache(), _secrets(), _root(), _signup(), _outbox()]
    return findings


def _address() -> Iterator[Finding]:
    hub = settings.HUB
    yield _finding("Address", "ok", f"{hub.base_url}, a {'local' if hub.local else 'public'} hub.")
    if not hub.local and not hub.https:
        yield _finding("Address", "warning", "Passwords and tokens travel unencrypted. Serve the hub over https.")
    if hub.https and not hub.trusted_proxies:
        yield _finding(
            "Proxy", "warning", "All visitors share the proxy's rate limits. Set WORKBENCH_TRUSTED_PROXIES to 1."
        )
    switches = {
        "DEBUG": hub.debug,
        "ALLOW_UNVERIFIED_EMAILS": hub.allow_unverified_emails,
        "ALLOW_PLAINTEXT_SECRETS": hub.allow_plaintext_secrets,
    }
    for name in filter(switches.get, switches):
        yield _finding("Settings", "warning", f"{name} is on. Use it for development only.")


def _database() -> Finding:
    try:
        pending = unapplied_migrations()
    except DatabaseError as error:
        return _finding("Database", "error", f"{str(error).splitlines()[0]}. Check DATABASE_URL.")
    if pending:
        return _finding("Database", "warning", "Not migrated yet. `serve` will do it, or run `migrate`.")
    through = " through a pooler" if connection.settings_dict.get("POOLED") else ""
    return _finding("Database", "ok", f"{connection.display_name}{through}, fully migrated.")


def _cache() -> Finding:
    try:
        cache.get("doctor")
    except Exception as error:  # Each cache client has errors of its own.
        return _finding("Cache", "error", f"{error} Check CACHE_URL.")
    return _finding("Cache", "ok", "Shared by all workers.")


def _secrets() -> Finding:
    report = check_secrets(sample=True)
    if report.problem:
        return _finding("Secrets", "error", report.problem)
    if report.outdated:
        return _finding("Secrets", "warning", "Some are not under the present key. Run `rotate-keys`.")
    return _finding("Secrets", "ok", "Those sampled open with the present key.")


def _mail(reach_server: bool) -> Finding:
    if settings.HUB.mail_to_terminal:
        level: Level = "ok" if settings.HUB.local else "warning"
        return _finding("Mail", level, "Printed in the server's terminal. Set EMAIL_URL to send it.")
    if reach_server:
        try:
            with mail_server():
                pass
        except OSError as error:
            return _finding("Mail", "error", f"The mail server does not answer: {error}. Check EMAIL_URL.")
    return _finding("Mail", "ok", f"Sent as {settings.HUB.from_email}.")


def _outbox() -> Finding:
    waiting = Delivery.objects.filter(Q(webhook=None) | Q(webhook__paused=False), next_attempt_at__isnull=False)
    if waiting.filter(next_attempt_at__lt=timezone.now() - timedelta(minutes=5)).exists():
        return _finding("Outbox", "warning", "Deliveries are overdue. Check that `serve` or `worker` is running.")
    if failing := waiting.filter(failures__gt=0).count():
        message = f"{failing:,} failed and will be retried. `webhook deliveries --state pending` says why."
        return _finding("Outbox", "warning", message)
    return _finding("Outbox", "ok", "Nothing is overdue.")


def _keys() -> Finding:
    generated = [name for name in ("SECRET_KEY", "CREDENTIAL_ENCRYPTION_KEY") if not settings.ENVIRONMENT.text(name)]
    if not generated:
        return _finding("Keys", "ok", "Set in the environment.")
    if settings.HUB.data_dir.stat().st_mode & 0o077:
        return _finding("Keys", "warning", f"Other users can read them. Run `chmod 700 {settings.HUB.data_dir}`.")
    return _finding("Keys", "ok", "Generated, and kept in the data directory. Back it up.")


def _root() -> Finding:
    root, wanted = Tenant.objects.root(), settings.HUB.default_tenant
    if root is None:
        return _finding("Root", "ok", "None yet. The first signup, or `setup`, makes it.")
    if root.slug != wanted:
        message = (
            f"Its slug is “{root.slug}”, but WORKBENCH_DEFAULT_TENANT is “{wanted}”. The setting has no effect now."
        )
        return _finding("Root", "warning", message)
    return _finding("Root", "ok", f"{root.name} ({root.slug}).")


def _signup() -> Finding:
    admitting = AccessPolicy.objects.filter(self_signup__in=[SelfSignup.OPEN, SelfSignup.ALLOWED_DOMAINS])
    policy = admitting.select_related("tenant").order_by("tenant__created_at").first()
    if policy and (notice := mismatch_notice(policy)):
        return _finding("Signup", "warning", f"{policy.tenant.name}: {notice['message']}")
    return _finding("Signup", "ok", "The form is open." if settings.HUB.signup_open else "Closed. Invites still work.")
