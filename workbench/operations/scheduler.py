"""Runs the periodic jobs."""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, connection, reset_queries

from workbench.operations.jobs import Job

logger = logging.getLogger(__name__)

# Jobs that run at least this often have a thread of their own, so that they never wait behind an hourly one.
FREQUENT = timedelta(seconds=10)


def start_jobs(jobs: Sequence[Job], stopping: threading.Event) -> list[threading.Thread]:
    groups = [[job for job in jobs if job.every <= FREQUENT], [job for job in jobs if job.every > FREQUENT]]
    threads = [
        threading.Thread(target=_run, args=[group, stopping], name="jobs", daemon=True) for group in groups if group
    ]
    for thread in threads:
        thread.start()
    return threads


def _run(jobs: Sequence[Job], stopping: threading.Event) -> None:
    next_runs, failing = dict.fromkeys(jobs, 0.0), set[Job]()
    while not stopping.is_set():
        job = min(next_runs, key=next_runs.__getitem__)
        wait = next_runs[job] - time.monotonic()
        if wait > FREQUENT.total_seconds():
            connection.close()
        if stopping.wait(max(wait, 0)):
            break
        next_runs[job] = time.monotonic() + job.every.total_seconds()
        try:
            reset_queries()
            job.run()
            failing.discard(job)
        except Exception as error:
            outage = isinstance(error, DatabaseError | InterfaceError)
            if not (outage and job in failing):
                logger.error("The job %s failed: %s", job.run, error, exc_info=not outage)
            failing.add(job)
            connection.close()
    connection.close()
