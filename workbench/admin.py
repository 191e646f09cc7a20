"""The first page of each site."""

from typing import Any, NamedTuple

from django.conf import settings

from accesspolicy.actions.creation import may_create_bench
from accesspolicy.joining.admission import membership_of
from accesspolicy.joining.invites import invites_of
from accesspolicy.joining.policy import policy_of, verdict_on
from accesspolicy.open_invites import unspent
from accesspolicy.signin.signup import why_not_admitted
from sharing.chat.listing import describe_one, liveliest
from sharing.gate import Conversation, conversations, guest_room_ids, guest_rooms
from tenancy import audit, directory
from tenancy.actions.accounts import accounts
from tenancy.actions.tokens import partner_tokens
from tenancy.audit.wording import describe_all
from tenancy.branding.sections import Section, is_shown, missing_feature
from tenancy.models import Membership, Status, Tenant
from tenancy.sites import Menu, account_site, bench_site, operator_site
from tenancy.sites.benches import listed
from tenancy.sites.pages import Page
from workbench.operations.diagnosis import diagnose


class Step(NamedTuple):
    title: str
    detail: str
    url: str
    done: bool


class Figure(NamedTuple):
    label: str
    value: int
    url: str


@bench_site.page
class Overview(Page):
    route = ""
    name = "index"
    menu = Menu("Overview", "home", 0)
    title = "Overview"
    template_name = "bench/overview.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        access = self.access
        events = list(audit.events_of(access).order_by("-created_at")[:6]) if access.can_see("audit") else []
        steps = self.steps() if access.is_owner_or_admin and not access.expired else []
        rooms = conversations(access) if self.shows_section(Section.WORKBENCHES) else []
        return super().get_context_data(
            ancestors=directory.ancestors(access)[::-1],
            figures=self.figures(rooms),
            steps=[] if all(step.done for step in steps) else steps,
            events=list(zip(events, describe_all(events), strict=True)),
            rooms=[] if events else liveliest(rooms, 0, 6),
        )

    def shows_section(self, section: Section) -> bool:
        return is_shown(self.actor, section)

    def figures(self, rooms: list[Conversation]) -> list[Figure]:
        access = self.access
        figures = []
        if self.shows_section(Section.WORKBENCHES):
            figures.append(Figure("Workbenches", sum(not room.dm for room in rooms), bench_site.url("workbenches")))
        if access.can_see("members"):
            count = directory.members(access, status="active").count()
            figures.append(Figure("Members", count, bench_site.url("tenancy_membership_changelist")))
        if access.can_see("invites"):
            count = unspent(invites_of(access)).count()
            figures.append(Figure("Open invites", count, bench_site.url("accesspolicy_invite_changelist")))
        if self.shows_section(Section.CHILDREN):
            figures.append(Figure("Child benches", directory.children(access).count(), bench_site.url("tenants")))
        return figures

    def steps(self) -> list[Step]:
        bench = self.access.tenant
        members = Membership.objects.filter(tenant=bench)
        steps = [
            Step(
                "Give it a name and an icon",
                "So that people spot it in the switcher.",
                bench_site.url("settings"),
                bool(bench.monogram or bench.color),
            ),
            Step(
                "Invite your team",
                "Copy a link and send it any way you like.",
                bench_site.url("new_invite"),
                bench.invites.exists() or members.filter(user__isnull=False)[1:2].exists(),
            ),
            Step(
                "Choose who can join",
                "By invite only, by email domain, or anyone.",
                bench_site.url("who_can_join"),
                bool(policy_of(bench.id).self_signup),
            ),
        ]
        if self.shows_section(Section.TOKENS) and not missing_feature(self.access, Section.TOKENS):
            detail, done = "An agent gets a token for this bench's API.", members.filter(user=None).exists()
            steps.append(Step("Connect a program", detail, bench_site.url("new_agent"), done))
        return steps


@operator_site.page
class HubHealth(Page):
    route = ""
    name = "index"
    menu = Menu("Hub health", "monitor_heart", 0)
    title = "Hub health"
    template_name = "operator/health.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        figures = [
            Figure("Benches", directory.visible_benches(self.actor).count(), operator_site.url("tenants")),
            Figure("Accounts", accounts(self.actor).count(), operator_site.url("tenancy_user_changelist")),
            Figure("Partner tokens", partner_tokens(self.actor).count(), operator_site.url("tenancy_token_changelist")),
        ]
        return super().get_context_data(intro=settings.HUB.base_url, figures=figures, findings=diagnose())


@account_site.page
class YourBenches(Page):
    route = ""
    name = "index"
    menu = Menu("Your benches", "apps", 0)
    title = "Your benches"
    template_name = "me/benches.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        user, root = self.actor.person(), Tenant.objects.root()
        memberships = user.memberships.exclude(status=Status.REMOVED).filter(tenant__kind="bench")
        page = self.paged(memberships.select_related("tenant").order_by("tenant__name", "id"))
        guest_page = self.paged(guest_room_ids(self.actor), "guest")
        may_join_root = root and verdict_on(user, root).admits and not membership_of(user, root.id)
        return super().get_context_data(
            memberships=page,
            tiles=zip(page, listed(self.actor, [member.tenant for member in page]), strict=True),
            guest_rooms=[describe_one(room) for room in guest_rooms(self.actor, guest_page)],
            guest_page=guest_page,
            refusal=why_not_admitted(user),
            joinable=root if may_join_root else None,
            may_create=may_create_bench(self.actor),
        )
