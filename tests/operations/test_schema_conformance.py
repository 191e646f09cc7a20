"""Requests generated from the hub's own OpenAPI schema, sent to a real server with every kind of credential.

No answer may be a server error, or differ from the schema in status, content type or body. `FUZZ_EXAMPLES` is the
number of requests generated for each operation, and `FUZZ_SEED` picks other ones:

    FUZZ_EXAMPLES=50 FUZZ_SEED=7 python -m tests.support.postgres pytest tests/operations/test_schema_conformance.py
"""

import copy
import itertools
import json
import os
import random
import re
from datetime import timedelta
from urllib.parse import parse_qsl

import hypothesis
import pytest
import requests
import schemathesis
from django.db import connection, transaction
from django.utils import timezone
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from accesspolicy.sso.models import Domain
from accesspolicy.sso.presenters import domain_data
from tenancy.actions.tokens import issue
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import TokenKind
from tenancy.outbox.models import Webhook
from tests.permissions import all_tables
from tests.support.identity_providers import name_server
from tests.support.receivers import Receiver

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")
# Values that a schema allows and a database or a calendar may not, which random generation seldom reaches.
AWKWARD = {
    int: [0, -1, 2**31 - 1, 2**31, 2**63 - 1, 2**63, 2**64 - 1, 1e100],
    str: ["", " ", "x" * 300, "x" * 5000, "İ" * 100, "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z", "%s", "\u2028"],
    dict: [{}, {"n": 1e100}, {"n": -1e19}, {"": [1e308, 5e-324]}],
}


class Snapshot:
    """Puts every row back, so that no request is turned away because of what an earlier one changed."""

    def __init__(self):
        self.tables = connection.introspection.table_names()
        self.run('CREATE TEMPORARY TABLE "saved_{0}" AS SELECT * FROM "{0}"')

    def run(self, *templates):
        statements = [template.format(table) for template in templates for table in self.tables]
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in [";".join(statements)] if connection.vendor == "postgresql" else statements:
                cursor.execute(statement)

    def restore(self):
        self.run('DELETE FROM "{0}"', 'INSERT INTO "{0}" SELECT * FROM "saved_{0}"')

    def drop(self):
        self.run('DROP TABLE "saved_{0}"')


def credentials(cast):
    """Headers, by the name that the permission tables give the caller."""

    def bearer(secret):
        return {"Authorization": f"Bearer {secret}"}

    def session(person):
        csrf = "a" * 32
        return {"Cookie": f"sessionid={person.browser.session.session_key}; csrftoken={csrf}", "X-CSRFToken": csrf}

    tomorrow = timezone.now() + timedelta(days=1)
    return {
        "anonymous": {},
        "operator": session(cast.olga),
        "owner": session(cast.ada),
        "admin": bearer(cast.ben.token),
        "agent": bearer(cast.agent.token.secret),
        "tenant token": bearer(issue(COMMAND_LINE, TokenKind.TENANT, "Tenant", tomorrow, tenant=cast.acme).secret),
        "partner": bearer(cast.partner_token.secret),
    }


def known_requests(cast, schema):
    """Each operation, with who may call it and the parts of a request that succeeds."""
    for table in all_tables():
        furnished = {"tenant": "acme", **table.furnish(cast)}

        def fill(text, values=furnished):
            return PLACEHOLDER.sub(lambda match: str(values[match[1]]), text)

        for name, route in table.API.items():
            method, pattern = name.split()
            # The first two are not in the schema, and the stream's answer has no end.
            if pattern in ("schema", "docs") or pattern.endswith("/stream"):
                continue
            parts = {
                "path_parameters": {
                    key: fill(route.params.get(key, f"<{key}>")) for key in PLACEHOLDER.findall(pattern)
                },
                "query": dict(parse_qsl(fill(route.query))),
            }
            if route.body is not None:
                parts |= {"body": json.loads(fill(json.dumps(route.body))), "media_type": "application/json"}
            yield schema["/api/" + PLACEHOLDER.sub(r"{\1}", pattern)][method], route.allowed, parts


def generated(operation, known):
    cases = []
    if not (list(operation.body) or list(operation.query)):
        return cases

    @hypothesis.seed(SEED)
    @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
    @hypothesis.given(hypothesis.strategies.one_of(*(operation.as_strategy(mode) for mode in GenerationMode)))
    def collect(case):
        # The schema's credentials and ids would be random, and so would get no further than 401 or 404.
        case.path_parameters, case.headers, case.cookies = dict(known["path_parameters"]), {}, {}
        cases.append(case)

    collect()
    return cases


def made_awkward(value, chance):
    """The value with one of its parts replaced."""
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        value, key = copy.copy(value), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = made_awkward(value[key], chance)
        return value
    return chance.choice(AWKWARD.get(type(value), AWKWARD[chance.choice(list(AWKWARD))]))


def cases_for(operation, known, chance):
    """A random body is mostly refused at its first field, so single fields are also tried in a body that is good."""
    for case in generated(operation, known):
        yield case
        if isinstance(case.body, dict) and isinstance(known.get("body"), dict):
            body = known["body"] | dict(chance.sample(list(case.body.items()), min(1, len(case.body))))
            for variant in (body, made_awkward(body, chance)):
                yield operation.Case(**known | {"body": variant})
        elif case.query:
            yield operation.Case(**known | {"query": known["query"] | made_awkward(dict(case.query), chance)})
    for name in known["path_parameters"] if EXAMPLES > 2 else ():
        odd = known["path_parameters"] | {name: chance.choice(["0", "9" * 30, "x" * 300, "é", "prn_", "tnt_x"])}
        yield operation.Case(**known | {"path_parameters": odd})


@pytest.fixture
def receiver():
    server = Receiver()
    yield server
    server.close()


@pytest.fixture
def zone():
    with name_server() as zone:
        yield zone


def test_every_answer_is_one_that_the_schema_describes(committed_cast, twin, receiver, zone, request):
    # With no worker nothing is sent, and the only address that a webhook ever has is the receiver's.
    twin.settings |= {
        "WORKBENCH_WORKER_IN_SERVER": "0",
        "WORKBENCH_WEBHOOK_PRIVATE_HOSTS": "127.0.0.1",
        "WORKBENCH_DNS_SERVERS": "{}:{}".format(*zone.address),
        "WORKBENCH_EXTRA_APPS": "tests.billing",
    }
    twin.start("serve", "--workers", "1")
    schema = schemathesis.openapi.from_url(f"{twin.url}/api/schema")
    callers, operations = credentials(committed_cast), list(known_requests(committed_cast, schema))
    Webhook.objects.update(url=receiver.url)
    Domain.objects.filter(verified=False).update(name="unproven.test")
    zone.publish(domain_data(Domain.objects.get(verified=False))["record"])
    snapshot, chance, http, faults, answers = Snapshot(), random.Random(SEED), requests.Session(), {}, []
    request.addfinalizer(snapshot.drop)
    reads = {op.path: (op, known) for op, _, known in operations if op.method.upper() == "GET"}

    def send(case, caller):
        if "/webhooks" in case.path and isinstance(case.body, dict) and "url" in case.body:
            case.body = case.body | {"url": receiver.url}
        if isinstance(case.body, dict) and "metadataUrl" in case.body:
            # The hub would fetch it at once. This one is refused as it is read.
            case.body = case.body | {"metadataUrl": "nowhere"}
        http.cookies.clear()
        response = case.call(session=http, headers=callers[caller], allow_redirects=False, timeout=30)
        answers.append((case.operation.label, caller, response.status_code))
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            sent = f"as {caller}: {case.path_parameters} {case.query} {case.body!r:.400}"
            faults.setdefault(f"{case.operation.label}: {group.exceptions[0]!s:.500}", sent)
        return response.status_code < 300

    def attempt(case, caller):
        succeeded = send(case, caller)
        if succeeded and case.method != "GET":
            # What was stored must also come back.
            if case.operation.path in reads:
                read, parts = reads[case.operation.path]
                send(read.Case(**parts), caller)
            snapshot.restore()
        return succeeded

    everyone = itertools.cycle(callers)
    for operation, allowed, known in operations:
        permitted = [caller for caller in callers if caller in allowed] or ["owner"]
        # The tables speak of sessions, and a user token may do less, so the first who is permitted may be refused.
        for caller in reversed(permitted):
            if attempt(operation.Case(**known), caller) and "tenant token" not in permitted:
                break
        attempt(operation.Case(**known), next(everyone))
        for case in cases_for(operation, known, chance):
            for caller in dict.fromkeys([chance.choice(permitted), next(everyone)]):
                attempt(case, caller)

    print(f"{len(answers)} requests to {len(operations)} operations")
    report = [f"{fault}\n  {sent}" for fault, sent in faults.items()]
    assert not faults, "\n\n".join([*report, *re.findall(r"^[\w.]+(?:Error|Exception)\b.*", twin.log, re.MULTILINE)])
    succeeded = {label for label, _, status in answers if status < 300}
    unreached = {op.label for op, allowed, _ in operations if allowed & callers.keys()} - succeeded
    # A bench's own webhook must have a public address, and this test gives out none.
    unreached.remove("POST /api/tenants/{tenant}/webhooks")
    assert not unreached, "\n".join(str(answer) for answer in answers if answer[0] in unreached)
    assert {caller for _, caller, status in answers if status < 300} >= callers.keys() - {"anonymous"}
    assert not receiver.requests
