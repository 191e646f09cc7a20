"""Who reads a conversation, how they find it, what they have yet to read, and how they leave."""

from tenancy.models import Membership, Status, User
from tests.support.api import refusal
from tests.support.rooms import QUESTION, text
from tests.support.telling import agreeing, text_of


def words_on(person, path):
    return text_of(person.browser.get(path))


def suspend(person, bench):
    Membership.objects.filter(id=person.membership(bench).id).update(status=Status.SUSPENDED)


def test_the_header_counts_guests_and_share_members_for_everyone(cast, launch):
    status = f"workbenches/{launch.id}/status/"
    assert "2 participants from Acme · 1 guest · 2 from Globex" in words_on(cast.ada, f"/t/acme/{status}")
    assert "2 participants from Acme · 1 guest · 2 from Globex" in words_on(cast.val, f"/t/globex/{status}")
    assert "1 guest (you) · 2 from 1 other bench" in words_on(cast.gia, f"/w/{launch.id}/status/")
    assert cast.gia.api.get(f"{launch.guest}/audience", 200)["sharedWith"] == []


def test_someone_whom_the_owning_bench_suspends_is_no_longer_counted(cast, launch):
    suspend(cast.dee, cast.acme)
    audience = cast.ada.api.get(f"{launch.own}/audience", 200)
    assert (audience["participants"], audience["shareMembers"]) == (1, 1)
    assert "DeeMember No access now" in words_on(cast.ada, f"/t/acme/workbenches/{launch.id}/settings/")


def test_a_dm_names_its_host_and_says_when_the_other_has_left(cast):
    cy = cast.cy.membership(cast.acme).id
    dm = cast.ada.api.post("tenants/acme/dms", {"principalId": cy, "hostAgentId": cast.agent.member.id}, 201)["id"]
    status = f"/t/acme/workbenches/{dm}/status/"
    assert f"Only you and Cy, with the agent {cast.agent.member}" in words_on(cast.ada, status)
    cast.ada.api.delete(f"tenants/acme/members/{cy}", 204)
    assert "Cy has left Acme, and cannot read this." in words_on(cast.ada, status)


def test_who_has_access_lists_only_those_who_do(cast, launch):
    launch.let_in(cast.wes)
    suspend(cast.dee, cast.acme)
    suspend(cast.wes, cast.globex)
    page = words_on(cast.gus, f"/t/globex/connections/incoming/{launch.id}/")
    with_access, without = page.split("Who has access")[1].split("Add people")[0].split("without access now")
    names = ["Val", "Dee", "Wes"]
    assert [[name for name in names if name in part] for part in (with_access, without)] == [["Val"], ["Dee", "Wes"]]


def test_a_reply_is_unread_for_those_in_its_thread_until_they_mark_it(cast, launch):
    def unread(person):
        return person.api.get(launch.own, 200)["unreadReplies"]

    root = launch.say("Question")["id"]
    first, second = (cast.dee.api.post(f"{launch.own}/threads", text(n, messageId=root), 201)["id"] for n in "12")
    assert (unread(cast.ada), unread(cast.dee)) == (2, 0)
    assert cast.ada.api.rows(f"{launch.own}/messages")[0]["unreadReplies"] == 2
    marks = [
        cast.ada.api.put(f"{launch.own}/threads/{root}/read-state", {"lastSeenId": seen}, 200)["unreadReplies"]
        for seen in (first, second, first)
    ]
    assert marks == [1, 0, 0]
    cast.ada.api.post(f"{launch.own}/threads", text("Thanks", messageId=root), 201)
    assert (unread(cast.ada), unread(cast.dee)) == (0, 1)


def test_a_visitor_is_not_told_of_replies_to_their_message(cast, launch):
    root = cast.val.api.post(f"{launch.shared}/messages", text("Hello"), 201)["id"]
    cast.ada.api.post(f"{launch.own}/threads", text("Between us", messageId=root), 201)
    assert cast.val.api.get(launch.shared, 200)["unreadReplies"] == 0
    assert "unreadReplies" not in cast.val.api.rows(f"{launch.shared}/messages")[0]


def test_a_guest_and_a_share_member_leave_by_their_pages(cast, launch):
    assert cast.gia.browser.post(f"/w/{launch.id}/leave/").url == "/account/"
    assert cast.val.browser.post(f"/t/globex/workbenches/{launch.id}/leave/").url == "/t/globex/workbenches/"
    assert [cast.gia.api.get(launch.guest).status_code, cast.val.api.get(launch.shared).status_code] == [404, 404]


def test_a_share_member_removes_nobody_but_themselves(cast, launch):
    paths = [f"{launch.shared}/share-members/{person.membership(cast.globex).id}" for person in (cast.dee, cast.val)]
    assert [cast.val.api.delete(path).status_code for path in paths] == [403, 204]


def test_the_owning_benchs_address_leads_visitors_to_their_own(cast, launch):
    address = f"/t/acme/workbenches/{launch.id}/"
    assert cast.gia.browser.get(address).url == f"/w/{launch.id}/"
    assert cast.val.browser.get(address).url == f"/t/globex/workbenches/{launch.id}/"
    assert cast.ada.browser.get(address.replace("acme", "globex")).url == address
    assert [person.browser.get(address).status_code for person in (cast.wes, cast.cy, cast.ian)] == [404] * 3


def test_a_guests_invite_names_the_bench(cast, launch, mailoutbox):
    cast.ada.api.post(f"{launch.own}/invites", {"email": "new@example.com", "send": True}, 201)
    assert "Join Launch at Acme" in mailoutbox[-1].subject
    assert "Launch at Acme as a guest" in mailoutbox[-1].body


def test_a_declined_offer_leaves_the_list_and_can_be_made_again(cast):
    def statuses():
        sides = ((cast.ada, "acme"), (cast.gus, "globex"))
        return [[row["status"] for row in person.api.rows(f"tenants/{slug}/federation")] for person, slug in sides]

    cast.ada.api.post("tenants/acme/federation", {"targetTenantId": "globex"}, 201)
    cast.gus.browser.post(f"/t/globex/connections/trust/{cast.acme.id}/decline/")
    assert statuses() == [["declined"], []]
    cast.ada.api.post("tenants/acme/federation", {"targetTenantId": "globex"}, 200)
    assert statuses() == [["waiting"], ["offered"]]


def test_a_bench_that_declined_can_change_its_mind(cast, command):
    command("trust", "add", "acme", "globex")
    command("trust", "decline", "globex", "acme")
    assert command("trust", "add", "globex", "acme", "--json")["status"] == "mutual"
    assert cast.gus.api.post("tenants/globex/federation/acme/decline", {}).status_code == 404


def test_an_owner_lets_members_make_workbenches_but_not_benches(cast):
    allow, room = {"membersCreateWorkbenches": True}, {"name": "Mine"}
    assert refusal(cast.ben.api.patch("tenants/acme/access-policy", allow)) == (403, "owner_required")
    assert refusal(cast.cy.api.post("tenants/acme/workbenches", room)) == (403, "tenancy_creation_forbidden")
    cast.ada.api.patch("tenants/acme/access-policy", allow, 200)
    cast.cy.api.post("tenants/acme/workbenches", room, 201)
    assert refusal(cast.cy.api.post("tenants", {**room, "parentId": "acme"})) == (403, "tenancy_creation_forbidden")


def test_the_move_page_offers_only_benches_that_would_take_the_room(cast, launch):
    cast.ada.join(cast.globex, "owner")
    cast.ada.join(cast.initech, "owner")
    cast.ada.api.patch("tenants/initech/access-policy", {"tenancyCreation": "none"}, 200)
    offered = cast.ada.browser.get(f"/t/acme/workbenches/{launch.id}/move/").context["benches"]
    assert [each.bench for each in offered] == [cast.globex]


def test_a_move_says_first_what_it_ends_and_never_claims_to_have_moved_nothing(cast, launch):
    cast.ada.join(cast.globex, "owner")
    page = f"/t/acme/workbenches/{launch.id}/move/"
    assert "is in Acme already" in cast.ada.browser.post(page, {"new_parent_tenant_id": "acme"}).text
    told = cast.ada.browser.post(page, {"new_parent_tenant_id": cast.globex.id})
    assert "1 share will end" in told.text
    assert "1 participant from outside Globex will be removed" in told.text
    moved = cast.ada.browser.post(page, agreeing(told, new_parent_tenant_id=cast.globex.id))
    assert moved.url == "/t/globex/workbenches/"


def test_a_sender_with_no_name_shows_by_address_only_to_those_who_may_see_it(cast, launch):
    User.objects.filter(id=cast.dee.id).update(name="")
    cast.dee.api.post(f"{launch.own}/messages", text("Hello"), 201)
    messages = f"workbenches/{launch.id}/messages/"
    assert cast.dee.email in words_on(cast.ada, f"/t/acme/{messages}")
    assert "Unnamed member" in words_on(cast.val, f"/t/globex/{messages}")


def test_a_guest_with_no_name_shows_by_address_only_to_the_owning_bench(cast, launch):
    User.objects.filter(id=cast.gia.id).update(name="")
    cast.gia.api.post(f"{launch.guest}/messages", text("Hello"), 201)
    room, guest_id = f"workbenches/{launch.id}", cast.gia.user.memberships.get(tenant_id=launch.id).id
    for page in ("messages/", f"participants/{guest_id}/remove/"):
        assert cast.gia.email in words_on(cast.ada, f"/t/acme/{room}/{page}")
    assert cast.gia.email not in words_on(cast.dee, f"/t/acme/{room}/messages/")


def test_an_answer_and_a_share_show_someone_with_no_name_by_address(cast, launch):
    User.objects.filter(id=cast.dee.id).update(name="")
    asked = cast.ada.api.post(f"{launch.own}/messages", {"parts": [QUESTION]}, 201)
    assert (
        cast.dee.api.post(f"{launch.own}/messages/{asked['id']}/blocks/why/responses", {"answer": "So"}).status_code
        < 300
    )
    assert cast.dee.email in words_on(cast.ada, f"/t/acme/workbenches/{launch.id}/messages/")
    assert cast.dee.email in words_on(cast.gus, "/t/globex/connections/")
    assert cast.dee.email not in words_on(cast.ada, "/t/acme/connections/")
