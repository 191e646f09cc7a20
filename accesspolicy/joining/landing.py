"""Where someone goes once they have accepted an invite: to one of the operator's apps, or else to what they joined."""

from collections.abc import Callable

from accesspolicy.models import Invite, InviteUse
from tenancy.authz.access import Access
from tenancy.errors import Invalid
from tenancy.models import Kind, Membership, Tenant
from tenancy.text.links import with_parameters

# The name and home of each app that has one, by its id. `accesspolicy.oidc` registers the source.
HOME_SOURCES: list[Callable[[], dict[str, tuple[str, str]]]] = []


def app_homes() -> dict[str, tuple[str, str]]:
    return {app_id: home for source in HOME_SOURCES for app_id, home in source().items()}


def clean_app_id(access: Access, app_id: str | None) -> str | None:
    if not app_id:
        return None
    if not Tenant.objects.benches().filter(id=access.tenant_id).exists():
        raise Invalid("unknown_app", "An invite to a workbench ends in that workbench, not in an app.", field="appId")
    if app_id not in app_homes():
        raise Invalid("unknown_app", "No app with a homeUrl has this id.", field="appId")
    return app_id


def end_of(invite: Invite) -> str:
    """Looked up now, so that an invite follows its app to a new home, and outlives it."""
    homes = app_homes() if invite.tenant.kind == Kind.BENCH else {}
    app_id = invite.app_id or (next(iter(homes)) if len(homes) == 1 else None)
    if app_id in homes:
        return with_parameters(homes[app_id][1], tenant=invite.tenant.slug)
    return invite.tenant.get_absolute_url()


def first_page_of(member: Membership, invite: Invite | None) -> str:
    """For someone who joined as they signed in, by the `invite` in hand, one that their signup held, or none."""
    if invite is None or invite.tenant_id != member.tenant_id:
        used = InviteUse.objects.filter(user_id=member.user_id, invite__tenant_id=member.tenant_id).last()
        invite = used.invite if used else None
    return end_of(invite) if invite else member.tenant.get_absolute_url()
