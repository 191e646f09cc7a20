"""The creation guard: every way of making a tenant comes through here."""

from typing import Literal

from django.conf import settings
from django.db import transaction

from accesspolicy.joining.admission import admit, require_not_removed
from accesspolicy.joining.policy import policy_of, verdict_on
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.models import TenancyCreation
from accesspolicy.usage.actions.plans import apply_default_plan
from accesspolicy.usage.holdings import LEAST_BYTES
from accesspolicy.usage.quotas import require_capacity_for_bench
from tenancy import audit
from tenancy.actions.tenants import insert_tenant_unguarded, no_root
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, acting_as
from tenancy.authz.gate import access_to, enter_locked, identify
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.db import tree
from tenancy.db.locks import lock_hub, lock_person, lock_tenants
from tenancy.errors import Conflict, Forbidden, Invalid, Refusal
from tenancy.models import Kind, Role, Tenant, User

LANDING_ZONE_LIMIT = 10


def may_found_hub(user: User) -> bool:
    """On a public hub a stranger must not be able to get there first."""
    return user.email_verified and (settings.HUB.local or user.holds_setup_link)


@transaction.atomic
def found_hub(by: Actor, owner: User, *, name: str | None = None, slug: str | None = None) -> Tenant | None:
    """Genesis. None if there is a root already."""
    if Tenant.objects.root() is None:
        lock_hub()
    if Tenant.objects.root() is not None:
        return None
    if not owner.email_verified:
        Verdict.EMAIL_UNVERIFIED.require()
    if by.kind != "system" and not may_found_hub(owner):
        raise Forbidden("signup_not_allowed", "Open the setup link that the server printed when it started.")
    slug = settings.HUB.default_tenant if slug is None else slug
    name = slug.replace("-", " ").title() if name is None else name
    root = insert_tenant_unguarded(name=name, slug=slug, parent_id=None)
    audit.record(by, "tenant.created", root, after={"name": root.name, "slug": root.slug}, tenant_id=root.id)
    admit(by, owner, root.id, Role.OWNER, via="genesis")
    return root


def _require_landing_zone(actor: Actor, root: Tenant) -> None:
    actor.require_unconfined()
    refusal = Forbidden("signup_not_allowed", "You cannot make a bench on this hub. Ask its operator.")
    user, policy, access = actor.person(), policy_of(root.id), access_to(actor, root.id)
    try:
        require_not_removed(user, root.id)
    except Forbidden:
        raise refusal from None
    accepted = policy.lets_create(access.role if access else None) or verdict_on(user, root).admits
    if policy.tenancy_creation == TenancyCreation.NONE or not accepted:
        raise refusal
    if Tenant.objects.filter(landed_by=user).count() >= LANDING_ZONE_LIMIT:
        raise Conflict(
            "too_many_benches",
            f"One person can make {LANDING_ZONE_LIMIT} benches here. Delete one, or ask the operator.",
        )


def require_may_create_under(access: Access) -> None:
    if not access.actor.operator and not policy_of(access.tenant_id).lets_create(access.role):
        raise Forbidden("tenancy_creation_forbidden", f"Your role may not create tenants under {access.tenant_name}.")
    access.require_unexpired()


def require_may_create_workbench(access: Access) -> None:
    if policy_of(access.tenant_id).members_create_workbenches:
        access.require_unexpired()
    else:
        require_may_create_under(access)


def guarded_parent(actor: Actor, reference: str | None, *, moving: bool = False) -> Tenant:
    """The bench under which the actor may put a tenant. No reference means the root."""
    root = Tenant.objects.root()
    if root is None:
        raise no_root()
    if not actor.operator and reference in (None, root.id, root.slug):
        _require_landing_zone(actor, root)
        return root
    access = access_to(actor, root.id if reference is None else reference)
    if access is None and actor.operator:
        raise Invalid("unknown_parent", "No bench has that id or slug.", field="parentId")
    if access is None:
        raise Forbidden("not_a_member", "You are not a member of that parent bench.", field="parentId")
    # An operator's moves work in an expired subtree too.
    if not (moving and actor.operator):
        require_may_create_under(access)
    return access.tenant


def may_create_bench(actor: Actor, parent: str | None = None) -> bool:
    try:
        guarded_parent(actor, parent)
    except Refusal:
        return False
    return True


def require_depth(depth: int) -> None:
    if depth > tree.MAX_DEPTH:
        raise Conflict("too_deep", f"Benches nest at most {tree.MAX_DEPTH} levels below the root.", field="parentId")


def lander(actor: Actor, parent: Tenant) -> str | None:
    """Whose landing-zone allowance a bench under this parent counts against."""
    return actor.user_id if parent.parent_id is None and not actor.operator else None


@transaction.atomic
def create_bench(actor: Actor, *, name: str, slug: str | None = None, parent: str | None = None) -> Tenant:
    """A person becomes the owner. A partner's bench has no members until it adds some."""
    if not actor.operator and parent is None:
        owner = actor.person()
        if root := found_hub(acting_as(owner), owner, name=name, slug=slug):
            return root
    lock_person(actor.user_id)
    actor = identify(actor.credential)
    under = guarded_parent(actor, parent)
    # The root is never deleted, and everyone's benches would queue for it.
    if under.parent_id is not None:
        lock_tenants(under.id)
        actor = identify(actor.credential)
        under = guarded_parent(actor, under.id)
    owner_or_nobody = None if actor.kind in ("partner", "system") else actor.person()
    shares_caps = under.parent_id is not None and not actor.operator
    require_feature(under, Section.CHILDREN)
    require_capacity_for_bench(under.id)
    if shares_caps:
        require_under_cap(under.id, Cap.CHILD_TENANTS)
    # Only now that the chain is locked, and no ancestor can move.
    require_depth(len(tree.chain(under.id)))
    bench = insert_tenant_unguarded(
        name=name, slug=slug, parent_id=under.id, landed_by_id=lander(actor, under), shares_caps=shares_caps
    )
    for log in (under.id, bench.id):
        audit.record(actor, "tenant.created", bench, after={"name": bench.name, "slug": bench.slug}, tenant_id=log)
    if owner_or_nobody:
        admit(actor, owner_or_nobody, bench.id, Role.OWNER, via="created")
    if bench.landed_by_id:
        apply_default_plan(bench.id)
        bench.refresh_from_db(fields=["expires_at"])
    return bench


@transaction.atomic
def create_room(access: Access, *, name: str, kind: Literal[Kind.WORKBENCH, Kind.DM]) -> Tenant:
    """The tenant behind a workbench or DM, with no members yet. Any active member may open a DM."""
    access = enter_locked(access)
    if access.principal_id is None:
        raise Forbidden("not_a_member", "Only a member of this bench can start a conversation in it.")
    access.require_unexpired()
    require_feature(access, Section.WORKBENCHES)
    if kind == Kind.WORKBENCH:
        require_may_create_workbench(access)
        require_under_cap(access.tenant_id, Cap.ROOMS)
    require_under_cap(access.tenant_id, Cap.STORAGE_MB, LEAST_BYTES)
    return insert_tenant_unguarded(name=name, slug=None, parent_id=access.tenant_id, kind=kind)
