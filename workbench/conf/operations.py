"""The settings of logs, metrics, rate limits, gRPC, storage and pruning."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from workbench.conf.environment import Environment, fail
from workbench.conf.urls import url_with_secret

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class OperationsConfig:
    log_format: str
    access_log: bool
    token_rate: str
    # 0 is off.
    grpc_port: int
    audit_retention_days: int
    metrics_token: str = field(repr=False)
    storage: dict[str, Any] = field(repr=False)


def load_operations(env: Environment, *, local: bool) -> OperationsConfig:
    metrics_token = env.text("WORKBENCH_METRICS_TOKEN")
    if 0 < len(metrics_token) < MIN_TOKEN_LENGTH:
        fail("WORKBENCH_METRICS_TOKEN", "too short. Make one with `openssl rand -hex 32`.")
    token_rate = env.text("WORKBENCH_TOKEN_RATE_LIMIT")
    if token_rate and not re.fullmatch(r"[1-9]\d*/(s|m|h|second|minute|hour)", token_rate):
        fail("WORKBENCH_TOKEN_RATE_LIMIT", "write a rate such as 100/second or 1000/minute.")
    log_format = env.text("WORKBENCH_LOG_FORMAT", "text" if local else "json").lower()
    if log_format not in ("text", "json"):
        fail("WORKBENCH_LOG_FORMAT", "use text or json.")
    return OperationsConfig(
        log_format=log_format,
        access_log=env.switch("WORKBENCH_ACCESS_LOG", default=not local),
        token_rate=token_rate,
        grpc_port=env.number("WORKBENCH_GRPC_PORT", 0, maximum=65535),
        audit_retention_days=env.number("WORKBENCH_AUDIT_RETENTION_DAYS", 0, maximum=36_500),
        metrics_token=metrics_token,
        storage=_storage(env),
    )


def _storage(env: Environment) -> dict[str, Any]:
    name = "WORKBENCH_STORAGE_URL"
    if not env.text(name):
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    url, fix = url_with_secret(env, name), "use s3://bucket/prefix, with ?endpoint= and ?region= if needed."
    options = env.parsed(name, lambda _: _s3_options(url, env), fix)
    if not (find_spec("storages") and find_spec("boto3")):
        fail(name, "S3 needs more packages. Install Workbench with its `s3` extra.")
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}


def _s3_options(text: str, env: Environment) -> dict[str, Any]:
    url = urlsplit(text)
    query = dict(parse_qsl(url.query))
    if url.scheme != "s3" or not url.hostname or url.port or query.keys() - {"endpoint", "region"}:
        raise ValueError
    if bool(url.username) != bool(url.password):
        raise ValueError
    return {
        "bucket_name": url.hostname,
        "location": url.path.strip("/"),
        # Read here because boto3 does not read `.env`. Without any, it goes on to its files and the machine's role.
        "access_key": unquote(url.username or "") or env.text("AWS_ACCESS_KEY_ID") or None,
        "secret_key": unquote(url.password or "") or env.text("AWS_SECRET_ACCESS_KEY") or None,
        "security_token": None if url.username else env.text("AWS_SESSION_TOKEN") or None,
        "endpoint_url": query.get("endpoint") or env.text("AWS_ENDPOINT_URL_S3", env.text("AWS_ENDPOINT_URL")) or None,
        "region_name": query.get("region") or env.text("AWS_REGION", env.text("AWS_DEFAULT_REGION")) or None,
        "file_overwrite": False,
    }
