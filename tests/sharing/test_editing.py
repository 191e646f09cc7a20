"""Editing and deleting messages."""

import json
import re

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils.html import escape
from hypothesis import given, settings
from hypothesis import strategies as st

from sharing.chat.export import export_sections
from sharing.chat.links import linked
from sharing.chat.models import Answer, Blob, Event, ThreadState
from sharing.chat.pruning import discard_orphaned_files
from sharing.models import Workbench
from tests.support.api import refusal
from tests.support.rooms import POLL, text, texts, upload
from tests.support.streams import parse


def replay(person, path):
    return list(parse(person.api.get(f"{path}/stream?lastEventId=0").content.decode().split("\n")))


def with_file(api, path, *parts):
    blob_id = upload(api, path, name="secret.txt").json()["id"]
    return blob_id, {"parts": [*parts, {"kind": "file", "blobId": blob_id}]}


def test_an_edit_replaces_the_text_and_keeps_the_rest(cast, launch):
    posted = cast.val.api.post(f"{launch.shared}/messages", {"parts": [*text("Tpyo")["parts"], POLL]}, 201)
    edited = cast.val.api.patch(f"{launch.shared}/messages/{posted['id']}", {"text": "Typo"}, 200)
    assert edited == {**posted, "parts": [*text("Typo")["parts"], POLL], "editedAt": edited["editedAt"]}
    assert cast.ada.api.rows(f"{launch.own}/messages") == [edited]


def test_a_replay_gives_only_the_last_wording(cast, launch):
    path = f"{launch.own}/messages/{launch.say('First')['id']}"
    for words in ("Second", "Third", "Third"):
        cast.ada.api.patch(path, {"text": words}, 200)
    events = replay(cast.gia, launch.guest)
    assert [(event.kind, event.id) for event in events] == [("chat.message", "1"), ("chat.edited", "3")]
    assert texts(event.data for event in events) == ["Third", "Third"]


def test_not_even_the_rooms_owner_edits_anothers_message(cast, launch):
    posted = cast.gia.api.post(f"{launch.guest}/messages", text("Mine"), 201)
    assert refusal(cast.ada.api.patch(f"{launch.own}/messages/{posted['id']}", {"text": "No"})) == (403, "author_only")


@pytest.mark.parametrize(("words", "status"), [(" ", 400), ("x" * 66_000, 413)], ids=["blank", "long"])
def test_an_edit_has_the_limits_of_a_post(cast, launch, words, status):
    assert cast.ada.api.patch(f"{launch.own}/messages/{launch.say('Hi')['id']}", {"text": words}).status_code == status


def test_nothing_gives_back_what_was_deleted(cast, launch):
    ada, poll = cast.ada.api, {**POLL, "options": ["secret one", "secret two"]}
    blob_id, draft = with_file(ada, launch.own, *text("secret")["parts"], poll)
    draft["clientId"] = "once"
    message_id = ada.post(f"{launch.own}/messages", draft, 201)["id"]
    path, file = f"{launch.own}/messages/{message_id}", Blob.objects.get().path
    ada.patch(path, {"text": "secret, edited"}, 200)
    ada.post(f"{path}/blocks/when/responses", {"answer": "secret one"}, 200)
    for _ in range(2):
        ada.delete(path, 204)

    events = replay(cast.ada, launch.own)
    assert [event.kind for event in events] == ["chat.message", "chat.deleted"]
    assert (events[0].data["parts"], events[1].data) == ([], {"messageId": message_id})
    exported = {name: list(rows) for name, rows in export_sections(cast.ada.access(cast.acme)).items()}
    repeated = ada.post(f"{launch.own}/messages", draft, 200)
    assert "secret" not in str([exported, repeated, *Event.objects.values(), *Answer.objects.values()])
    assert ada.get(f"{launch.own}/blobs/{blob_id}").status_code == 404
    assert refusal(ada.patch(path, {"text": "Back"})) == (409, "message_deleted")
    discard_orphaned_files()
    assert not default_storage.exists(file)


def test_deleting_gives_back_the_storage(cast, launch):
    path = f"{launch.own}/messages/{launch.say('x' * 30_000)['id']}"
    cast.ada.api.patch(path, {"text": "y" * 40_000}, 200)
    cast.ada.api.delete(path, 204)
    assert 0 < Workbench.objects.get().log_bytes < 1500


def test_only_a_manager_deletes_anothers_message_and_that_is_audited(cast, launch):
    message_id = cast.gia.api.post(f"{launch.guest}/messages", text("Spam"), 201)["id"]
    for person, path in ((cast.dee, launch.own), (cast.val, launch.shared)):
        assert refusal(person.api.delete(f"{path}/messages/{message_id}")) == (403, "forbidden")
    cast.ada.api.delete(f"{launch.own}/messages/{message_id}", 204)
    event = cast.ada.api.rows("tenants/acme/audit-events")[0]
    assert event["action"] == "workbench.message_deleted"
    assert "Spam" not in json.dumps(event)


def test_nobody_manages_a_dm(cast):
    dm = cast.cy.api.post("tenants/acme/dms", {"principalId": cast.ada.membership(cast.acme).id}, 201)["id"]
    path = f"tenants/acme/workbenches/{dm}/messages"
    assert cast.ada.api.delete(f"{path}/{cast.cy.api.post(path, text('Hi'), 201)['id']}").status_code == 403


def test_reposting_a_file_and_deleting_that_leaves_the_original(cast, launch):
    blob_id, draft = with_file(cast.ada.api, launch.own)
    cast.ada.api.post(f"{launch.own}/messages", draft, 201)
    cast.gia.api.delete(
        f"{launch.guest}/messages/{cast.gia.api.post(f'{launch.guest}/messages', draft, 201)['id']}", 204
    )
    assert cast.ada.api.get(f"{launch.own}/blobs/{blob_id}").status_code == 200


def test_a_file_that_only_a_reply_still_holds_is_hidden_from_visitors(cast, launch):
    blob_id, draft = with_file(cast.ada.api, launch.own)
    root = cast.ada.api.post(f"{launch.own}/messages", draft, 201)["id"]
    cast.ada.api.post(f"{launch.own}/threads", {**draft, "messageId": root}, 201)
    cast.ada.api.delete(f"{launch.own}/messages/{root}", 204)
    assert cast.ada.api.get(f"{launch.own}/blobs/{blob_id}").status_code == 200
    assert cast.gia.api.get(f"{launch.guest}/blobs/{blob_id}").status_code == 404


def test_visitors_hear_nothing_of_a_change_to_a_reply(cast, launch):
    reply = cast.ada.api.post(f"{launch.own}/threads", text("Ours", messageId=launch.say("Hi")["id"]), 201)["id"]
    cast.ada.api.patch(f"{launch.own}/messages/{reply}", {"text": "Still ours"}, 200)
    assert [event.kind for event in replay(cast.val, launch.shared)] == ["chat.message"]
    assert cast.val.api.get(f"{launch.shared}/messages/{reply}").status_code == 404


def test_the_migration_counts_what_was_stored_before(cast, launch):
    def counted():
        return [
            list(Blob.objects.values_list("in_messages", "in_replies")),
            list(Event.objects.order_by("number").values_list("message_id")),
            sorted(ThreadState.objects.values_list("thread_id", "person")),
        ]

    _, draft = with_file(cast.ada.api, launch.own, POLL)
    root = cast.ada.api.post(f"{launch.own}/messages", draft, 201)["id"]
    cast.dee.api.post(f"{launch.own}/threads", {**draft, "messageId": root}, 201)
    cast.dee.api.post(f"{launch.own}/messages/{root}/blocks/when/responses", {"answer": "Monday"}, 200)
    expected = counted()
    Blob.objects.update(in_messages=0, in_replies=0)
    Event.objects.update(message_id=None)
    ThreadState.objects.all().delete()
    loader, name = MigrationLoader(connection), ("chat", "0005_count_uses")
    loader.get_migration(*name).operations[0].code(loader.project_state(name).apps, None)
    assert counted() == expected


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("See https://example.com/a.", "https://example.com/a"),
        ("(http://example.com/A_(b))", "http://example.com/A_(b)"),
        ("https://example.com/?a=1&copy=2", "https://example.com/?a=1&amp;copy=2"),
        ('https://example.com/"onclick=x', "https://example.com/"),
        ("javascript:alert(1) and http://", None),
    ],
)
def test_web_addresses_become_links(words, address):
    assert re.findall(r'href="(.*?)"', linked(words)) == ([address] if address else [])


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["http://", "a.b", "<i>", "&amp;", '"', "'", "(", ")", " ", "{0}"])).map("".join))
def test_linking_adds_links_and_changes_no_text(words):
    assert re.sub(r'<a href="http[^"<]*"[^<>]*>|</a>', "", linked(words)) == escape(words)
