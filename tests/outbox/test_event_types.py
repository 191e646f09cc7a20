"""The catalogue of event types, and what a webhook may subscribe to."""

import ast
import re

import pytest

from tenancy.audit.catalogue import event_types
from tenancy.outbox.models import Webhook
from tests.support.environment import PROJECT
from workbench.operations.diagnosis import diagnose

URL = "https://app.example.com/hook"
TYPE = re.compile(r"[a-z_]+(\.[a-z_]+)+")


def literals(node):
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and TYPE.fullmatch(str(node.value)) else []


def types_in(source):
    """Those given to a function that records or announces, or kept in a variable for one."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and re.search("record|announce", ast.unparse(node.func), re.IGNORECASE):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            yield from (name for argument in arguments for name in literals(argument))
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("action", "event_type"):
            yield from literals(node.value)


def test_every_type_in_the_source_is_in_the_catalogue():
    """Types that are put together as the code runs are caught by `only_listed_event_types`, in every test."""
    files = [
        path
        for package in ("tenancy", "accesspolicy", "sharing", "workbench")
        for path in (PROJECT / package).rglob("*.py")
    ]
    found = {name for path in files for name in types_in(path.read_text())}
    assert {"member.joined", "member.left", "share.ended", "quota.threshold"} <= found
    assert not found - event_types().keys(), "List these in their app's event_types.py."


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("member.joind", "member.joined"),
        ("membr.joined", "member.joined"),
        ("members.*", "member.*"),
        ("uesr.created", "user.created"),
        ("member.joined.*", "member.*"),
        ("access-policy.updated", "access_policy.updated"),
    ],
)
def test_a_mistyped_type_is_refused_with_the_nearest(cast, typed, meant):
    hook = cast.partner.post("webhooks", {"url": URL}, 201)
    made = cast.partner.post("webhooks", {"url": URL, "events": [typed]}, 400)
    changed = cast.partner.patch(f"webhooks/{hook['id']}", {"events": [typed]}, 400)
    assert made["detail"] == changed["detail"] == f"No event has the type {typed}. Did you mean {meant}?"


def test_a_teams_own_families_pass(cast):
    cast.partner.post("webhooks", {"url": URL, "events": ["billing.*", "billing.invoice.created", "invoice.paid"]}, 201)


def test_a_stored_typo_is_reported_and_blocks_no_other_change(cast):
    hook = cast.partner.post("webhooks", {"url": URL}, 201)
    Webhook.objects.update(events="member.joind")
    cast.partner.patch(f"webhooks/{hook['id']}", {"events": ["member.joind"], "paused": True}, 200)
    assert [finding["level"] for finding in diagnose() if "member.joined?" in finding["message"]] == ["warning"]


def test_the_form_the_api_and_the_command_list_the_types(cast, command):
    assert b"<code>member.</code> joined, left" in cast.olga.browser.get("/admin/webhooks/new/").content
    assert "member.joined" in cast.partner.get("webhooks/event-types", 200)["types"]
    assert "member.joined" in command("webhook", "types").split()
