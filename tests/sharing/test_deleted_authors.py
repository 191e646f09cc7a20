from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone

from sharing.chat import deleted_authors
from sharing.chat.models import DeletedAuthor, Event
from sharing.chat.pruning import prune
from tenancy.models import User
from tests.support.api import Api
from tests.support.cleanups import finish_cleanups
from tests.support.rooms import QUESTION, text
from tests.support.signup import sign_in


@pytest.fixture
def question(cast, launch):
    """Ada asks; Dee writes twice, replies in the thread, answers and types."""
    question, dee = cast.ada.api.post(f"{launch.own}/messages", {"parts": [QUESTION]}, 201)["id"], cast.dee.api
    dee.post(f"{launch.own}/messages", text("Hello"), 201)
    dee.post(f"{launch.shared}/messages", text("Again"), 201)
    dee.post(f"{launch.own}/threads", {"messageId": question, **text("Aside")}, 201)
    dee.post(f"{launch.own}/messages/{question}/blocks/why/responses", {"answer": "Because"}, 200)
    dee.post(f"{launch.own}/typing", status=202)
    return question


def senders(cast, launch, question):
    ada = cast.ada.api
    answers = ada.get(f"{launch.own}/messages/{question}/blocks/why/responses", 200)["answers"]
    rows = [*ada.rows(f"{launch.own}/messages"), *ada.rows(f"{launch.own}/threads/{question}"), *answers]
    return sorted(row["sender"]["name"] for row in rows)


def delete_dee(cast):
    api = Api(client=Client())
    sign_in(api.client, cast.dee.email)
    api.delete("me", 204)


ERASED = ["Ada", *["Deleted account"] * 4]


def test_messages_replies_and_answers_lose_the_name(cast, launch, question):
    delete_dee(cast)
    assert senders(cast, launch, question) == ERASED


def test_the_stream_and_the_page_lose_it_too(cast, launch, question):
    delete_dee(cast)
    stream = cast.ada.api.get(f"{launch.own}/stream?lastEventId=0").text
    page = cast.ada.browser.get(f"/t/acme/workbenches/{launch.id}/").text
    for shown in (stream, page):
        assert ("Deleted account" in shown, "Hello" in shown, "Dee" in shown) == (True, True, False)


def test_the_worker_finishes_a_long_history(cast, launch, question, monkeypatch):
    monkeypatch.setattr(deleted_authors, "BATCH", 1)
    delete_dee(cast)
    assert "Dee" in senders(cast, launch, question)
    finish_cleanups()
    assert senders(cast, launch, question) == ERASED


def test_the_worker_catches_a_post_that_raced_the_deletion(cast, launch, question, time_machine):
    post = Event.objects.filter(person=cast.dee.id, kind="chat.message").earliest("number")
    delete_dee(cast)
    post.save()
    assert "Dee" in senders(cast, launch, question)
    time_machine.move_to(timezone.now() + timedelta(hours=1))
    prune()
    finish_cleanups()
    assert senders(cast, launch, question) == ERASED
    assert not DeletedAuthor.objects.exists()


def test_the_upgrade_erases_accounts_that_were_deleted_before_it(cast, launch, question):
    cast.ada.api.post(f"{launch.own}/participants", {"principalId": cast.agent.member.id}, 201)
    cast.bot.post(f"{launch.own}/messages", text("Beep"), 201)
    # Stands for a version that erased nothing.
    User.objects.filter(id=cast.dee.id).update(provisioned=False)
    User.objects.filter(id=cast.dee.id).delete()
    assert "Dee" in senders(cast, launch, question)
    import_module("sharing.chat.migrations.0002_deleted_authors").erase_names(apps, None)
    assert senders(cast, launch, question) == sorted(["Bot", *ERASED])
