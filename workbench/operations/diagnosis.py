"""What `doctor` and the operator's dashboard report."""

from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache
from django.db import DatabaseError, connection

from accesspolicy.joining.policy import mismatch_notice
from accesspolicy.models import AccessPolicy, SelfSignup
from tenancy.actions.key_rotation import check_secrets
from tenancy.commandline.migrating import unapplied_migrations
from tenancy.models import Tenant
from workbench.operations import outbox_health
from workbench.operations.findings import Finding, finding


def diagnose(*, reach_mail_server: bool = False) -> list[Finding]:
    database = _database()
    mail = outbox_health.mail(reach_server=reach_mail_server, migrated=database["level"] == "ok")
    findings = [*_address(), database, mail, _keys()]
    if database["level"] == "ok":
        findings += [_cache(), _secrets(), _root(), _signup(), *outbox_health.webhooks(), outbox_health.outbox()]
    return findings


def _address() -> Iterator[Finding]:
    hub = settings.HUB
    yield finding("Address", "ok", f"{hub.base_url}, a {'local' if hub.local else 'public'} hub.")
    if not hub.local and not hub.https:
        yield finding("Address", "warning", "Passwords and tokens travel unencrypted. Serve the hub over https.")
    if hub.https and not hub.trusted_proxies:
        yield finding(
            "Proxy", "warning", "All visitors share the proxy's rate limits. Set WORKBENCH_TRUSTED_PROXIES to 1."
        )
    switches = {
        "DEBUG": hub.debug,
        "ALLOW_UNVERIFIED_EMAILS": hub.allow_unverified_emails,
        "ALLOW_PLAINTEXT_SECRETS": hub.allow_plaintext_secrets,
    }
    for name in filter(switches.get, switches):
        yield finding("Settings", "warning", f"{name} is on. Use it for development only.")


def _database() -> Finding:
    try:
        pending = unapplied_migrations()
    except DatabaseError as error:
        return finding("Database", "error", f"{str(error).splitlines()[0]}. Check DATABASE_URL.")
    if pending:
        return finding("Database", "warning", "Not migrated yet. `serve` will do it, or run `migrate`.")
    through = " through a pooler" if connection.settings_dict.get("POOLED") else ""
    return finding("Database", "ok", f"{connection.display_name}{through}, fully migrated.")


def _cache() -> Finding:
    try:
        cache.get("doctor")
    except Exception as error:  # Each cache client has errors of its own.
        return finding("Cache", "error", f"{error} Check CACHE_URL.")
    return finding("Cache", "ok", "Shared by all workers.")


def _secrets() -> Finding:
    report = check_secrets(sample=True)
    if report.problem:
        return finding("Secrets", "error", report.problem)
    if report.outdated:
        return finding("Secrets", "warning", "Some are not under the present key. Run `rotate-keys`.")
    return finding("Secrets", "ok", "Those sampled open with the present key.")


def _keys() -> Finding:
    generated = [name for name in ("SECRET_KEY", "CREDENTIAL_ENCRYPTION_KEY") if not settings.ENVIRONMENT.text(name)]
    if not generated:
        return finding("Keys", "ok", "Set in the environment.")
    if settings.HUB.data_dir.stat().st_mode & 0o077:
        return finding("Keys", "warning", f"Other users can read them. Run `chmod 700 {settings.HUB.data_dir}`.")
    return finding("Keys", "ok", "Generated, and kept in the data directory. Back it up.")


def _root() -> Finding:
    root, wanted = Tenant.objects.root(), settings.HUB.default_tenant
    if root is None:
        return finding("Root", "ok", "None yet. The first signup, or `setup`, makes it.")
    if root.slug != wanted:
        message = (
            f"Its slug is “{root.slug}”, but WORKBENCH_DEFAULT_TENANT is “{wanted}”. The setting has no effect now."
        )
        return finding("Root", "warning", message)
    return finding("Root", "ok", f"{root.name} ({root.slug}).")


def _signup() -> Finding:
    admitting = AccessPolicy.objects.filter(self_signup__in=[SelfSignup.OPEN, SelfSignup.ALLOWED_DOMAINS])
    policy = admitting.select_related("tenant").order_by("tenant__created_at").first()
    if policy and (notice := mismatch_notice(policy)):
        return finding("Signup", "warning", f"{policy.tenant.name}: {notice['message']}")
    return finding("Signup", "ok", "The form is open." if settings.HUB.signup_open else "Closed. Invites still work.")
