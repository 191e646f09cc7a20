"""One fixed, fictional cast for all tests.

Workbench (root)   olga owns it, so she is the operator
├── Acme           ada owner, ben admin, cy member, sue suspended, rex removed, and the agent `bot`
└── Globex         gus owner

nia has an account and belongs nowhere. `partner` holds a partner token.
"""

import pickle
import re
import secrets
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from itertools import product

from django.apps import apps
from django.db import transaction
from django.test import Client
from django.utils import timezone

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import add_member, create_agent, remove_member, update_member
from accesspolicy.signin.signup import set_up
from tenancy.actions.accounts import create_account
from tenancy.actions.tokens import create_partner_token, create_user_token
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.gate import enter, identify
from tenancy.models import Membership
from tests.support.api import Api

PASSWORD = "a long enough passphrase"


class Person:
    def __init__(self, user):
        self.user, self.id, self.email = user, user.id, user.email

    @classmethod
    def create(cls, name, domain="example.com"):
        user = create_account(COMMAND_LINE, email=f"{name}@{domain}", name=name.title(), email_verified=True)
        user.set_password(PASSWORD)
        user.save()
        return cls(user)

    @property
    def actor(self):
        return identify(Credential(CredentialKind.SESSION, self.id))

    def access(self, tenant):
        return enter(self.actor, tenant.id)

    def membership(self, tenant):
        return Membership.objects.get(user_id=self.id, tenant=tenant)

    def join(self, tenant, role="member"):
        return add_member(enter(COMMAND_LINE, tenant.id), user_id=self.id, role=role)

    @cached_property
    def token(self):
        return create_user_token(COMMAND_LINE, self.user, name="tests").secret

    @cached_property
    def api(self):
        """Calls the API with a user token."""
        return Api(self.token)

    @cached_property
    def browser(self):
        """A signed-in client for pages."""
        client = Client()
        client.force_login(self.user)
        return client

    @cached_property
    def session(self):
        """Calls the API with the session cookie."""
        return Api(client=self.browser)


class Cast:
    def __init__(self):
        for name in ("olga", "ada", "ben", "cy", "sue", "rex", "gus", "nia"):
            setattr(self, name, Person.create(name))
        self.root, self.acme = self.make_root_and_acme()
        self.globex = create_bench(COMMAND_LINE, name="Globex")
        self.ada.join(self.acme, "owner")
        self.ben.join(self.acme, "admin")
        self.cy.join(self.acme)
        self.gus.join(self.globex, "owner")
        acme = enter(COMMAND_LINE, "acme")
        update_member(acme, self.sue.join(self.acme).id, status="suspended")
        remove_member(acme, self.rex.join(self.acme).id)
        self.agent = create_agent(acme, name="Bot", role="member")
        self.partner_token = create_partner_token(COMMAND_LINE, name="Backend")

    @cached_property
    def bot(self):
        return Api(self.agent.token.secret)

    @cached_property
    def partner(self):
        return Api(self.partner_token.secret)

    def make_root_and_acme(self):
        return set_up(email=self.olga.email)[1], create_bench(COMMAND_LINE, name="Acme")


class CastCopy:
    """The cast as it was made once, to be written again for each test in a tenth of the time."""

    def __init__(self):
        with transaction.atomic():
            before = {model: set(model._base_manager.values_list("pk", flat=True)) for model in apps.get_models()}
            cast = Cast()
            rows = {model: list(model._base_manager.exclude(pk__in=list(old))) for model, old in before.items()}
            self.pickled = pickle.dumps((cast, {model: each for model, each in rows.items() if each}))
            self.made_at = timezone.now()
            transaction.set_rollback(True)

    def restore(self):
        # With new ids, since the process remembers some things by id.
        ids = defaultdict(lambda: secrets.token_hex(12).encode())
        pickled = re.sub(rb"(?<=[a-z]{3}_)[0-9a-f]{24}(?![0-9a-f])", lambda old: ids[old[0]], self.pickled)
        (cast, rows), age = pickle.loads(pickled), timezone.now() - self.made_at
        for model, instances in rows.items():
            fields = [field for field in model._meta.local_concrete_fields if not field.generated]
            for instance, field in product(instances, fields):
                if isinstance(moment := getattr(instance, field.attname), datetime):
                    setattr(instance, field.attname, moment + age)
            model._base_manager._insert(instances, fields, raw=True)
        return cast
