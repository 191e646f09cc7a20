"""The one evaluator: may a role, with these grants, take this action on this resource?"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

EXACT_BONUS = 1000
MAX_BEATEN = 20

Reason = Literal["owner", "grant", "built_in", "no_match", "not_a_member", "tenant_expired", "mfa_required"]


class Pattern:
    """Text in which `*` matches any run of characters."""

    __slots__ = ("_pieces", "exact", "score", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._pieces = text.split("*")
        self.exact = len(self._pieces) == 1
        self.score = len(text) - text.count("*") + (EXACT_BONUS if self.exact else 0)

    def matches(self, text: str) -> bool:
        if self.exact:
            return text == self.text
        if not self.score:
            return True
        first, *middle, last = self._pieces
        start, end = len(first), len(text) - len(last)
        if start > end or not text.startswith(first) or not text.endswith(last):
            return False
        # Taking the leftmost place for each piece never needs undoing, so no pattern can make this backtrack.
        for piece in middle:
            start = text.find(piece, start, end)
            if start < 0:
                return False
            start += len(piece)
        return True


class Rule:
    """A stored grant or, with no id, a built-in rule."""

    __slots__ = ("action", "effect", "grant_id", "precedence", "resource")

    def __init__(self, grant_id: str | None, effect: str, action: str, resource: str) -> None:
        self.grant_id = grant_id
        self.effect = effect
        self.action = Pattern(action)
        self.resource = Pattern(resource)
        # The id only keeps explanations stable between equals.
        self.precedence = (self.resource.score, self.action.score, effect == "deny", grant_id or "")


_precedence = attrgetter("precedence")


class RuleSet:
    """Rules indexed by the literal start of their resource, so that a check reads few of them."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_start: dict[str, list[Rule]] = defaultdict(list)
        for rule in sorted(rules, key=_precedence, reverse=True):
            self._by_start[rule.resource.text.partition("*")[0]].append(rule)
        self._start_lengths = sorted({len(start) for start in self._by_start})

    def collect(self, found: list[Rule], resource: str, action: str, count: int) -> None:
        """Adds matching rules to `found`, the `count` best of them for certain."""
        for length in self._start_lengths:
            if length > len(resource):
                return
            enough = len(found) + count
            for rule in self._by_start.get(resource[:length], ()):
                if rule.action.matches(action) and rule.resource.matches(resource):
                    found.append(rule)
                    if len(found) == enough:
                        break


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


def decide(role: str | None, grants: Iterable[RuleSet], resource: str, action: str, explain: bool = False) -> Decision:
    if role is None:
        return Decision(False, "not_a_member")
    if role == "owner":
        return Decision(True, "owner")
    count = 1 + MAX_BEATEN * explain
    rules: list[Rule] = []
    for rule_set in grants:
        rule_set.collect(rules, resource, action, count)
    reason: Reason = "grant" if rules else "built_in"
    if not rules:
        _BUILT_IN[role].collect(rules, resource, action, count)
    if not rules:
        return Decision(False, "no_match")
    if len(rules) > 1:
        rules = sorted(rules, key=_precedence, reverse=True)[:count]
    return Decision(rules[0].effect == "allow", reason, rules)
