"""Erases a person from invites, directories and deliveries."""

import orjson
from django.db.models import Q, QuerySet
from django.utils import timezone

from accesspolicy.models import Invite
from accesspolicy.privacy.steps import addresses_in
from accesspolicy.privacy.traces import ERASED, Traces
from accesspolicy.scim.models import ScimUser
from tenancy.encryption import seal, unseal
from tenancy.outbox.models import Delivery
from tenancy.text.json import dumps


def clean_invites(traces: Traces, invites: QuerySet[Invite]) -> None:
    invites.filter(maker_id=traces.user_id).update(maker_label=ERASED)
    for invite in invites.filter(email__in=traces.addresses):
        if traces.has_address(invite.email, invite.created_at):
            # Not blank, which would open it to anyone who has the link.
            invite.email, invite.name = ERASED, ""
            if invite.uses < invite.max_uses:
                invite.revoked_at = invite.revoked_at or timezone.now()
            invite.save(update_fields=["email", "name", "revoked_at"])


def clean_directory(traces: Traces, users: QuerySet[ScimUser]) -> None:
    """A record with a member went with the account. These waited for one, or name the person as someone's manager."""
    addresses = traces.addresses_at()
    users.filter(Q(address__in=addresses) | Q(user_name__in=addresses), member=None).delete()
    addresses_in("resource", "display_name", "external_id")(traces, users)


def clean_deliveries(traces: Traces, deliveries: QuerySet[Delivery]) -> None:
    """Mail to them goes, sent or not. Mail that still waits for someone else may name them as its sender."""
    for mail in deliveries.filter(traces.might_be_in("envelope")).only("envelope", "created_at"):
        if traces.has_address(" ".join(orjson.loads(mail.envelope)["to"]), mail.created_at):
            mail.delete()
    for mail in deliveries.exclude(mail="").only("mail", "created_at"):
        parts = orjson.loads(unseal(mail.mail))
        if (cleaned := traces.without_addresses(parts, mail.created_at)) != parts:
            Delivery.objects.filter(id=mail.id).exclude(mail="").update(mail=seal(dumps(cleaned).decode()))
    addresses_in("envelope", "history")(traces, deliveries)
