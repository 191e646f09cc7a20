"""Whether a group allows only what its giver may do. In doubt, the answer is no."""

from itertools import product

from tenancy.authz.evaluator import UNNAMED, Permissions, within_budget
from tenancy.authz.resources import HUB_ACTIONS, HUB_RESOURCES
from tenancy.authz.rules import Rule, RuleSet
from tenancy.models import Role

CPU_SECONDS = 0.25


def holds_all(giver: Permissions, group: RuleSet) -> bool:
    if giver.role == Role.OWNER:
        return True
    holder = Permissions(Role.MEMBER, ((), (group,), ()))
    for question in product(HUB_ACTIONS, HUB_RESOURCES):
        theirs = holder.decide(*question)
        if theirs.allowed and theirs.reason == "grant" and not giver.decide(*question).allowed:
            return False
    tiers = {
        rule.grant_id: (distance, rule)
        for distance, tier in enumerate(giver.tiers)
        for rule_set in tier
        for rule in rule_set.rules
    }
    # The group's own denies bind whoever gets it just as they bind the giver.
    its_own = {rule.grant_id for rule in group.rules}
    denies = [(distance, rule) for distance, rule in tiers.values() if not rule.allows and rule.grant_id not in its_own]

    def holds(allow: Rule) -> bool:
        # A pattern that matches this sample matches everything that the allow does.
        sample = giver.decide(allow.action.text.replace("*", UNNAMED), allow.resource.text.replace("*", UNNAMED))
        if not sample.allowed or (allow.action.exact and allow.resource.exact):
            return sample.allowed
        winner = sample.rules[0]
        return all(
            winner.grant_id and winner.precedence > deny.precedence and tiers[winner.grant_id][0] <= distance
            for distance, deny in denies
            if deny.action.overlaps(allow.action) and deny.resource.overlaps(allow.resource)
        )

    allows = (rule for rule in group.rules if rule.allows)
    return all(map(holds, within_budget(allows, CPU_SECONDS, "Ask an owner to do this.")))
