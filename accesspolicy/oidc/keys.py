"""The keys that sign tokens. They live in the database, so every node and every backup has them."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accesspolicy.oidc.models import SigningKey
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.db.locks import lock_hub
from tenancy.encryption import seal

# Far longer than a token lives, because apps keep an ID token to name the sign-in when they end it.
OVERLAP = timedelta(days=7)

State = SigningKey.State


def published_keys() -> QuerySet[SigningKey]:
    return SigningKey.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def signing_keys(actor: Actor) -> QuerySet[SigningKey]:
    actor.require_operator()
    return published_keys()


def _generate(state: State) -> None:
    # Most commands never make a key.
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    SigningKey.objects.create(
        state=state,
        private_key=seal(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()),
        public_key=key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
    )


def make_missing_keys() -> None:
    """Call inside a transaction."""
    lock_hub()
    for state in (State.CURRENT, State.NEXT):
        if not SigningKey.objects.filter(state=state).exists():
            _generate(state)


@transaction.atomic
def rotate_signing_keys(actor: Actor, *, immediately: bool = False) -> SigningKey:
    """Returns the key that signs from now on. `immediately` is for a leak: it replaces every key, with no overlap."""
    actor.require_operator()
    lock_hub()
    if immediately:
        SigningKey.objects.all().delete()
    SigningKey.objects.filter(state=State.CURRENT).update(state=State.RETIRED, expires_at=timezone.now() + OVERLAP)
    SigningKey.objects.filter(state=State.NEXT).update(state=State.CURRENT)
    make_missing_keys()
    current = SigningKey.objects.get(state=State.CURRENT)
    audit.record(actor, "signing_key.rotated", current, after={"immediately": immediately})
    return current


def prune() -> None:
    SigningKey.objects.filter(expires_at__lte=timezone.now()).delete()
