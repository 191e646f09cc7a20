"""Finds the members who may do something: SQL narrows them down, and an ordinary check decides on each."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from tenancy import directory
from tenancy.actions.groups import groups_in
from tenancy.authz import checks
from tenancy.authz.access import Access
from tenancy.authz.evaluator import Permissions, within_budget
from tenancy.authz.resources import HUB_ACTIONS, HUB_RESOURCES
from tenancy.authz.rules import Rule, RuleSet
from tenancy.db.sql import among
from tenancy.models import Grant, GroupMember, Kind, Membership, Role, Status, Tenant
from tenancy.models.membership import MembershipQuerySet

CPU_SECONDS = 0.5
FEW = 2000


@dataclass
class WhoMay:
    access: Access
    action: str
    resource: str

    def allowed_among(self, members: list[Membership]) -> list[Membership]:
        decisions = checks.check_members(self.access, members, self.action, self.resource)
        return [member for member, decision in zip(members, decisions, strict=True) if decision.allowed]

    def candidates(self) -> MembershipQuerySet:
        """All who may, and perhaps others. Whom their role does not allow needs an allow, their own or a group's."""
        checks.require_may_ask_about_others(self.access)
        members = directory.with_groups(directory.members(self.access, status=Status.ACTIVE))
        if self.resource.startswith(tuple(checks.OWN_GATES)):
            return members
        rules = self._rules_by_subject()
        roles = [role for role in Role.values if self._role_allows(role, rules.pop(role, []))]
        if Role.MEMBER in roles:
            return members
        holders = [subject for subject, held in rules.items() if any(rule.allows for rule in held)]
        ways = [Q(id__in=among(holders)), Q(user__in=among(_operator_ids())), *(Q(role=role) for role in roles)]
        in_groups = GroupMember.objects.filter(group__in=among(holders), tenant_id=self.access.tenant_id)
        here = Membership.objects.active().filter(tenant_id=self.access.tenant_id)
        # An index can serve each way, but not their OR.
        each_way = in_groups.values_list("principal_id").union(
            *(here.filter(way).values_list("id") for way in ways), all=True
        )
        if len(few := [id_ for (id_,) in each_way[: FEW + 1]]) <= FEW:
            return members.filter(id__in=among(few))
        # With so many, reading the members in order soon fills a page.
        in_one = Subquery(in_groups.filter(principal_id=OuterRef("id")).values("id")[:1])
        return members.alias(in_one=in_one).filter(reduce(or_, ways) | Q(in_one__isnull=False))

    def _role_allows(self, role: str, rules: list[Rule]) -> bool:
        return Permissions(role, ((), (), (RuleSet(rules),))).decide(self.action, self.resource).allowed

    def _rules_by_subject(self) -> dict[str, list[Rule]]:
        """The grants that bear on the question, by their role, group id or principal id."""
        bench_id = self.access.tenant_id
        # On one of the hub's resources, reading and managing depend on each other.
        actions = {self.action, *(HUB_ACTIONS if self.resource in HUB_RESOURCES else ())}
        grants = Grant.objects.filter(
            Q(expires_at=None) | Q(expires_at__gt=timezone.now()),
            Q(resource=self.resource) | Q(resource__contains="*"),
            Q(action__in=actions) | Q(action__contains="*"),
        ).values_list("role", "group_id", "principal_id", "id", "effect", "action", "resource")
        inherited = groups_in(bench_id).exclude(tenant_id=bench_id).values_list("id", flat=True)
        rows = grants.filter(tenant_id=bench_id).union(grants.filter(group__in=among(inherited)), all=True)
        by_subject = defaultdict(list)
        for role, group_id, principal_id, *terms in within_budget(rows, CPU_SECONDS, "Simplify their patterns."):
            rule = Rule(*terms)
            if rule.resource.matches(self.resource) and any(map(rule.action.matches, actions)):
                by_subject[role or group_id or principal_id].append(rule)
        return by_subject


def _operator_ids() -> list[str]:
    root = Tenant.objects.filter(parent=None, kind=Kind.BENCH)
    owners = Membership.objects.active().filter(tenant__in=root, role=Role.OWNER, user__isnull=False)
    return list(owners.values_list("user_id", flat=True))
