import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tenancy.admin.permissions import in_plain_words
from tenancy.models import Grant, Group
from tests.support.groups import group_names, make_group, put_in


def run(*words):
    out = StringIO()
    call_command(*words, stdout=out, stderr=StringIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("allow read invoice:*", "May read any invoice"),
        ("allow approve invoice:42", "May approve invoice 42"),
        ("deny write *", "May not write anything"),
        ("allow manage invites", "May manage “Invites”"),
        ("deny * invoice:4*", "May not do anything to whatever matches invoice:4*"),
    ],
)
def test_a_grant_in_plain_words(rule, words):
    assert in_plain_words(Grant(**dict(zip(["effect", "action", "resource"], rule.split(), strict=True)))) == words


def test_an_inherited_groups_page_shows_this_benchs_members_only(cast):
    billing = make_group(cast.root, "Billing", "allow manage invoice:*", inherit=True)
    put_in(billing, cast.cy.membership(cast.acme)), put_in(billing, cast.gus.membership(cast.globex))
    page = cast.ben.browser.get(f"/t/acme/groups/{billing.id}/")
    assert [label for _, label, _ in page.context["members"]] == ["Cy"]
    assert "May manage any invoice" in page.text
    assert [group.size for group in cast.ben.browser.get("/t/acme/groups/").context["cl"].result_list] == [1]


def test_the_page_says_why_an_admin_cannot_give_a_group(cast):
    approvers = make_group(cast.acme, "Approvers", "allow approve *")
    page = cast.ben.browser.post(f"/t/acme/groups/{approvers.id}/", {"member": cast.cy.email})
    assert "Only an owner can put someone in" in page.text
    assert group_names(cast.cy.membership(cast.acme)) == []


def test_turning_inherit_off_on_the_page_warns_first(cast):
    billing = make_group(cast.root, "Billing", inherit=True)
    put_in(billing, cast.cy.membership(cast.acme))
    page = cast.olga.browser.post(f"/t/{cast.root.slug}/groups/{billing.id}/edit/", {"name": "Billing"})
    assert "This ends 1 membership" in page.text
    assert Group.objects.get().inherit


def test_an_explanation_names_whose_each_grant_is(cast):
    viewer = make_group(cast.acme, "Viewer", "deny write *", members=[cast.cy])
    run("grant", "add", "acme", "allow", "write", "invoice:1", "--role", "member")
    question = {"action": "write", "resource": "invoice:1", "userId": cast.cy.id, "explain": True}
    answer = cast.ada.api.post("tenants/acme/check", question, 200)
    assert answer["grant"]["subject"] == {"kind": "group", "id": viewer.id, "name": "Viewer"}
    assert answer["beaten"][0]["subject"] == {"kind": "role", "id": "member", "name": "All members"}


def test_commands_define_a_group_once_and_fill_it_below(cast):
    run("group", "create", cast.root.slug, "Billing", "--inherit")
    run("grant", "add", cast.root.slug, "allow", "approve", "invoice:*", "--group", "billing")
    run("group", "add", "acme", "Billing", cast.cy.email, "Bot")
    run("group", "remove", "acme", "Billing", "Bot")
    assert [member["name"] for member in json.loads(run("group", "members", "acme", "Billing", "--json"))] == ["Cy"]
    assert "group Billing" in run("grant", "list", "acme", "--group", "Billing")
    assert "by: allow approve on invoice:* (Billing)" in run("explain", "acme", cast.cy.email, "approve", "invoice:1")


def test_the_command_deletes_a_group_in_use_below_only_when_told_yes(cast):
    put_in(make_group(cast.root, "Billing", inherit=True), cast.cy.membership(cast.acme))
    with pytest.raises(CommandError, match="--yes"):
        run("group", "delete", cast.root.slug, "Billing")
    run("group", "delete", cast.root.slug, "Billing", "--yes")
    assert json.loads(run("group", "list", "acme", "--json")) == []


def test_the_lists_of_members_and_invites_show_groups(cast):
    support = make_group(cast.acme, "Night shift", members=[cast.cy])
    cast.ben.api.post("tenants/acme/invites", {"groupIds": [support.id]}, 201)
    for path in "members", "invites":
        assert "Night shift" in cast.ben.browser.get(f"/t/acme/{path}/").text
