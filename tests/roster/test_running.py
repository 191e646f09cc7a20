"""An import outlives its request, and its result is kept for its maker."""

import io
from datetime import timedelta

import time_machine
from django.utils import timezone

from accesspolicy.models import Invite
from accesspolicy.roster import importing, results
from accesspolicy.roster.importing import CONTINUE_IMPORT, FIRST_BATCH, attend, start_import
from accesspolicy.roster.models import Import, ImportPart
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import read_people
from tenancy.cleanup import queue
from tenancy.models import Membership, Tenant
from tenancy.models.token import digest_of
from tests.support.api import refusal
from tests.support.files import upload
from tests.support.racing import race
from tests.support.server import eventually

IMPORTS = "tenants/acme/members/imports"


def addresses(count):
    return "\n".join(f"p{number}@example.org" for number in range(count)).encode()


def post(api, count=2, query="", bench="acme"):
    path = f"/api/tenants/{bench}/members/import?{query}"
    return api.client.post(path, {"file": upload(addresses(count))}, headers=api.headers)


def started(person, bench, count):
    return start_import(person.access(bench), read_people(io.BytesIO(addresses(count))), Options())


def one_step(bench):
    queue.take_step([CONTINUE_IMPORT], bench.id)


def links_are_those_stored(urls):
    digests = [digest_of(url.split("/")[-2]) for url in urls if url]
    return sorted(digests) == sorted(Invite.objects.values_list("digest", flat=True))


def test_the_result_can_be_fetched_again(cast):
    answer = post(cast.ben.api).json()
    assert [row["id"] for row in cast.ben.api.get(IMPORTS).json()["data"]] == [answer["id"]]
    assert cast.ben.api.get(f"{IMPORTS}/{answer['id']}").json() == answer


def test_the_command_fetches_its_result_again(cast, command, tmp_path):
    (tmp_path / "people.csv").write_bytes(addresses(2))
    answer = command("import-members", "acme", str(tmp_path / "people.csv"), "--json")
    assert answer["id"] in command("imports", "list", "acme")
    assert command("imports", "show", "acme", answer["id"], "--json") == answer
    command("imports", "delete", "acme", answer["id"])
    assert (Import.objects.count(), Invite.objects.count()) == (0, 2)


def test_the_rows_are_stored_sealed(cast):
    post(cast.ben.api)
    assert ImportPart.objects.get().rows.startswith("fernet:")


def test_a_maker_who_was_demoted_cannot_fetch_the_links(cast):
    answer = post(cast.ben.api).json()
    Membership.objects.filter(user=cast.ben.user).update(role="member")
    assert cast.ben.api.get(f"{IMPORTS}/{answer['id']}").status_code == 403


def test_the_result_is_gone_after_an_hour(cast):
    answer = post(cast.ben.api).json()
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert cast.ben.api.get(f"{IMPORTS}/{answer['id']}").status_code == 404
        results.prune()
    assert not ImportPart.objects.exists()


def test_the_worker_writes_a_background_import_in_batches(cast):
    answer = post(cast.ben.api, FIRST_BATCH + 1, "background=true").json()
    assert (answer["status"], answer["rows"], Invite.objects.count()) == ("running", [], 0)
    one_step(cast.acme)
    assert Invite.objects.count() == FIRST_BATCH
    one_step(cast.acme)
    result = cast.ben.api.get(f"{IMPORTS}/{answer['id']}").json()
    assert (result["status"], result["counts"]["invite"]) == ("finished", FIRST_BATCH + 1)
    assert links_are_those_stored(row["url"] for row in result["rows"])


def test_a_slow_batch_makes_the_next_one_smaller(cast, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_SECONDS", 0)
    post(cast.ben.api, FIRST_BATCH + 5, "background=true")
    one_step(cast.acme)
    one_step(cast.acme)
    assert Invite.objects.count() == FIRST_BATCH + 1


def test_a_run_that_loses_its_right_midway_still_hands_over_the_links_made(cast):
    def expire(done, total):
        if done:
            Tenant.objects.filter(slug="acme").update(expires_at="2020-01-01T00:00Z")

    rows = results.report_of(attend(started(cast.ben, cast.acme, FIRST_BATCH + 1), progress=expire)).rows
    assert sum(bool(row.url) for row in rows) == Invite.objects.count() == FIRST_BATCH
    assert (rows[-1].outcome, "expired" in rows[-1].message) == ("error", True)


def test_the_worker_writes_nothing_for_a_maker_who_was_removed(cast):
    post(cast.ben.api, query="background=true")
    Membership.objects.filter(user=cast.ben.user).update(status="removed")
    one_step(cast.acme)
    assert (Import.objects.get().status, Invite.objects.count()) == ("stopped", 0)


def test_the_page_stops_an_import_and_keeps_its_links(cast):
    answer = post(cast.ben.api, FIRST_BATCH + 1, "background=true").json()
    one_step(cast.acme)
    page = cast.ben.browser.post(f"/t/acme/members/imports/{answer['id']}/", follow=True).text
    one_step(cast.acme)
    assert ("stopped early" in page, "/invite/wbi_" in page, Invite.objects.count()) == (True, True, FIRST_BATCH)


def test_a_bench_has_only_so_many_imports_running(cast):
    for _ in range(results.MAX_RUNNING):
        post(cast.partner, query="background=true")
    assert refusal(post(cast.ada.api)) == (429, "too_many_imports")
    assert post(cast.partner, bench="globex").status_code == 200


def test_what_a_caller_keeps_is_bounded_in_all_benches_together(cast):
    answer = post(cast.ben.api).json()
    Import.objects.update(size=results.MAX_KEPT_MIB * 2**20, tenant=cast.globex)
    assert refusal(post(cast.ben.api)) == (429, "too_many_imports")
    Import.objects.update(tenant=cast.acme)
    assert cast.ben.api.delete(f"{IMPORTS}/{answer['id']}").status_code == 204
    assert post(cast.ben.api).status_code == 200


def test_two_who_carry_on_one_import_write_each_row_once(committed_cast):
    run = started(committed_cast.ben, committed_cast.acme, 150)
    ended, _ = race(lambda: attend(run), lambda: attend(run))
    rows = results.report_of(ended).rows
    assert (Invite.objects.count(), links_are_those_stored(row.url for row in rows)) == (150, True)


def test_an_import_outlives_a_kill_of_the_server(committed_cast, twin):
    count = 4000
    run = attend(started(committed_cast.ben, committed_cast.acme, count), seconds=0)
    twin.start("serve", "--workers", "1")
    eventually(Invite.objects.exists)
    twin.kill()
    eventually(lambda: one_step(committed_cast.acme) or not Import.objects.get().is_running, 120)
    run.refresh_from_db()
    urls = [row.url for row in results.report_of(run).rows]
    assert (Invite.objects.count(), links_are_those_stored(urls)) == (count, True)
