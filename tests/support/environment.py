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


def without_hub_settings(environment):
    return {name: value for name, value in environment.items() if not name.startswith(_HUB_SETTINGS)}


def skips_are_failures():
    return bool(os.environ.get("TESTS_MUST_RUN"))


def skip_or_fail(reason):
    (pytest.fail if skips_are_failures() else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
