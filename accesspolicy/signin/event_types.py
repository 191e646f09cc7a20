from tenancy.audit.catalogue import EventType, Facts

_FACTORS = {"totp": "an authenticator app", "webauthn": "a passkey", "recovery_codes": "recovery codes"}


def _factor_added(before: Facts, after: Facts) -> str:
    return f"{{actor}} added {_FACTORS.get(after.get('type', ''), 'a second factor')}."


def _factor_removed(before: Facts, after: Facts) -> str:
    return f"{{actor}} removed {_FACTORS.get(before.get('type', ''), 'a second factor')}."


def _requiring(after: Facts) -> str:
    return "{actor} began requiring" if after.get("required") else "{actor} stopped requiring"


def _operators_requirement(before: Facts, after: Facts) -> str:
    return _requiring(after) + " two-step verification of operators."


def _bench_requirement(before: Facts, after: Facts) -> str:
    return _requiring(after) + " two-step verification in {target}."


EVENT_TYPES = [
    EventType("hub.operator_mfa_changed", _operators_requirement, implied=("required",)),
    EventType("tenant.mfa_changed", _bench_requirement, implied=("required",)),
    EventType("user.email_verified", "{actor} verified their address.", implied=("emailVerified",)),
    EventType("user.mfa_added", _factor_added, implied=("type",)),
    EventType("user.mfa_removed", _factor_removed, implied=("type",)),
    EventType("user.password_changed", "{actor} changed their password."),
    EventType("user.recovery_codes_replaced", "{actor} replaced their recovery codes."),
    EventType("user.signed_up", "{actor} signed up."),
]
