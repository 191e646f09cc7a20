"""The mail that owners get near a limit, and before a trial ends."""

from datetime import timedelta

import pytest

from accesspolicy.usage.billing.warnings import MAILS_A_DAY, warn_owners
from tests.support.usage import entitle


@pytest.fixture
def new_mail(mailoutbox, clock):
    def check():
        mailoutbox.clear()
        warn_owners()
        warn_owners()
        return list(mailoutbox)

    return check


def count(cast, amount, meter="calls"):
    cast.partner.post(f"tenants/acme/meters/{meter}", {"amount": amount}, 200)


def test_owners_hear_once_of_each_threshold(cast, new_mail):
    entitle("acme", meters={"calls": 1000})
    count(cast, 799)
    assert new_mail() == []
    count(cast, 1)
    (mail,) = new_mail()
    assert (mail.to, mail.subject) == ([cast.ada.user.email], "Acme is close to a limit on Workbench")
    assert "calls: 800 of 1,000 this month" in mail.body
    count(cast, 1)
    assert new_mail() == []
    count(cast, 199)
    assert [mail.subject for mail in new_mail()] == ["Acme has reached a limit on Workbench"]
    events = cast.ada.api.rows("tenants/acme/audit-events?action=tenant.warned")
    assert sorted(event["after"]["limits"]["meters.calls"] for event in events) == [80, 100]


def test_a_limit_that_was_raised_meanwhile_is_not_mailed(cast, new_mail):
    entitle("acme", meters={"calls": 10})
    count(cast, 10)
    entitle("acme", meters={"calls": 100})
    assert new_mail() == []


def test_a_day_has_few_mails_and_the_rest_share_the_next(cast, clock, new_mail):
    meters = [f"meter{number}" for number in range(MAILS_A_DAY + 2)]
    entitle("acme", meters=dict.fromkeys(meters, 1))
    sent = []
    for meter in meters:
        count(cast, 1, meter)
        sent += new_mail()
    assert len(sent) == MAILS_A_DAY
    clock.shift(timedelta(days=1))
    (mail,) = new_mail()
    assert [mail.body.count(meter) for meter in meters] == [0] * MAILS_A_DAY + [1, 1]


def test_owners_hear_once_of_each_end_of_a_trial(cast, clock, command, new_mail):
    command("policy", "expire", "acme", "--days", "4")
    assert new_mail() == []
    clock.shift(timedelta(days=1))
    (mail,) = new_mail()
    assert "ends on 14 March 2031 at 12:00 UTC" in mail.body
    clock.shift(timedelta(days=1))
    assert new_mail() == []
    command("policy", "expire", "acme", "--days", "3")
    assert len(new_mail()) == 1
    command("policy", "expire", "acme", "--days", "2")
    assert new_mail() == []
