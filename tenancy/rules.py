"""The one evaluator: may a role, with these grants, take this action on this resource?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

EXACT_BONUS = 1000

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


class RuleSet:
    """Rules indexed by the literal start of their resource, so that a check reads few of them."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_start: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._by_start[rule.resource.text.partition("*")[0]].append(rule)
        self._start_lengths = sorted({len(start) for start in self._by_start})

    def matching(self, resource: str, action: str) -> Iterator[Rule]:
        for length in self._start_lengths:
            if length > len(resource):
                return
            for rule in self._by_start.get(resource[:length], ()):
                if rule.action.matches(action) and rule.resource.matches(resource):
                    yield rule


_BUILT_IN = {
    "admin": RuleSet(Rule(None, "allow", action, "*") for action in ("read", "create", "write", "manage")),
    "member": RuleSet([Rule(None, "allow", "read", "*"), Rule(None, "allow", "write", "workbench:*")]),
}


@dataclass(slots=True)
class Decision:
    allowed: bool
    reason: Reason
    # The rules that matched: the deciding one, then those that it beat.
    rules: list[Rule] | tuple[()] = ()


def decide(role: str | None, grants: Iterable[RuleSet], resource: str, action: str) -> Decision:
    if role is None:
        return Decision(False, "not_a_member")
    if role == "owner":
        return Decision(True, "owner")
    reason: Reason = "grant"
    rules = [rule for rule_set in grants for rule in rule_set.matching(resource, action)]
    if not rules:
        reason, rules = "built_in", list(_BUILT_IN[role].matching(resource, action))
    if not rules:
        return Decision(False, "no_match")
    rules.sort(key=lambda rule: rule.precedence, reverse=True)
    return Decision(rules[0].effect == "allow", reason, rules)
