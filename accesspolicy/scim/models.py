"""A bench's directory: the users and groups that its provider sent. Only `ScimUser` and `ScimEmail` describe people."""

import re
import unicodedata

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenancy.ids import IdField, KeyField
from tenancy.models import Group, Membership, Privilege, Record, Tenant, Token
from tenancy.text.addresses import MAX_ADDRESS_LENGTH
from tenancy.text.cleaning import MAX_NAME_LENGTH


def caseless(text: str) -> str:
    """The form in which SCIM compares most text."""
    return unicodedata.normalize("NFC", text.lower())


class ScimToken(Record):
    """Kept apart from `Token`, so that the gate does not know it and no other route can accept it."""

    id = IdField("sct")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    digest = KeyField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)
    # It works while this member owns the bench, or the root; or while this partner token works.
    maker = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    issuer = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")

    class Meta:
        verbose_name = "SCIM token"

    def __str__(self) -> str:
        return self.name


class Problem(models.TextChoices):
    """Why the bench does not match what the provider said of a user. Most are the codes of refusals."""

    NO_ADDRESS = "no_address", "The provider sent no email address."
    DOMAIN_NOT_VERIFIED = "domain_not_verified", "The address is not at one of this bench's verified domains."
    DOMAIN_LAPSED = "domain_lapsed", "The DNS record of the address's domain is gone."
    SIGNUP_CLOSED = "signup_closed", "This hub makes accounts only at domains that its operator has marked verified."
    QUOTA_EXCEEDED = "quota_exceeded", "There is no free seat."
    TENANT_EXPIRED = "tenant_expired", "This bench has expired."
    MEMBER_SUSPENDED = "member_suspended", "They were suspended here, which the provider cannot undo."
    MEMBER_REMOVED = "member_removed", "They left or were removed here, which the provider cannot undo."
    DUPLICATE_ADDRESS = "duplicate_address", "Another user in the directory has the same address."
    TOO_MANY_GROUPS = "too_many_groups", "They are in more groups, or groups with more grants, than a member can be."
    LAST_OWNER_BELOW = "last_owner_below", "They stay in a bench under this one, as its only owner."
    ADDRESS_UNCONFIRMED = "address_unconfirmed", "They have been asked by mail to confirm the new address."
    ADDRESS_NOT_VERIFIED = "address_not_verified", "The account keeps its address: both domains must be verified."
    EMAIL_TAKEN = "email_taken", "The account keeps its address: another account has the new one."


# These pass with no word from the provider, so the worker tries again.
PASSING = (
    Problem.DOMAIN_NOT_VERIFIED,
    Problem.DOMAIN_LAPSED,
    Problem.SIGNUP_CLOSED,
    Problem.QUOTA_EXCEEDED,
    Problem.TENANT_EXPIRED,
)


class ScimUser(Record):
    """It goes with the account, once it has a member. Until then `address` alone says whose it is."""

    id = IdField("scu")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="scim_users", db_index=False)
    member = models.OneToOneField(Membership, models.CASCADE, null=True, related_name="+")
    made_account = models.BooleanField(default=False)
    problem = models.CharField(max_length=20, choices=Problem, blank=True)
    modified_at = models.DateTimeField(default=timezone.now)
    active = models.BooleanField(default=True)
    # Personal data: the resource as it was sent, and copies of its parts to search by. The two names are `caseless`.
    resource = models.JSONField()
    user_name = models.TextField()
    display_name = models.TextField(blank=True)
    external_id = models.TextField(blank=True)
    address = KeyField(max_length=MAX_ADDRESS_LENGTH, blank=True)
    domain = KeyField(max_length=MAX_ADDRESS_LENGTH, blank=True)

    class Meta:
        verbose_name = "directory user"
        constraints = [models.UniqueConstraint(fields=["tenant", "user_name"], name="scim_user_name")]
        indexes = [
            models.Index(fields=["tenant", "created_at", "id"], name="scim_user_order"),
            models.Index(fields=["display_name", "tenant"], name="scim_user_display_name"),
            models.Index(fields=["external_id", "tenant"], name="scim_user_external_id"),
            models.Index(fields=["address", "tenant"], name="scim_user_address"),
            models.Index(fields=["tenant", "domain"], condition=Q(problem__in=PASSING), name="scim_user_waiting"),
        ]

    def __str__(self) -> str:
        return self.address or self.user_name

    @property
    def name(self) -> str:
        parts = self.resource.get("name", {})
        whole = " ".join(filter(None, [parts.get("givenName"), parts.get("familyName")]))
        return str(self.resource.get("displayName") or parts.get("formatted") or whole)


class ScimEmail(models.Model):
    """One of a user's `emails`, `caseless`, for filters."""

    user = models.ForeignKey(ScimUser, models.CASCADE, related_name="emails")
    tenant = models.ForeignKey(Tenant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    value = models.TextField()
    type = models.TextField(blank=True)
    primary = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["tenant", "value"], name="scim_email_value")]


class Deactivation(Privilege, models.Model):
    """Says that this bench's provider suspended or removed the member, and so may bring them back."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    member = models.ForeignKey(Membership, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member"], name="scim_one_deactivation")]


class ScimGroup(models.Model):
    group = models.OneToOneField(Group, models.CASCADE, primary_key=True, related_name="+")
    external_id = models.TextField(blank=True)
    modified_at = models.DateTimeField(default=timezone.now)


class ScimGroupMember(models.Model):
    """Includes users who are not members yet. Those who are have a `GroupMember` too."""

    group = models.ForeignKey(ScimGroup, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(ScimUser, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "user"], name="scim_once_in_a_group")]


class ScimCall(Record):
    """A recent request. Its query and body are not kept."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    method = models.CharField(max_length=7)
    path = models.TextField()
    status = models.PositiveIntegerField()
    error = models.TextField(blank=True)

    class Meta:
        verbose_name = "SCIM request"
        indexes = [models.Index(fields=["tenant", "id"], name="scim_call_order")]

    @property
    def summary(self) -> str:
        """Without the id, which tells a reader nothing."""
        return f"{self.method} {re.sub(r'/[a-z]{3}_[0-9a-f]+$', '/…', self.path)}"
