"""Grants as rules that match an action and a resource, indexed so that a check reads few of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from threading import Lock

from cachetools import LRUCache, cached

EXACT_BONUS = 1000
MAX_CACHED_BYTES = 24 * 1024 * 1024
# A parsed rule and its place in the index, measured with tracemalloc, apart from its text.
_BYTES_A_RULE = 900


class Pattern:
    """Text in which `*` matches any run of characters."""

    __slots__ = ("exact", "pieces", "score", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.pieces = text.split("*")
        self.exact = len(self.pieces) == 1
        self.score = len(text) - text.count("*") + (EXACT_BONUS if self.exact else 0)

    def matches(self, text: str) -> bool:
        if self.exact:
            return text == self.text
        if not self.score:
            return True
        first, *middle, last = self.pieces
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

    def overlaps(self, other: "Pattern") -> bool:
        """Whether some text matches both."""
        if self.exact or other.exact:
            return other.matches(self.text) if self.exact else self.matches(other.text)
        start, longer_start = sorted((self.pieces[0], other.pieces[0]), key=len)
        end, longer_end = sorted((self.pieces[-1], other.pieces[-1]), key=len)
        return longer_start.startswith(start) and longer_end.endswith(end)

    def matches_all_with(self, prefix: str) -> bool:
        return self.text.endswith("*") and self.matches(prefix)

    def matches_some_with(self, prefix: str) -> bool:
        start = self.pieces[0]
        return start.startswith(prefix) or (not self.exact and prefix.startswith(start))


class Rule:
    """A stored grant or, with no id, a built-in rule."""

    __slots__ = ("action", "allows", "effect", "grant_id", "precedence", "resource")

    def __init__(self, grant_id: str | None, effect: str, action: str, resource: str) -> None:
        self.grant_id = grant_id
        self.effect = effect
        self.allows = effect == "allow"
        self.action = Pattern(action)
        self.resource = Pattern(resource)
        # The id only keeps explanations stable between equals.
        self.precedence = (self.resource.score, self.action.score, not self.allows, grant_id or "")


precedence = attrgetter("precedence")


class _ByResource:
    """Rules filed under the longest literal of their resource, which any text that they match must contain."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self.exact: dict[str, list[Rule]] = {}
        # By the literal's length, for those whose longest literal starts the pattern and for the others.
        self.leading: dict[int, dict[str, list[Rule]]] = {}
        self.inner: dict[int, dict[str, list[Rule]]] = {}
        for rule in rules:
            literal = max(rule.resource.pieces, key=len)
            by_length = self.leading if literal == rule.resource.pieces[0] else self.inner
            filed = self.exact if rule.resource.exact else by_length.setdefault(len(literal), {})
            filed.setdefault(literal, []).append(rule)

    def candidates(self, resource: str) -> Iterator[list[Rule]]:
        if rules := self.exact.get(resource):
            yield rules
        for length, filed in self.leading.items():
            if rules := filed.get(resource[:length]):
                yield rules
        for length, filed in self.inner.items():
            starts = range(len(resource) - length + 1)
            if len(filed) < len(starts):
                yield from (rules for literal, rules in filed.items() if literal in resource)
            else:
                yield from map(filed.__getitem__, filed.keys() & {resource[at : at + length] for at in starts})


class RuleSet:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = sorted(rules, key=precedence, reverse=True)
        by_action: dict[str | None, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            by_action[rule.action.text if rule.action.exact else None].append(rule)
        self._by_action = {action: _ByResource(rules) for action, rules in by_action.items()}

    def best(self, action: str, resource: str, count: int) -> list[Rule]:
        """Up to `count` matching rules, best first."""
        found: list[Rule] = []
        if action not in self._by_action and None not in self._by_action:
            return found
        for index in (self._by_action.get(action), self._by_action.get(None)):
            for rules in index.candidates(resource) if index else ():
                enough = len(found) + count
                for rule in rules:
                    if rule.action.matches(action) and rule.resource.matches(resource):
                        found.append(rule)
                        if len(found) == enough:
                            break
        return sorted(found, key=precedence, reverse=True)[:count] if len(found) > 1 else found

    def about(self, action: str) -> Iterator[Rule]:
        """The rules that match the action. Of those on one resource, the best comes first."""
        if exact := self._by_action.get(action):
            yield from exact.rules
        if patterned := self._by_action.get(None):
            yield from (rule for rule in patterned.rules if rule.action.matches(action))


# By how near their subjects are to the member: their own, their groups', their role's.
Tiers = tuple[tuple[RuleSet, ...], ...]


def _bytes_held(rule_set: RuleSet) -> int:
    # Each text is held in the key, in its pattern and in pieces, at up to four bytes a character.
    texts = [pattern.text for rule in rule_set.rules for pattern in (rule.action, rule.resource)]
    text_bytes = sum(len(text) * (3 if text.isascii() else 12) + 60 * text.count("*") for text in texts)
    return text_bytes + _BYTES_A_RULE * (len(rule_set.rules) + 1)


# Keyed by the very text that a request read, so a hit cannot be stale.
@cached(LRUCache(MAX_CACHED_BYTES, _bytes_held), key=lambda lines: lines, lock=Lock())
def parse_rules(lines: str) -> RuleSet:
    """From the text in which the gate's statement sends grants."""
    return RuleSet(Rule(*line.split("\t")) for line in lines.split("\n"))
