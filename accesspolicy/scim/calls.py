"""The recent requests of a bench's provider. Errors are kept apart, so that a flood of successes hides none."""

from collections import Counter
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.scim.models import ScimCall
from accesspolicy.scim.tokens import require_directory
from tenancy.authz.access import Access
from tenancy.db.bulk import insert_all

KEPT = 100
KEPT_FOR = timedelta(days=7)
TRIM_EVERY = 50

# By bench, in this process.
_noted = Counter[str]()


def calls_of(access: Access, *, only_errors: bool = False) -> QuerySet[ScimCall]:
    require_directory(access)
    calls = ScimCall.objects.filter(tenant_id=access.tenant_id)
    return calls.filter(status__gte=400) if only_errors else calls


def note_call(tenant_id: str, method: str, path: str, status: int, error: str = "") -> None:
    insert_all([ScimCall(tenant_id=tenant_id, method=method[:7], path=path[:100], status=status, error=error[:300])])
    if _noted[tenant_id] % TRIM_EVERY == 0:
        calls = ScimCall.objects.filter(tenant_id=tenant_id).order_by("-id")
        for alike in calls.filter(status__gte=400), calls.filter(status__lt=400):
            # Another request may be trimming too, and must not be waited for.
            older = alike.filter(id__lte=alike.values("id")[KEPT : KEPT + 1]).select_for_update(skip_locked=True)
            ScimCall.objects.filter(id__in=older.values("id")).delete()
    _noted[tenant_id] += 1


def prune() -> None:
    ScimCall.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
