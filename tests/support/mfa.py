import base64
import time

from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tenancy.encryption import seal

SECRET = base64.b32encode(b"twenty bytes of key!").decode()


def code(secret=SECRET, *, step=0):
    """What an authenticator app shows, `step` periods from now."""
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + 30 * step).decode()


def give_factor(person):
    return Authenticator.objects.create(user=person.user, type="totp", data={"secret": seal(SECRET)})
