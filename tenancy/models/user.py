from typing import ClassVar

from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from tenancy.ids import IdField
from tenancy.models.base import Record
from tenancy.text.addresses import MAX_ADDRESS_LENGTH
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.icons import Icon, icon_for
from tenancy.text.search import FoldedField

MAX_EXTERNAL_ID_LENGTH = 255
MAX_PASSWORD_HASH_LENGTH = 255


def address_is_verified() -> Coalesce:
    # Not `Exists`: beside an OR, PostgreSQL would answer that by hashing every address on the hub.
    own = EmailAddress.objects.filter(user=OuterRef("pk"), email=OuterRef("email"))
    return Coalesce(Subquery(own.values("verified")), False)


class UserManager(BaseUserManager["User"]):
    def verified(self) -> models.QuerySet["User"]:
        return self.all() if settings.HUB.allow_unverified_emails else self.filter(address_is_verified())

    def known(self) -> models.QuerySet["User"]:
        """Everyone but unverified self-signups, which prove nothing."""
        if settings.HUB.allow_unverified_emails:
            return self.all()
        return self.filter(Q(vouched_for=True) | Q(provisioned=True) | Q(address_is_verified()))


class User(Record, AbstractBaseUser):
    id = IdField("usr")
    email = models.EmailField(max_length=MAX_ADDRESS_LENGTH, unique=True)
    # Longer than Django's, for hashes from other systems.
    password = models.CharField("password", max_length=MAX_PASSWORD_HASH_LENGTH)
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    folded_name = FoldedField("name")
    # What the operator's own product calls this person.
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID_LENGTH, unique=True, null=True, blank=True)
    # An operator or partner made the account.
    vouched_for = models.BooleanField(default=False)
    # Has had a membership, or a partner manages them: signing in never adds them to the root.
    provisioned = models.BooleanField(default=False)
    # Signed up through the setup link, so may found a public hub after verifying in any browser.
    holds_setup_link = models.BooleanField(default=False)
    # The gate knows no such person, and nothing signs them in.
    disabled = models.BooleanField(default=False, db_default=False)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    # Powers come from memberships alone. Templates of Django and Unfold still ask.
    is_staff = False

    class Meta:
        verbose_name = "account"
        indexes = [models.Index(fields=["created_at", "id"], name="user_order")]

    def __str__(self) -> str:
        return self.email

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        """Django and allauth ask this."""
        return not self.disabled

    @property
    def icon(self) -> Icon:
        return icon_for(self.id, self.name or self.email)

    @property
    def email_verified(self) -> bool:
        # A list annotates `verified`, to spare a query a row.
        if hasattr(self, "verified"):
            return bool(self.verified or settings.HUB.allow_unverified_emails)
        return User.objects.verified().filter(pk=self.pk).exists()
