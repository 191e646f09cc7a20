"""Webhooks arrive together, and every worker runs every job."""

from datetime import timedelta

from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.actions.plans import apply_plan, create_plan
from accesspolicy.usage.billing.warnings import warn_owners
from accesspolicy.usage.engine.folding import fold_past_days
from tenancy.authz.actors import COMMAND_LINE
from tests.support.racing import race
from tests.support.usage import at, child, entitle, used


def test_the_same_webhook_at_once_makes_one_revision(committed_cast):
    create_plan(COMMAND_LINE, name="team", trial_days=14)
    revisions = race(*[lambda: apply_plan(at("acme"), "team", {"entitlements": {"seats": 80}}).revision] * 4)
    assert list(revisions) == [2] * 4


def test_workers_at_once_send_one_mail_and_count_nothing_twice(committed_cast, clock, mailoutbox):
    for number in range(4):
        count_use(at(child(f"team-{number}", "acme").id), "calls", 5)
    entitle("globex", meters={"calls": 1})
    count_use(at("globex"), "calls", 1)
    clock.shift(timedelta(days=1))
    race(warn_owners, warn_owners, fold_past_days, fold_past_days, lambda: entitle("acme", meters={"calls": 99}))
    assert (len(mailoutbox), used("acme", "meters.calls")) == (1, 20)
