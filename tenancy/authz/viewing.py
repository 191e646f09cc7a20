"""The gate's rule for "View as": whose eyes an operator has in a bench just now."""

from django.utils import timezone

from tenancy.authz.access import Access
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.gate import ask_about
from tenancy.models import Viewing


def viewed_access(own: Access) -> tuple[Viewing, Access] | None:
    """`own` is this request's answer from the gate, so a viewing ends with the operator's session and powers."""
    if not own.actor.operator:
        return None
    live = Viewing.objects.filter(operator=own.actor.id, member__tenant=own.tenant_id, expires_at__gt=timezone.now())
    viewing = live.select_related("member__user").first()
    if viewing is None:
        return None
    bench_id = own.tenant_id
    credential = Credential(CredentialKind.VIEW_AS, viewing.member.user_id or "", reach=bench_id, only_bench=bench_id)
    [theirs] = ask_about([(credential, bench_id)])
    return (viewing, theirs) if theirs else None
