import secrets

from django.db import models
from django.db.models import Q

from tenancy.encryption import SealedField
from tenancy.ids import IdField, KeyField
from tenancy.models import Membership, Privilege, Record, Tenant, User
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.links import with_parameters


class App(Record):
    """One of the operator's own products. Its id is its client id."""

    id = IdField("app")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    # Empty for a public app.
    secret_digest = KeyField(max_length=64, blank=True)
    # Each holds URIs between spaces.
    redirect_uris = models.TextField()
    post_logout_redirect_uris = models.TextField(blank=True)
    home_url = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def public(self) -> bool:
        return not self.secret_digest

    def home_in(self, tenant: Tenant) -> str:
        return with_parameters(self.home_url, tenant=tenant.slug)


class AppSignIn(Record, Privilege):
    """One authorization: its code, and the family of refresh tokens and access tokens that come of it.

    The gate reads this table, so deleting a row stops all of them at once.
    """

    id = IdField("sgn")
    app = models.ForeignKey(App, models.CASCADE, related_name="sign_ins")
    principal = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    # The session that it came from: a digest of its key, its `SignIn`, and its reach.
    session_digest = KeyField(max_length=64)
    methods = models.TextField(blank=True)
    auth_time = models.BigIntegerField()
    connection = models.TextField(blank=True)
    reach = KeyField(max_length=32, blank=True)
    sso_realm = KeyField(max_length=32, blank=True, default="")
    sso_at = models.BigIntegerField(null=True)
    # What the code is bound to.
    redirect_uri = models.TextField()
    code_challenge = KeyField(max_length=43)
    nonce = models.TextField(blank=True)
    # The code is generation 0, and each refresh token is the next. They derive from the salt and SECRET_KEY.
    salt = KeyField(max_length=64, default=secrets.token_hex)
    generation = models.PositiveIntegerField(default=0)
    refreshed_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.app.name


class LastChoice(models.Model):
    """The bench in which a person last signed in to an app."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    app = models.ForeignKey(App, models.CASCADE, related_name="+")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "app"], name="one_last_choice_each")]


class SigningKey(Record):
    class State(models.TextChoices):
        # Published ahead of its use, so that apps have it by the time that it signs.
        NEXT = "next"
        CURRENT = "current"
        RETIRED = "retired"

    id = IdField("key")
    state = models.CharField(max_length=7, choices=State)
    # Both as PEM.
    private_key = SealedField()
    public_key = models.TextField()
    # When a retired key stops being published and accepted.
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["state"], condition=~Q(state="retired"), name="one_current_and_one_next")
        ]

    def __str__(self) -> str:
        return self.id
