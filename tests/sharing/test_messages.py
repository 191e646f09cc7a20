"""Messages, read state, files, blocks and threads."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from sharing.chat.export import export_sections
from sharing.chat.messages import post_message
from sharing.chat.models import Blob, Event
from sharing.chat.parts import Draft
from sharing.chat.pruning import prune
from sharing.gate import open_conversation
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups
from tests.support.racing import race
from tests.support.rooms import POLL, QUESTION, text, texts, upload
from tests.support.streams import parse


@pytest.fixture
def stored_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


def backlog(api, path):
    return list(parse(api.get(f"{path}/stream?lastEventId=0").text.split("\n")))


def test_pages_run_newest_first_in_four_queries(cast, launch, django_assert_num_queries):
    for number in range(5):
        launch.say(str(number))
    api = cast.val.api
    with django_assert_num_queries(4):
        first = api.get(f"{launch.shared}/messages?limit=3", 200)
    second = api.get(f"{launch.shared}/messages?limit=3&cursor={first['nextCursor']}", 200)
    assert (texts(first["data"] + second["data"]), second["nextCursor"]) == (["4", "3", "2", "1", "0"], None)
    assert first["data"][0].keys() == {"id", "createdAt", "parts", "sender"}
    for cursor in ("x", "-1", "9" * 30, "²"):
        assert refusal(api.get(f"{launch.shared}/messages?cursor={cursor}")) == (400, "invalid_cursor")


def test_a_client_id_posts_once_for_each_sender(cast, launch):
    first = cast.dee.api.post(f"{launch.own}/messages", text("Once", clientId="a"), 201)
    assert cast.dee.api.post(f"{launch.shared}/messages", text("Twice", clientId="a"), 200) == first
    cast.ada.api.post(f"{launch.own}/messages", text("Mine", clientId="a"), 201)
    assert cast.val.api.get(f"{launch.shared}/read-state", 200)["unreadCount"] == 2


def test_racing_posts_are_numbered_without_gaps(committed_launch):
    cast = committed_launch.cast
    conversation = open_conversation(cast.ada.access(cast.acme), committed_launch.id)
    drafts = [Draft.model_validate(text("Hello", clientId=str(n % 4))) for n in range(8)]
    results = race(*[lambda draft=draft: post_message(conversation, draft) for draft in drafts])
    assert sum(created for _, created in results) == 4
    assert sorted(Event.objects.values_list("number", "position")) == [(n, n) for n in range(1, 5)]


def test_bad_and_oversized_messages_leave_nothing(cast, launch):
    def post(parts):
        return refusal(cast.ada.api.post(f"{launch.own}/messages", {"parts": parts}))

    assert post(text("é" * 33_000)["parts"]) == (413, "too_large")
    for parts in [
        [],
        text(" \n\u200b")["parts"],
        text("a\x00")["parts"],
        [{"kind": "html", "text": "a"}],
        [{"kind": "file", "blobId": "blb_0"}],
        [POLL, POLL],
        [{**POLL, "options": ["Same", "Same"]}],
        [{**POLL, "id": "a/b"}],
        [{**QUESTION, "options": []}],
    ]:
        assert post(parts)[0] == 400, parts
    assert not Event.objects.exists()
    assert cast.val.api.get(f"{launch.shared}/read-state", 200)["unreadCount"] == 0
    launch.say("a" * 65_000)


def test_any_text_comes_back_unchanged_and_stays_text(cast, launch):
    @settings(max_examples=25)
    @given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00")))
    def check(words):
        words = f"<img src=x>\n\nevent: chat.settings\r\ndata: {words}"
        launch.say(words)
        assert texts(cast.val.api.rows(f"{launch.shared}/messages?limit=1")) == [words]
        assert backlog(cast.val.api, launch.shared)[-1].data["parts"][0]["text"] == words

    check()
    page = cast.val.browser.get(f"/t/globex/workbenches/{launch.id}/").text
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x" not in page


def test_unread_counts_match_a_plain_count(cast, launch):
    people = [(cast.ada.api, launch.own), (cast.val.api, launch.shared)]

    @settings(max_examples=20)
    @given(st.lists(st.tuples(st.sampled_from([0, 1]), st.none() | st.integers(0, 20)), max_size=10))
    def check(steps):
        posted, seen = [], [0, 0]
        with transaction.atomic():
            for who, place in steps:
                api, path = people[who]
                if place is None or not posted:
                    posted.append((who, api.post(f"{path}/messages", text("Hello"), 201)["id"]))
                else:
                    api.put(f"{path}/read-state", {"lastSeenId": posted[place % len(posted)][1]}, 200)
                    seen[who] = max(seen[who], place % len(posted) + 1)
            for who, (api, path) in enumerate(people):
                unread = sum(author != who for author, _ in posted[seen[who] :])
                last_seen = posted[seen[who] - 1][1] if seen[who] else None
                assert api.get(f"{path}/read-state", 200) == {"lastSeenId": last_seen, "unreadCount": unread}
                assert api.get(path, 200)["unreadCount"] == unread
            transaction.set_rollback(True)

    check()


def test_a_file_is_a_download_through_its_own_workbench_only(cast, launch, stored_files):
    blob = upload(cast.val.api, launch.shared, b"<script>", "../évil page.html", "text/html").json()
    part = {"kind": "file", "blobId": blob["id"]}
    posted = cast.val.api.post(f"{launch.shared}/messages", {"parts": [part]}, 201)
    assert posted["parts"] == [{**part, "name": "évil page.html", "contentType": "text/html", "size": 8}]
    response = cast.ada.api.get(f"{launch.own}/blobs/{blob['id']}")
    assert b"".join(response.streaming_content) == b"<script>"
    assert response["Content-Disposition"].startswith("attachment")
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    other = f"tenants/acme/workbenches/{cast.ada.api.post('tenants/acme/workbenches', {'name': 'B'}, 201)['id']}"
    cast.ada.api.get(f"{other}/blobs/{blob['id']}", 404)
    assert refusal(cast.ada.api.post(f"{other}/messages", {"parts": [part]})) == (400, "unknown_blob")


def test_an_oversized_upload_leaves_nothing(cast, launch, stored_files):
    assert refusal(upload(cast.ada.api, launch.own, bytes(25 * 1024 * 1024 + 1))) == (413, "too_large")
    assert (stored_files(), Blob.objects.count()) == ([], 0)


def test_pruning_deletes_the_files_that_nothing_needs(cast, launch, stored_files):
    kept, _ = (upload(cast.ada.api, launch.own).json()["id"] for _ in range(2))
    cast.ada.api.post(f"{launch.own}/messages", {"parts": [{"kind": "file", "blobId": kept}]}, 201)
    assert (prune(), len(stored_files())) == (0, 2)
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert (prune(), [path.name for path in stored_files()]) == (1, [kept])
        cast.ada.api.delete("tenants/acme", 204)
        finish_cleanups()
    assert (prune(), stored_files()) == (1, [])


def test_a_poll_counts_one_answer_a_person(cast, launch):
    message = cast.ada.api.post(f"{launch.own}/messages", {"parts": [POLL]}, 201)["id"]
    route = f"messages/{message}/blocks/when/responses"
    cast.val.api.post(f"{launch.shared}/{route}", {"answer": "Friday"}, 200)
    cast.dee.api.post(f"{launch.own}/{route}", {"answer": "Friday"}, 200)
    changed = cast.dee.api.post(f"{launch.shared}/{route}", {"answer": "Monday"}, 200)
    assert changed == {"tally": {"Monday": 1, "Friday": 1}, "total": 2, "own": "Monday"}
    assert cast.ada.api.get(f"{launch.own}/{route}", 200) == {**changed, "own": None}
    assert refusal(cast.val.api.post(f"{launch.shared}/{route}", {"answer": "Never"})) == (400, "invalid_answer")
    cast.val.api.post(f"{launch.shared}/messages/{message}/blocks/other/responses", {"answer": "Monday"}, 404)


def test_only_its_author_reads_the_answers_to_a_question(cast, launch):
    message = cast.val.api.post(f"{launch.shared}/messages", {"parts": [QUESTION]}, 201)["id"]
    route = f"messages/{message}/blocks/why/responses"
    cast.dee.api.post(f"{launch.own}/{route}", {"answer": "zqbecausezq"}, 200)
    assert cast.ada.api.get(f"{launch.own}/{route}", 200) == {"tally": {}, "total": 1, "own": None}
    (answer,) = cast.val.api.get(f"{launch.shared}/{route}", 200)["answers"]
    assert (answer["sender"]["name"], answer["answer"]) == ("Dee", "zqbecausezq")
    assert "zqbecausezq" in cast.val.browser.get(f"/t/globex/workbenches/{launch.id}/").text
    exported = [list(rows) for rows in export_sections(cast.ada.access(cast.acme)).values()]
    page = cast.ada.browser.get(f"/t/acme/workbenches/{launch.id}/").text
    assert "zqbecausezq" not in f"{backlog(cast.ada.api, launch.own)}{exported}{page}"


def test_threads_and_the_purpose_stay_in_the_owning_bench(cast, launch, stored_files):
    ada, root, blob = cast.ada.api, launch.say("Topic")["id"], upload(cast.ada.api, launch.own).json()["id"]
    parts = [*text("zqasidezq")["parts"], POLL, {"kind": "file", "blobId": blob}]
    reply = ada.post(f"{launch.own}/threads", {"messageId": root, "parts": parts}, 201)
    responses = f"messages/{reply['id']}/blocks/when/responses"
    ada.post(f"{launch.own}/{responses}", {"answer": "Monday"}, 200)
    ada.patch(f"{launch.own}/settings", {"purpose": "zqasidezq"}, 200)
    assert cast.dee.api.rows(f"{launch.own}/threads/{root}") == [reply]
    assert [(row["id"], row["replyCount"]) for row in ada.rows(f"{launch.own}/threads")] == [(root, 1)]
    assert len(backlog(ada, launch.own)) == 4
    ada.post(f"{launch.own}/threads", text("Deeper", messageId=reply["id"]), 404)

    for person, path, page in [
        (cast.val, launch.shared, f"/t/globex/workbenches/{launch.id}/"),
        (cast.gia, launch.guest, f"/w/{launch.id}/"),
    ]:
        (only,) = person.api.rows(f"{path}/messages")
        assert "replyCount" not in only
        assert person.api.get(path, 200)["unreadCount"] == 1
        events = backlog(person.api, path)
        assert [event.kind for event in events] == ["chat.message", "chat.settings"]
        person.api.get(f"{path}/{responses}", 404)
        person.api.get(f"{path}/blobs/{blob}", 404)
        pages = [
            person.browser.get(page + q).text for q in ("", f"messages/?only={reply['id']}", f"messages/?thread={root}")
        ]
        assert "zqasidezq" not in f"{events}{pages}"


def test_the_export_holds_what_the_caller_can_open(cast, launch, django_assert_num_queries):
    launch.say("Hello")
    access = cast.ada.access(cast.acme)
    with django_assert_num_queries(0):
        sections = export_sections(access)
    exported = json.loads(json.dumps({name: list(rows) for name, rows in sections.items()}))
    assert texts(exported["messages"]) == ["Hello"]
    assert [len(exported[name]) for name in ("workbenches", "participants", "trust", "shares")] == [1, 3, 1, 1]
    operators = export_sections(cast.olga.access(cast.acme))
    assert (len(list(operators["workbenches"])), list(operators["messages"])) == (1, [])
