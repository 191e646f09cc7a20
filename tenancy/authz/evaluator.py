"""The one evaluator: what may a member do, given their role and grants?"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

from tenancy.authz.resources import HUB_ACTIONS, HUB_RESOURCES
from tenancy.authz.rules import Rule, RuleSet, Tiers, precedence
from tenancy.errors import TooCostly

T = TypeVar("T")

MAX_BEATEN = 20
FILTER_CPU_SECONDS = 0.5
# Stands for any id that no grant names, since no pattern can hold it.
UNNAMED = "\0"

Reason = Literal[
    "owner",
    "grant",
    "built_in",
    "no_match",
    "not_a_member",
    "tenant_expired",
    "mfa_required",
    "sso_required",
    "sensitive",
    "owner_required",
    "workbench",
]

_BUILT_IN = {
    "admin": RuleSet(Rule(None, "allow", action, "*") for action in ("read", "create", "write", "manage")),
    "member": RuleSet([Rule(None, "allow", "read", "*"), Rule(None, "allow", "write", "workbench:*")]),
}


@dataclass(slots=True)
class Decision:
    allowed: bool
    reason: Reason
    # The deciding rule, then, when explaining, the best of those that it beat.
    rules: Sequence[Rule] = ()


class Filter(NamedTuple):
    """Every resource with some prefix gets `allowed`, and the exceptions get the opposite."""

    allowed: bool
    exceptions: list[str]


@dataclass(slots=True)
class Permissions:
    """A role, or None for someone who is not a member, and the grants that apply to them."""

    role: str | None
    tiers: Tiers = ()

    @property
    def denies(self) -> list[Rule]:
        """The denies that bind this member, or their groups, rather than their role."""
        return [rule for tier in self.tiers[:-1] for each in tier for rule in each.rules if not rule.allows]

    def decide(self, action: str, resource: str, explain: bool = False) -> Decision:
        if self.role is None:
            return Decision(False, "not_a_member")
        if self.role == "owner":
            return Decision(True, "owner")
        count = 1 + MAX_BEATEN * explain
        if resource in HUB_RESOURCES and action in HUB_ACTIONS:
            return self._on_hub_resource(action, resource, count)
        return self._by_rules(action, resource, count)

    def _by_rules(self, action: str, resource: str, count: int) -> Decision:
        """The best match decides, except that no allow beats the deny of a tier nearer to the member."""
        winner: Rule | None = None
        matches: list[Rule] = []
        denied_nearer = False
        for tier in self.tiers:
            if found := [rule for rule_set in tier for rule in rule_set.best(action, resource, count)]:
                matches += found
                best = max(found, key=precedence)
                if winner is None or (best.precedence > winner.precedence and not (denied_nearer and best.allows)):
                    winner = best
                denied_nearer |= not best.allows
        if winner is None:
            rules = _BUILT_IN[self.role or ""].best(action, resource, count)
            return Decision(bool(rules), "built_in" if rules else "no_match", rules)
        beaten = sorted((rule for rule in matches if rule is not winner), key=precedence, reverse=True)
        return Decision(winner.allows, "grant", [winner, *beaten[: count - 1]])

    def _on_hub_resource(self, action: str, resource: str, count: int) -> Decision:
        kind, reading = HUB_RESOURCES[resource], self._by_rules("read", resource, count)
        if not reading.allowed:
            return reading
        if action == "manage":
            return Decision(False, "owner_required") if kind.owners_only else self._by_rules(action, resource, count)
        by_name = reading.rules[0].resource.exact and reading.rules[0].action.exact
        if kind.sensitive and not by_name and not self._by_rules("manage", resource, 1).allowed:
            return Decision(False, "sensitive")
        return reading

    def filter(self, action: str, prefix: str) -> Filter | None:
        """None if a pattern such as `invoice:4*` cuts across the ids, so that only checks one by one can tell."""
        # For each resource that a rule names, what the best such rule of each set says. No two hub resources are alike.
        named: dict[str, tuple[Any, ...]] = {name: (name,) for name in HUB_RESOURCES if name.startswith(prefix)}
        rule_sets = [*chain.from_iterable(self.tiers), _BUILT_IN[self.role]] if self.role in _BUILT_IN else []
        for place, rule_set in enumerate(rule_sets):
            best: dict[str, tuple[int, int, bool]] = {}
            for rule in rule_set.about(action):
                if rule.resource.exact:
                    if rule.resource.text.startswith(prefix):
                        best.setdefault(rule.resource.text, (place, rule.action.score, rule.allows))
                elif rule.resource.matches_some_with(prefix) and not rule.resource.matches_all_with(prefix):
                    return None
            for name, said in best.items():
                named[name] = named.get(name, ()) + said
        allowed = self.decide(action, prefix + UNNAMED).allowed
        # Names of which the rules say the same get the same answer, so one is decided for them all.
        samples = {said: name for name, said in named.items()}
        asked = within_budget(samples.items(), FILTER_CPU_SECONDS, "Simplify their patterns.")
        opposite = {said for said, name in asked if self.decide(action, name).allowed != allowed}
        return Filter(allowed, sorted([name for name, said in named.items() if said in opposite]))


def within_budget(items: Iterable[T], seconds: float, advice: str) -> Iterator[T]:
    """Refuses once the loop over the items has used this much of a core. Patterns can be made that no index helps."""
    deadline = time.thread_time() + seconds
    for item in items:
        if time.thread_time() > deadline:
            raise TooCostly(f"The grants here take too long to evaluate. {advice}")
        yield item
