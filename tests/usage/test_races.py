"""Exactness under real concurrency."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import transaction

from accesspolicy.actions.members import remove_member
from accesspolicy.actions.restructuring import move_bench
from accesspolicy.joining.inviting import create_invite
from accesspolicy.rpc.service import SERVICE
from accesspolicy.usage.actions.leases import acquire_lease, release_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.engine.limits import Machine
from accesspolicy.usage.models import Lease
from accesspolicy.usage.pruning import prune
from tenancy.db import tree
from tenancy.errors import Conflict
from tests.support.cast import Person
from tests.support.racing import race
from tests.support.usage import MACHINE, at, child, entitle, limit_instances, usage_entry, used

SMALL = Machine("linux/amd64", 1, 1024)


def test_races_between_the_servers_processes(committed_cast, twin):
    cast, teams = committed_cast, ["acme", *(child(f"team-{n}", "acme").slug for n in range(3))]
    limit_instances("acme", 500)
    entitle("acme", seats=8)
    client = twin.start().client(cast.partner_token.secret)

    def at_once(count, send):
        with ThreadPoolExecutor(16) as threads:
            answers = list(threads.map(send, range(count)))
        return answers, Counter(answer.status_code for answer in answers)

    answers, statuses = at_once(1000, lambda n: client.post(f"/api/tenants/{teams[n % 4]}/leases", json=MACHINE))
    assert statuses == {201: 500, 409: 500}
    assert {answer.json()["used"] for answer in answers if answer.is_error} == {500}
    assert used("acme") == Lease.objects.count() == 500

    tokens = [Person.create(f"p{n}").token for n in range(16)]
    invites = [create_invite(at(team), max_uses=16).token for team in teams]

    def accept(n):
        headers = {"Authorization": f"Bearer {tokens[n]}"}
        return client.post("/api/invites/accept", json={"token": invites[n % 4]}, headers=headers)

    assert (at_once(16, accept)[1][409], used("acme", "seats")) == (11, 8)

    def write(n):
        body = {"policies": [usage_entry({"usage_limits": {"builds": n + 1}})], "revision": "1"}
        return client.put("/api/tenants/globex/policies", json=body)

    answers, statuses = at_once(16, write)
    assert statuses == {200: 1, 409: 15}
    assert client.get("/api/tenants/globex/policies").json() in [answer.json() for answer in answers]

    patch = "/api/tenants/globex/policies/entitlements"
    at_once(16, lambda n: client.patch(patch, json={"meters": {f"m{n}": 100}}))
    assert len(client.get("/api/tenants/globex/usage").json()["limits"]) == 17

    answers, _ = at_once(16, lambda n: client.post("/api/tenants/globex/leases", json=MACHINE | {"key": "job"}))
    assert (len({answer.json()["id"] for answer in answers}), used("globex")) == (1, 1)
    answers, _ = at_once(16, lambda n: client.post("/api/tenants/globex/meters/m0", json={"amount": 7, "key": "k"}))
    assert {answer.json()["used"] for answer in answers} == {7}

    ensure = f"/{SERVICE}/EnsureTenantForExternalAccount"
    answers, _ = at_once(8, lambda n: client.post(ensure, json={"visibleName": "New", "externalAccountId": "x"}))
    assert len({answer.json()["tenant"]["id"] for answer in answers}) == 1


def test_moves_and_policy_writes_among_leases_neither_deadlock_nor_miscount(committed_cast):
    cast = committed_cast
    team, squad = child("team", "acme"), child("squad", "team")
    benches = ["acme", "globex", "team", "squad"]
    entitle("workbench", seats=100)

    def run_machines(seed):
        dice = random.Random(seed)
        for _ in range(40):
            access = at(dice.choice(benches))
            try:
                held = acquire_lease(access, SMALL)
            except Conflict:
                continue
            if dice.random() < 0.7:
                release_lease(access, held.id)

    def keep_moving():
        for parent in ["globex", "acme"] * 8:
            move_bench(at("team"), parent=parent)
            prune()

    def keep_limiting(bench):
        for most in [1000, 0] * 6:
            limit_instances(bench, most)

    def come_and_go():
        for bench in [team, squad] * 5:
            remove_member(at(bench.id), cast.nia.join(bench).id)

    limiting = [partial(keep_limiting, bench) for bench in ("workbench", "acme", "team")]
    assert not any(race(*(partial(run_machines, seed) for seed in range(3)), keep_moving, come_and_go, *limiting))
    for bench in ["workbench", *benches]:
        running = Lease.objects.filter(due__isnull=False, tenant_id__in=tree.subtree_ids(at(bench).tenant_id))
        assert used(bench) == running.count()


@pytest.mark.postgres
def test_tenants_without_a_limit_in_common_do_not_wait_for_one_another(committed_cast):
    child("initech")
    limit_instances("acme", 5)
    limit_instances("globex", 5)
    entitle("workbench", seats=100, features=["sso"])

    def use(bench):
        release_lease(at(bench), acquire_lease(at(bench), SMALL, kind="build").id)
        count_use(at(bench), "calls", 1)

    # Every lock that Acme's use takes stays held, so waiting for any would end in the lock timeout's error.
    with transaction.atomic():
        use("acme")
        limit_instances("acme", 6)
        assert not any(race(*(partial(use, bench) for bench in ("globex", "initech", "workbench"))))
    assert used("workbench", "meters.calls") == 4
