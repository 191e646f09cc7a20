from tenancy.audit.catalogue import EventType, Facts

_FACTORS = {"totp": "an authenticator app", "webauthn": "a passkey", "recovery_codes": "recovery codes"}
_METHODS = {
    **_FACTORS,
    "recovery_codes": "a recovery code",
    "password": "a password",
    "code": "a mailed code",
    "provider": "the provider {provider}",
}


def _signed_in(before: Facts, after: Facts) -> str:
    ways = " and ".join(_METHODS[method] for method in after.get("methods", ()) if method in _METHODS)
    return f"{{actor}} signed in with {ways}." if ways else "{actor} signed in."


def _sign_in_failed(before: Facts, after: Facts) -> str:
    wrong = "password" if after.get("method") == "password" else "two-step code"
    return f"Someone failed to sign in as {{target}}, with a wrong {wrong}."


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
    EventType("user.identity_connected", "{actor} connected their identity at the provider {provider}."),
    EventType("user.identity_disconnected", "{actor} disconnected their identity at the provider {provider}."),
    EventType("user.mfa_added", _factor_added, implied=("type",)),
    EventType("user.mfa_removed", _factor_removed, implied=("type",)),
    EventType("user.password_changed", "{actor} changed their password."),
    EventType("user.recovery_codes_replaced", "{actor} replaced their recovery codes."),
    EventType("user.sign_in_failed", _sign_in_failed, implied=("method",)),
    EventType("user.signed_in", _signed_in, implied=("methods",)),
    EventType("user.signed_up", "{actor} signed up."),
]
