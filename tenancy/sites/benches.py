"""Benches as pages list them, and the form in which a person picks one."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from tenancy import directory
from tenancy.authz.actors import Actor
from tenancy.models import Role, Tenant
from tenancy.models.tenant import TenantQuerySet
from tenancy.sites.pages import FormPage
from tenancy.text.search import fold

PICKER_LENGTH = 10
# Each costs a few statements, so a search is the way to the rest.
MAX_CONSIDERED = 50

_WITH_ANCESTORS = """WITH RECURSIVE up(id) AS (
    SELECT id FROM tenancy_tenant WHERE id IN ({ids})
    UNION
    SELECT (SELECT parent_id FROM tenancy_tenant WHERE id = up.id) FROM up WHERE id IS NOT NULL
) SELECT id FROM up"""


class ListedBench(NamedTuple):
    bench: Tenant
    # Tells it from another of the same name. Empty if it needs no telling apart.
    place: str
    # It has expired, or an ancestor has.
    expired: bool


def listed(actor: Actor, benches: Iterable[Tenant], *, all_places: bool = False) -> list[ListedBench]:
    benches = list(benches)
    names = Counter(bench.folded_name for bench in benches)
    placed = {bench for bench in benches if all_places or names[bench.folded_name] > 1}
    parents, expired = _parent_names(actor, placed), _expired_ids(benches)

    def place(bench: Tenant) -> str:
        return f"under {parents[bench.id]} · {bench.slug}" if bench.id in parents else bench.slug

    return [ListedBench(bench, place(bench) if bench in placed else "", bench.id in expired) for bench in benches]


def _parent_names(actor: Actor, benches: set[Tenant]) -> dict[str, str]:
    """By the child's id. A plain member is not told of a parent to which they do not belong."""
    children = Tenant.objects.filter(id__in=[bench.id for bench in benches], parent__isnull=False)
    if not actor.operator:
        own = directory.own_memberships(actor)
        managed = own.exclude(role=Role.MEMBER).values("tenant_id")
        children = children.filter(Q(id__in=managed) | Q(parent__in=own.values("tenant_id")))
    return dict(children.values_list("id", "parent__name"))


def _expired_ids(benches: list[Tenant]) -> set[str]:
    if not benches:
        return set()
    chains = RawSQL(_WITH_ANCESTORS.format(ids=", ".join(["%s"] * len(benches))), [bench.id for bench in benches])
    rows = Tenant.objects.filter(id__in=chains).values_list("id", "parent_id", "expires_at")
    now, known = timezone.now(), {id_: (parent_id, expires_at) for id_, parent_id, expires_at in rows}

    def expired(id_: str | None) -> bool:
        parent_id, expires_at = known.get(id_ or "", (None, None))
        return (expires_at is not None and expires_at <= now) or (parent_id is not None and expired(parent_id))

    return {bench.id for bench in benches if expired(bench.id)}


class BenchPicker(FormPage):
    """Draws one of the form's text fields as a searchable list of benches. It cleans to the chosen one's id.

    The list only spares the person a refusal. The action still decides.
    """

    template_name = "site/bench_picker.html"
    picked_field: str
    nothing_to_pick = "There is no bench to choose."

    def candidates(self) -> TenantQuerySet:
        """Narrow this where SQL can."""
        return directory.visible_benches(self.actor).exclude(id=self.access.tenant_id)

    def offers(self, bench: Tenant) -> bool:
        return True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        field, search = context["form"][self.picked_field], self.request.GET.get("q", "").strip()
        candidates = self.candidates()
        considered = list(directory.matching(candidates, search).order_by("created_at", "id")[:MAX_CONSIDERED])
        # What was chosen stays on a form that comes back, and a whole slug finds its bench among many namesakes.
        named = list(candidates.named(reference)) if (reference := field.value() or search) else []
        offered = list(islice(filter(self.offers, dict.fromkeys(named + considered)), PICKER_LENGTH + 1))
        shown = sorted(offered[:PICKER_LENGTH], key=lambda bench: fold(bench.name))
        return context | {
            "picked": field,
            "benches": listed(self.actor, shown, all_places=True),
            "more": len(offered) > PICKER_LENGTH or len(considered) == MAX_CONSIDERED,
            "search": search,
        }
