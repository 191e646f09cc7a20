"""Groups on invites, and in the import and the export."""

import csv
import io

import pytest

from accesspolicy.roster.importing import attend, start_import
from accesspolicy.roster.members_csv import members_csv
from accesspolicy.roster.planning import Options, plan_import
from accesspolicy.roster.reading.people import read_people
from tenancy.models import AuditEvent, Membership
from tests.support.api import refusal
from tests.support.grants import grant
from tests.support.groups import group_names, make_group

T = "tenants/acme"


def invite(person, *groups):
    return person.api.post(f"{T}/invites", {"groupIds": [group.id for group in groups]})


def accept(person, made):
    return person.api.post("invites/accept", {"token": made.json()["token"]})


def people(text):
    return read_people(io.BytesIO(text.encode()))


def planned(cast, person, *cells):
    text = "Email,Groups\n" + "".join(f'p{number}@example.com,"{cell}"\n' for number, cell in enumerate(cells))
    return plan_import(person.access(cast.acme), people(text), Options())


def test_an_invite_puts_its_newcomer_in_its_groups(cast):
    made = invite(cast.ben, make_group(cast.root, "Billing", "allow manage invoice:*", inherit=True))
    assert accept(cast.nia, made).status_code == 200
    assert group_names(cast.nia.membership(cast.acme)) == ["Billing"]
    assert AuditEvent.objects.get(action="group.member_added").after["via"] == "invite"


def test_an_admin_cannot_join_a_group_by_their_own_invite(cast):
    assert accept(cast.ben, invite(cast.ben, make_group(cast.acme, "Support"))).status_code == 200
    assert group_names(cast.ben.membership(cast.acme)) == []


def test_an_invite_gives_nothing_that_its_maker_lacks(cast):
    assert refusal(invite(cast.ben, make_group(cast.acme, "Approvers", "allow approve *"))) == (403, "owner_required")


def test_inviting_is_not_enough_to_give_groups(cast):
    grant(cast, "allow", "manage", "invites")
    assert refusal(invite(cast.cy, make_group(cast.acme, "Support"))) == (403, "forbidden")


def test_an_invite_takes_no_group_of_another_bench(cast):
    for group in make_group(cast.globex, "Theirs"), make_group(cast.root, "Kept"):
        assert refusal(invite(cast.ada, group)) == (400, "unknown_group")


def test_an_invite_pauses_once_its_group_allows_more_than_its_maker_may(cast):
    support = make_group(cast.acme, "Support")
    made = invite(cast.ben, support)
    cast.ada.api.post(f"{T}/grants", {"groupId": support.id, "effect": "allow", "action": "pay", "resource": "*"}, 201)
    assert refusal(accept(cast.nia, made)) == (409, "invite_paused")


def test_a_deleted_group_is_left_out(cast):
    gone, kept = make_group(cast.acme, "Gone"), make_group(cast.acme, "Kept")
    made = invite(cast.ben, gone, kept)
    cast.ada.api.delete(f"{T}/groups/{gone.id}", 204)
    accept(cast.nia, made)
    assert group_names(cast.nia.membership(cast.acme)) == ["Kept"]


def test_the_invite_page_offers_the_groups_that_the_viewer_may_give(cast):
    support = make_group(cast.acme, "Support")
    make_group(cast.acme, "Approvers", "allow approve *")
    form = cast.ben.browser.get("/t/acme/invites/new/").context["form"]
    assert list(form.fields["group_ids"].choices) == [(support.id, "Support")]


@pytest.mark.parametrize("cell", ["Billing; Sales, East", " billing ;SALES, EAST;", "Billing\nSales, East"])
def test_a_cell_lists_groups_as_people_type_them(cast, cell):
    make_group(cast.acme, "Billing"), make_group(cast.acme, "Sales, East")
    assert list(planned(cast, cast.ben, cell).rows[0].groups.values()) == ["Billing", "Sales, East"]


def test_commas_separate_groups_too(cast):
    make_group(cast.acme, "Billing"), make_group(cast.acme, "Support")
    assert list(planned(cast, cast.ben, "Billing, Support").rows[0].groups.values()) == ["Billing", "Support"]


def test_a_mistyped_or_forbidden_group_is_its_rows_error(cast):
    make_group(cast.acme, "Viewer", "deny write *"), make_group(cast.acme, "Approvers", "allow approve *")
    mistyped, forbidden, fine = planned(cast, cast.ben, "Veiwer", "Approvers", "Viewer").rows
    assert [row.outcome for row in (mistyped, forbidden, fine)] == ["error", "error", "invite"]
    assert "“Veiwer”" in mistyped.message
    assert "Only an owner" in forbidden.message


def test_a_bench_with_no_groups_leaves_the_column_out_and_says_so(cast):
    report = planned(cast, cast.ben, "Everyone")
    assert report.rows[0].outcome == "invite"
    assert "Groups column" in report.notes[0]


def test_an_import_of_accounts_fills_groups(cast):
    make_group(cast.acme, "Billing")
    file = people("email,groups\nnew@example.com,Billing\n")
    attend(start_import(cast.olga.access(cast.acme), file, Options(accounts=True)))
    assert group_names(Membership.objects.get(user__email="new@example.com")) == ["Billing"]


def test_an_export_reads_back_whatever_the_groups_are_called(cast):
    names = ["=Sum", "A; B", "A", "B", "Sales, East"]
    for name in names:
        make_group(cast.acme, name, members=[cast.cy])
    access = cast.ada.access(cast.acme)
    attend(start_import(access, people("email,groups\nnew@example.com,A\n"), Options()))
    text = "".join(members_csv(access, include_invited=True).pieces)
    cells = {row["email"]: row["groups"] for row in csv.DictReader(io.StringIO(text.lstrip("\ufeff")))}
    assert cells["new@example.com"] == "A"
    assert sorted(planned(cast, cast.ada, cells[cast.cy.email]).rows[0].groups.values()) == sorted(names)
