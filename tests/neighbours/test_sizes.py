"""Lists, exports and stream batches are bounded in bytes, and lose no row for it."""

import html
import json
import re

import pytest
from django.utils import timezone

from sharing.chat.stream.reading import BATCH_BYTES, Position, heads, read_batch
from tenancy.db import sizes
from tenancy.db.sizes import PAGE_BYTES, in_chunks
from tenancy.models import AuditEvent
from tests.support.rooms import text

LARGE = 60_000
COUNT = 40


@pytest.fixture
def catalog(cast):
    for number in range(COUNT):
        cast.ada.api.post("tenants/acme/catalog", {"name": f"entry-{number:02}", "data": {"x": "y" * LARGE}}, 201)


@pytest.fixture
def room(cast):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Launch"}, 201)["id"]
    for number in range(COUNT):
        cast.ada.api.post(f"tenants/acme/workbenches/{room}/messages", long_message(number), 201)
    return room


def long_message(number):
    return {"parts": text(f"{number:02}" + "x" * (LARGE // 4))["parts"] * 4}


def pages_of(api, path):
    pages, cursor = [], ""
    while cursor is not None:
        page = api.get(f"{path}?limit=200&cursor={cursor}", 200)
        pages.append(page["data"])
        cursor = page["nextCursor"]
    return pages


def assert_bounded_and_whole(pages):
    assert max(len(json.dumps(page)) for page in pages) < 1.05 * PAGE_BYTES
    assert len({row["id"] for page in pages for row in page}) == sum(map(len, pages)) == COUNT


def test_catalog_pages(cast, catalog):
    assert_bounded_and_whole(pages_of(cast.ada.api, "tenants/acme/catalog"))


def test_message_pages(cast, room):
    assert_bounded_and_whole(pages_of(cast.ada.api, f"tenants/acme/workbenches/{room}/messages"))


def test_a_row_larger_than_a_page_comes_alone(cast):
    AuditEvent.objects.filter(tenant_id=cast.globex.id).update(after={"x": "y" * 2 * PAGE_BYTES})
    pages = pages_of(cast.gus.api, "tenants/globex/audit-events")
    assert [len(page) for page in pages] == [1] * AuditEvent.objects.filter(tenant_id=cast.globex.id).count()


def test_an_admin_list_of_large_rows_comes_in_parts(cast, catalog):
    parts, query = [], ""
    while query is not None:
        page = cast.ada.browser.get(f"/t/acme/catalog/{query}").text
        parts.append(re.findall(r"<strong>(entry-\d+)", page))
        query = next(map(html.unescape, re.findall(r'href="([^"]*)">Next<', page)), None)
    assert max(map(len, parts)) <= PAGE_BYTES // LARGE
    assert [name for part in parts for name in part] == [f"entry-{number:02}" for number in range(COUNT)]


def test_stream_batches(room):
    position, head, frames = Position(0, 0), heads([room])[room], []
    while position != head:
        batch = read_batch(room, position, head)
        position = batch.end
        frames.append(batch.for_owners)
    assert max(map(len, frames)) < 1.05 * BATCH_BYTES
    assert b"".join(frames).count(b"event: chat.message") == COUNT


@pytest.mark.parametrize(("rows", "budget"), [(1, 10**6), (2, 10**6), (5, 10**6), (500, 1), (500, 900)])
def test_chunks_give_each_row_once_even_when_times_tie(cast, monkeypatch, rows, budget):
    monkeypatch.setattr(sizes, "CHUNK_ROWS", rows)
    monkeypatch.setattr(sizes, "CHUNK_BYTES", budget)
    AuditEvent.objects.filter(tenant_id=cast.acme.id).update(created_at=timezone.now())
    events = AuditEvent.objects.all()
    assert list(in_chunks(events)) == list(events.order_by("created_at", "pk"))
    assert list(in_chunks(events.values("action"))) == list(events.order_by("created_at", "pk").values("action"))
