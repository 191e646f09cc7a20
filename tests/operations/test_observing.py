import dataclasses
import json
import logging
import sys
from datetime import timedelta

import boto3
from django.test import Client
from django.utils import timezone
from moto.server import ThreadedMotoServer

from tenancy.models import AuditEvent, Token
from tests.support.environment import free_port
from tests.support.server import eventually
from workbench.operations.logs import JSONFormatter, TextFormatter
from workbench.operations.pruning import prune

METRICS_TOKEN = "m" * 32


def test_metrics_logs_a_token_rate_and_s3(committed_cast, twin, tmp_path):
    cast, port = committed_cast, free_port()
    s3 = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    s3.start()
    try:
        endpoint = f"http://127.0.0.1:{port}"
        bucket = boto3.resource(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="k", aws_secret_access_key="s"
        ).Bucket("hub")
        bucket.create()
        twin.settings["WORKBENCH_STORAGE_URL"] = f"s3://k:s@hub/files?endpoint={endpoint}&region=us-east-1"
        hub = twin.start(
            WORKBENCH_METRICS_TOKEN=METRICS_TOKEN,
            WORKBENCH_LOG_FORMAT="json",
            WORKBENCH_ACCESS_LOG="1",
            WORKBENCH_TOKEN_RATE_LIMIT="12/hour",
        )
        ada = hub.client(cast.ada.token)
        room = ada.post("/api/tenants/acme/workbenches", json={"name": "Room"}).json()["id"]
        blobs = f"/api/tenants/acme/workbenches/{room}/blobs"
        blob = ada.post(blobs, files={"file": ("a.txt", b"Stored afar")}).json()["id"]
        assert ada.get(f"{blobs}/{blob}").content == b"Stored afar"
        assert [stored.key.startswith("files/") for stored in bucket.objects.all()] == [True]
        assert json.loads(hub.run("backup", "hub.zip", "--json"))["uploads"] == 1
    finally:
        s3.stop()

    # A connection each, so that both workers count some.
    assert [hub.client(cast.cy.token).get("/api/tenants/acme").status_code for _ in range(13)] == [200] * 12 + [429]
    assert (
        hub.client().get("/metrics").status_code
        == hub.client(cast.partner_token.secret).get("/metrics").status_code
        == 401
    )
    counted = 'workbench_requests_total{method="GET",route="/api/tenants/<tenant>",status="200"} 12.0'
    assert counted in hub.client(METRICS_TOKEN).get("/metrics").text

    assert ada.get("/api/tenants/acme", headers={"X-Request-ID": "given-id-1"}).headers["X-Request-ID"] == "given-id-1"
    line = json.loads(eventually(lambda: [line for line in hub.log.splitlines() if "given-id-1" in line])[0])
    assert (line["status"], line["tenant"], line["actor"]) == (200, cast.acme.id, cast.ada.id)


def test_metrics_are_off_without_a_token():
    assert Client().get("/metrics").status_code == 404


def test_no_log_line_holds_a_token():
    secrets = ["wbi_" + "a1" * 24, "/accounts/confirm-email/MQ:1vB2xY:" + "k" * 40, "/reset/key/usr_12-" + "b2" * 16]
    try:
        raise ValueError(secrets[0])
    except ValueError:
        record = logging.LogRecord("test", logging.ERROR, "", 0, "Failed: %s", (secrets,), sys.exc_info())
    for formatter in (JSONFormatter(), TextFormatter()):
        line = formatter.format(record)
        assert "ValueError" in line
        assert not [secret for secret in secrets if secret[-16:] in line]


def test_pages_carry_a_content_security_policy(cast):
    for response in (cast.ada.browser.get("/t/acme/"), Client().get("/accounts/login/"), Client().get("/nowhere")):
        assert "script-src 'self'" in response["Content-Security-Policy"]


def test_a_public_hub_passes_the_deployment_checks(deployment):
    public = {
        "WORKBENCH_BASE_URL": "https://hub.example.com",
        "WORKBENCH_TRUSTED_PROXIES": "1",
        "EMAIL_URL": "consolemail://",
        "SECRET_KEY": "0123456789abcdef" * 4,
        "CREDENTIAL_ENCRYPTION_KEY": "fedcba9876543210" * 4,
    }
    assert "no issues" in deployment.run("check", "--deploy", "--fail-level", "WARNING", **public)


def test_pruning_takes_expired_tokens_and_audit_events_only_when_told(cast, settings, time_machine):
    cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "For a day"}, 201)
    tokens, events = Token.objects.count(), AuditEvent.objects.count()
    time_machine.move_to(timezone.now() + timedelta(days=400))
    assert prune() == 1
    assert (Token.objects.count(), AuditEvent.objects.count()) == (tokens - 1, events)
    cast.ada.api.patch("tenants/acme", {"name": "Recent"}, 200)
    settings.OPERATIONS = dataclasses.replace(settings.OPERATIONS, audit_retention_days=365)
    assert prune() == events
    assert AuditEvent.objects.filter(action="tenant.updated").exists()
