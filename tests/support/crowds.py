"""Makes many rows quickly."""

from django.db import transaction

from accesspolicy.joining.inviting import draft_invite
from tenancy.db.bulk import insert_all
from tenancy.models import Membership, Tenant, User


@transaction.atomic
def invites_from(access, count):
    links = [draft_invite(access) for _ in range(count)]
    insert_all([link.invite for link in links])
    return links


def benches_under(parent, count, **people_by_role):
    benches = Tenant.objects.bulk_create(
        Tenant(parent=parent, name=f"Team {number}", slug=f"{parent.slug}-{number}") for number in range(count)
    )
    Membership.objects.bulk_create(
        Membership(tenant=bench, user=person.user, role=role)
        for bench in benches
        for role, person in people_by_role.items()
    )
    return benches


def people_in(bench, count):
    users = User.objects.bulk_create(User(email=f"{bench.slug}{number}@example.org") for number in range(count))
    return Membership.objects.bulk_create(Membership(tenant=bench, user=user, role="member") for user in users)
