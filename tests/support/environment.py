import os
import socket
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]

_HUB_SETTINGS = (
    "WORKBENCH_",
    "PORT",
    "AWS_",
    "ALLOW_",
    "DATABASE_URL",
    "CACHE_URL",
    "EMAIL_URL",
    "DEFAULT_FROM_EMAIL",
    "SECRET_KEY",
    "CREDENTIAL_ENCRYPTION_KEY",
    "ORG_SLUG",
    "OPERATOR_TENANT_ID",
    "DEBUG",
    "DJANGO_",
)

_SILENT_NAME_SERVER = socket.socket(type=socket.SOCK_DGRAM)
_SILENT_NAME_SERVER.bind(("127.0.0.1", 0))


def without_hub_settings(environment):
    """But for a name server on loopback that never answers, so that no test can ask a real one about a domain."""
    rest = {name: value for name, value in environment.items() if not name.startswith(_HUB_SETTINGS)}
    return rest | {"WORKBENCH_DNS_SERVERS": f"127.0.0.1:{_SILENT_NAME_SERVER.getsockname()[1]}"}


def skips_are_failures():
    return bool(os.environ.get("TESTS_MUST_RUN"))


def skip_or_fail(reason):
    (pytest.fail if skips_are_failures() else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
