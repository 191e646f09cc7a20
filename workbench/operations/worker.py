"""Works the outbox, and runs the periodic jobs."""

import threading
import time
from collections.abc import Sequence

from workbench.operations.jobs import JOBS, Job
from workbench.operations.lanes import POLL_SECONDS, BenchesLane, OperatorsLane
from workbench.operations.scheduler import start_jobs

DRAIN_SECONDS = 5


class Worker:
    def __init__(self, jobs: Sequence[Job] = JOBS) -> None:
        self.jobs, self.stopping = jobs, threading.Event()
        # Two, so that nothing that benches' own webhooks do is in the way of the operator's.
        self.lanes = [OperatorsLane(), BenchesLane()]
        self.threads = [lane.thread for lane in self.lanes]

    def start(self) -> None:
        for thread in self.threads:
            thread.start()
        self.threads += start_jobs(self.jobs, self.stopping)

    def is_alive(self) -> bool:
        return all(lane.thread.is_alive() for lane in self.lanes)

    def stop(self) -> None:
        """Gives attempts a moment to finish. Any that do not are made again when their lease ends."""
        stop_by = time.monotonic() + DRAIN_SECONDS
        self.stopping.set()
        for lane in self.lanes:
            lane.stop_by = stop_by
            lane.wake_up.set()
        for thread in self.threads:
            thread.join(max(0, stop_by + POLL_SECONDS - time.monotonic()))
