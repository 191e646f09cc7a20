"""Settings → Connections: trust, and the shares that go out and come in."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse

from sharing.actions import shares, trust
from sharing.admin.base import MemberPicker
from sharing.gate import readers_among
from sharing.models import Share
from sharing.presenters import ShareData, member_icon, share_data, trust_data
from tenancy import directory
from tenancy.errors import found
from tenancy.models import Membership
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import FormPage

SECTION_LENGTH = 50


class ConnectionsPage(FormPage):
    template_name = "sharing/form.html"
    changes = "federation"


class TrustForm(forms.Form):
    target_tenant_id = forms.CharField(
        label="Connect with another bench", widget=forms.TextInput({"placeholder": "Its slug", "autocomplete": "off"})
    )


@bench_site.page
class Connections(FormPage):
    shows = "federation"
    route = "connections/"
    name = "connections"
    menu = Menu("Connections", "hub", 120, section="Settings")
    title = "Connections"
    intro = "Benches that trust each other can share workbenches. Each chooses its own people."
    template_name = "sharing/connections.html"
    form_class = TrustForm

    def section(self, name: str, rows: QuerySet[Any], present: Any) -> dict[str, Any]:
        shown = Paginator(rows.order_by("-created_at", "id"), SECTION_LENGTH).get_page(self.request.GET.get(name))
        following = f"?{name}={shown.next_page_number()}" if shown.has_next() else None
        return {"rows": [present(row) for row in shown], "more": following}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        access = self.access
        return super().get_context_data(
            **kwargs,
            may_change=access.may("manage", "federation"),
            trust=self.section("trust", trust.connections(access), lambda row: trust_data(access, row)),
            outgoing=self.section("outgoing", shares.outgoing_shares(access), share_data),
            incoming=self.section("incoming", shares.incoming_shares(access), self.incoming_data),
        )

    def incoming_data(self, share: Share) -> ShareData:
        """Its members are this bench's own, so one with no name may go by their address."""
        data = share_data(share)
        labels = {
            each.principal_id: directory.member_label(self.access, each.principal) for each in share.members.all()
        }
        for member in data["members"]:
            member["name"] = labels.get(member["principalId"], member["name"])
        return data

    def perform(self, target_tenant_id: str) -> HttpResponse:
        row, _ = trust.set_trust(self.access, target=target_tenant_id)
        if row.offered:
            return self.done(f"You and {row.target} now trust each other.")
        return self.done(f"Offered trust to {row}. One of its owners or admins has to accept.")


@bench_site.page
class DeclineTrust(ConnectionsPage):
    route = "connections/trust/<other_id>/decline/"
    name = "decline_trust"
    intro = "They will see that you declined. Either of you can offer trust again."
    submit = "Decline"

    def prepare(self) -> None:
        self.other = trust.offer_from(self.access, self.kwargs["other_id"]).tenant
        self.title = f"Decline the offer from {self.other}?"

    def perform(self) -> HttpResponse:
        trust.decline_trust(self.access, self.other.id)
        return self.done(f"Declined the offer from {self.other}.")


class WithdrawForm(forms.Form):
    keep_shares = forms.BooleanField(label="Keep these shares, and only block new ones", required=False)


@bench_site.page
class WithdrawTrust(ConnectionsPage):
    route = "connections/trust/<other_id>/withdraw/"
    name = "withdraw_trust"
    intro = "Neither bench can share with the other until you offer trust again."
    template_name = "sharing/withdraw.html"
    form_class = WithdrawForm
    submit = "Withdraw trust"
    dangerous = True

    def prepare(self) -> None:
        self.trust = trust.own_trust(self.access, self.kwargs["other_id"])
        self.other = trust_data(self.access, self.trust)["targetName"] or str(self.trust)
        self.title = f"Withdraw trust from {self.other}?"
        between = trust.shares_between(self.trust)
        either_way = shares.outgoing_shares(self.access) | shares.incoming_shares(self.access)
        self.share_page = self.paged(either_way.filter(id__in=between).order_by("created_at", "id"))
        self.shares = [share_data(share) for share in self.share_page]

    def perform(self, keep_shares: bool) -> HttpResponse:
        trust.withdraw_trust(self.access, self.trust.target_id, keep_shares=keep_shares)
        return self.done(f"Withdrew trust from {self.other}.")


class IncomingSharePage(ConnectionsPage):
    def prepare(self) -> None:
        self.share = shares.incoming_share(self.access, self.kwargs["workbench_id"])
        self.members = shares.share_members(self.access, self.share.workbench_id)
        self.share_url = bench_site.url("incoming_share", self.share.workbench_id)


@bench_site.page
class IncomingShare(MemberPicker, IncomingSharePage):
    route = "connections/incoming/<workbench_id>/"
    name = "incoming_share"
    template_name = "sharing/incoming.html"
    submit = "Add"

    def prepare(self) -> None:
        super().prepare()
        self.title = str(self.share.workbench)
        self.intro = f"Shared by {self.share.workbench.tenant.parent}, who will see the names of those you add."
        self.member_page = self.paged(self.members.order_by("created_at", "id"))
        added = [member.principal for member in self.member_page]
        readers = readers_among(added, self.share.workbench_id)
        rows = [(member, directory.member_label(self.access, member), member_icon(member)) for member in added]
        self.present = [row for row in rows if row[0].id in readers]
        self.without_access = [row for row in rows if row[0].id not in readers]

    def narrow(self, members: QuerySet[Membership]) -> QuerySet[Membership]:
        return members.exclude(id__in=self.members.values("principal"))

    def perform(self, principal_id: str) -> HttpResponse:
        member, _ = shares.add_share_member(self.access, self.share.workbench_id, principal_id=principal_id)
        return self.done(f"Added {member.principal}.", self.share_url)


@bench_site.page
class RemoveShareMember(IncomingSharePage):
    route = "connections/incoming/<workbench_id>/members/<principal_id>/remove/"
    name = "remove_share_member"
    intro = "They are out at once. What they wrote stays."
    submit = "Remove"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.member = found(self.members.filter(principal_id=self.kwargs["principal_id"]).first()).principal
        self.title = f"Remove {self.member} from {self.share.workbench}?"
        self.back = (str(self.share.workbench), self.share_url)

    def perform(self) -> HttpResponse:
        shares.remove_share_member(self.access, self.share.workbench_id, self.member.id)
        return self.done(f"Removed {self.member}.", self.share_url)


@bench_site.page
class LeaveShare(IncomingSharePage):
    route = "connections/incoming/<workbench_id>/leave/"
    name = "leave_share"
    intro = "Everyone in this bench is out at once. Only the other bench can share it again."
    submit = "Leave"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.title = f"Leave {self.share.workbench}?"
        self.back = (str(self.share.workbench), self.share_url)

    def perform(self) -> HttpResponse:
        shares.leave_share(self.access, self.share.workbench_id)
        return self.done(f"Left {self.share.workbench}.")
