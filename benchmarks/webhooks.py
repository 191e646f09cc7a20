"""What one `worker` costs when idle, how fast it clears a backlog, and how it meets a database outage."""

import tempfile
import time

import psutil

from benchmarks.load import cpu_seconds
from tests.support.postgres import throwaway_cluster
from tests.support.receivers import Receiver
from tests.support.server import Deployment, eventually

EVENTS = 10_000
IDLE_SECONDS = 10
QUEUE = "from tenancy.outbox.events import announce_many; announce_many('a.b', '', ({{'n': n}} for n in range({})))"


def run(cluster, hub, receiver):
    secret = hub.run("webhook", "create", receiver.url, "--event", "a.b")
    hub.run("shell", "-c", QUEUE.format(EVENTS))
    worker = psutil.Process(hub.spawn("worker").process.pid)
    receiver.wait_for(1)
    started, cpu = time.monotonic(), cpu_seconds(worker.pid)
    eventually(lambda: len(receiver.requests) >= EVENTS, 90)
    seconds, cpu = time.monotonic() - started, cpu_seconds(worker.pid) - cpu
    assert sorted(request.verified(secret)["data"]["n"] for request in receiver.requests) == list(range(EVENTS))
    print(f"| Deliveries a second, to one receiver | {EVENTS / seconds:,.0f} |")
    print(f"| CPU for each | {cpu / EVENTS * 1000:.1f} ms |")

    time.sleep(1)
    cpu = cpu_seconds(worker.pid)
    time.sleep(IDLE_SECONDS)
    print(f"| CPU when idle | {(cpu_seconds(worker.pid) - cpu) / IDLE_SECONDS:.1%} |")
    print(f"| Memory | {worker.memory_info().rss / 2**20:.0f} MB |")

    cluster.stop("fast")
    time.sleep(3)
    cluster.start()
    hub.run("shell", "-c", QUEUE.format(1))
    queued = time.monotonic()
    receiver.wait_for(EVENTS + 1)
    print(f"| From queued to received, after a restart of the database | {time.monotonic() - queued:.1f} s |")


def main():
    with throwaway_cluster() as cluster, tempfile.TemporaryDirectory() as directory:
        hub = Deployment(directory, DATABASE_URL=cluster.url(), WORKBENCH_WEBHOOK_PRIVATE_HOSTS="127.0.0.1")
        receiver = Receiver(keep_alive=True)
        print("| One worker on PostgreSQL | |\n|---|---|")
        try:
            run(cluster, hub, receiver)
        finally:
            hub.stop()
            receiver.close()


if __name__ == "__main__":
    main()
