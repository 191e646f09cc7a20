from accesspolicy.actions.creation import create_bench
from tenancy.models import Tenant
from tests.support.telling import text_of

MOVE = "/t/team/settings/move/"


def offered(response):
    return [each.bench.slug for each in response.context["benches"]]


def grow(cast):
    team = create_bench(cast.ada.actor, name="Team", parent="acme")
    create_bench(cast.ada.actor, name="Below", parent="team")
    create_bench(cast.ada.actor, name="Zürich office", slug="zrh", parent="acme")
    cast.ada.join(cast.globex)
    return team


def test_only_benches_that_would_take_it_are_offered(cast):
    grow(cast)
    assert offered(cast.ada.browser.get(MOVE)) == ["zrh"]


def test_the_search_is_by_name(cast):
    grow(cast)
    assert offered(cast.olga.browser.get(MOVE, {"q": "zurich"})) == ["zrh"]


def test_a_long_list_is_cut_and_the_rest_is_found_by_search(cast):
    grow(cast)
    for number in range(12):
        create_bench(cast.olga.actor, name=f"Shop {number}")
    first = cast.olga.browser.get(MOVE)
    assert "shop-11" not in offered(first)
    assert "Search to find the others" in text_of(first)
    assert offered(cast.olga.browser.get(MOVE, {"q": "shop 11"})) == ["shop-11"]


def test_an_owner_who_may_not_move_it_is_told_why(cast):
    assert "owner or admin of its present parent" in text_of(cast.ada.browser.get("/t/acme/settings/move/"))


def test_picking_moves(cast):
    team, office = grow(cast), Tenant.objects.get(slug="zrh")
    assert cast.ada.browser.post(MOVE, {"parent_id": office.id}).status_code == 302
    team.refresh_from_db()
    assert team.parent == office


def test_a_move_to_where_it_is_does_not_say_moved(cast):
    grow(cast)
    text = text_of(cast.ada.browser.post(MOVE, {"parent_id": "acme"}, follow=True))
    assert "Team is under Acme already." in text
    assert "Moved" not in text
