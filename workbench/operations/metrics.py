"""Prometheus metrics, summed over the workers of one node."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from filelock import BaseFileLock, FileLock, Timeout

from tenancy.errors import NotFound, Unauthenticated
from tenancy.rest.problems import refused

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
# A lock is released once nothing refers to it.
_held: list[BaseFileLock] = []


def share_between_workers(port: int) -> None:
    """Call before the workers start: prometheus_client decides how to keep its values when it is imported."""
    # Nodes may share the data directory, a port and even a host name. Each holds a lock on its own folder while it
    # runs, so a folder whose lock is free was left by a node that has ended.
    folders = settings.HUB.data_dir / "metrics"
    folders.mkdir(exist_ok=True)
    with FileLock(folders / "starting"):
        for lock in folders.glob("*.lock"):
            with suppress(Timeout):
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink(missing_ok=True)
        directory = Path(tempfile.mkdtemp(prefix=f"{port}-", dir=folders))
        _held.append(FileLock(directory.with_suffix(".lock")))
        _held[-1].acquire()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(directory)


@cache
def _instruments() -> tuple[Any, Any]:
    from prometheus_client import Counter, Histogram

    # In no registry of this process: the view collects from the files that all workers write.
    labels = ["method", "route"]
    return (
        Counter("workbench_requests", "Requests answered.", [*labels, "status"], registry=None),
        Histogram("workbench_request_seconds", "Time to answer.", labels, buckets=_BUCKETS, registry=None),
    )


def observe(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _instruments()
    requests.labels(method, route, status).inc()
    durations.labels(method, route).observe(seconds)


@require_safe
def view(request: HttpRequest) -> HttpResponse:
    token = settings.OPERATIONS.metrics_token
    if not token or "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return refused(NotFound())
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        return refused(Unauthenticated())
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest, multiprocess

    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
