"""Conversations on PostgreSQL with two workers: 5,000 open streams in rooms of ten, and pages of a very long room."""

import asyncio
import json
import random
import re
import resource
import tempfile
import time
from collections import defaultdict
from statistics import median, quantiles

from benchmarks.dataset import HERE, LARGE, LARGE_TENANTS, PEOPLE, create_database, execute, loaded_hub, token_of
from benchmarks.load import family
from tests.support.postgres import throwaway_cluster

ROOM_SIZE, POSTS, POSTS_A_SECOND, REVOKED = 10, 400, 20, 20
ROOMS = range(1, LARGE_TENANTS + 1)


def path_of(room):
    return f"/api/tenants/tenant-{room}/workbenches/tnt_room{room}"


def token_in(room, place=0):
    return token_of(((room - 1) * LARGE + place) % PEOPLE + 1)


def bearer(room):
    return {"Authorization": f"Bearer {token_in(room)}"}


def time_pages(hub):
    """The median of the newest page, and of one from the middle, in the room of 100 and the room of 1,000,000."""
    cases = {(room, size, cursor): [] for room, size in ((1, 100), (2, 10**6)) for cursor in ("", size // 2 + 1)}
    with hub.client() as client:
        for _ in range(150):
            for (room, size, cursor), times in cases.items():
                began = time.perf_counter()
                response = client.get(f"{path_of(room)}/messages?cursor={cursor}", headers=bearer(room))
                times.append(time.perf_counter() - began)
                newest = cursor - 1 if cursor else size
                assert [int(row["parts"][0]["text"]) for row in response.json()["data"]] == [
                    newest - place for place in range(50)
                ]
    for (_, size, cursor), times in cases.items():
        yield f"{'Middle' if cursor else 'Newest'} page of {size:,} messages", f"{median(times) * 1000:.1f} ms"


class Listener(asyncio.Protocol):
    """One stream, which notes when each numbered post arrives and when the server ends it."""

    def __init__(self, room, place, arrivals):
        self.room, self.token, self.arrivals, self.unread = room, token_in(room, place), arrivals, b""
        self.opened, self.ended = asyncio.Future(), asyncio.Future()

    def connection_made(self, transport):
        self.transport = transport
        request = f"GET {path_of(self.room)}/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self.token}"
        transport.write(f"{request}\r\n\r\n".encode())

    def data_received(self, data):
        now = time.perf_counter()
        if not self.opened.done():
            self.opened.set_result(data[:12])
        if data.endswith(b"0\r\n\r\n"):
            self.ended.set_result(now)
        frames, _, self.unread = (self.unread + data).rpartition(b"\n\n")
        for number in re.findall(rb'"post (\d+)"', frames):
            self.arrivals[int(number)].append((self.room, now))


async def open_streams(hub, rooms, arrivals):
    listeners = []
    for room in rooms:
        group = [Listener(room, place, arrivals) for place in range(ROOM_SIZE)]
        for listener in group:
            await asyncio.get_running_loop().create_connection(lambda made=listener: made, "127.0.0.1", hub.port)
        assert {await listener.opened for listener in group} == {b"HTTP/1.1 200"}
        listeners += group
    return listeners


async def time_deliveries(hub, rooms, arrivals, count):
    """Milliseconds from the start of each POST to its arrival on each stream of the room."""
    arrivals.clear()
    sent, chosen = {}, random.Random(1).choices(rooms, k=count)

    # On bare sockets, since an HTTP library would use as much of the two cores as the server does.
    async def post(number, room):
        await asyncio.sleep(number / POSTS_A_SECOND)
        body = json.dumps({"parts": [{"kind": "text", "text": f"post {number}"}]})
        headers = f"Authorization: Bearer {token_in(room)}\r\nContent-Type: application/json\r\n"
        headers += f"Content-Length: {len(body)}"
        reader, writer = await asyncio.open_connection("127.0.0.1", hub.port)
        sent[number] = time.perf_counter()
        writer.write(f"POST {path_of(room)}/messages HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n\r\n{body}".encode())
        assert await reader.readexactly(12) == b"HTTP/1.1 201"
        writer.close()

    await asyncio.gather(*(post(number, room) for number, room in enumerate(chosen)))
    deadline = time.monotonic() + 60
    while sum(map(len, arrivals.values())) < count * ROOM_SIZE and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    for number, room in enumerate(chosen):
        assert [heard_in for heard_in, _ in arrivals[number]] == [room] * ROOM_SIZE, (number, arrivals[number])
    return [(moment - sent[number]) * 1000 for number in sent for _, moment in arrivals[number]]


def footprint(hub):
    processes = family(hub.process.pid)
    clients = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    return (
        sum(process.memory_full_info().pss for process in processes) / 1e6,
        sum(process.num_threads() for process in processes),
        execute(hub.settings["DATABASE_URL"], clients)[0][0],
    )


async def cpu_share(*pids, seconds=5):
    families = [family(pid) for pid in pids]

    def used():
        return [sum(sum(process.cpu_times()[:2]) for process in group if process.is_running()) for group in families]

    before = used()
    await asyncio.sleep(seconds)
    return [(after - earlier) / seconds for earlier, after in zip(before, used(), strict=True)]


async def measure_streams(hub, postgres_pid):
    arrivals = defaultdict(list)
    idle_memory = footprint(hub)[0]
    listeners = await open_streams(hub, ROOMS[:5], arrivals)
    await time_deliveries(hub, ROOMS[:5], arrivals, 100)
    _, few_threads, few_connections = footprint(hub)
    listeners += await open_streams(hub, ROOMS[5:], arrivals)
    await asyncio.sleep(3)
    server_cpu, database_cpu = await cpu_share(hub.process.pid, postgres_pid)
    delays = await time_deliveries(hub, ROOMS, arrivals, POSTS)
    memory, threads, connections = footprint(hub)

    assert not any(listener.ended.done() for listener in listeners)
    closings = []
    for listener in listeners[:: len(listeners) // REVOKED]:
        await asyncio.sleep(0.13)
        digest = f"encode(sha256('{listener.token}'), 'hex')"
        execute(hub.settings["DATABASE_URL"], f"DELETE FROM tenancy_token WHERE digest = {digest}")
        closings.append((listener.ended, time.perf_counter()))
    slowest = max([await asyncio.wait_for(ended, 30) - revoked_at for ended, revoked_at in closings])
    for listener in listeners:
        listener.transport.close()
    return [
        (f"Memory over idle, with {len(listeners):,} streams", f"{memory - idle_memory:.0f} MB"),
        ("Threads, with 50 streams and with all", f"{few_threads}, {threads}"),
        ("Database connections, with 50 streams and with all", f"{few_connections}, {connections}"),
        ("Share of a core while all are quiet: server, PostgreSQL", f"{server_cpu:.0%}, {database_cpu:.0%}"),
        (
            f"Post to delivery at {POSTS_A_SECOND} posts a second: median, p99",
            f"{median(delays):.0f} ms, {quantiles(delays, n=100)[98]:.0f} ms",
        ),
        (f"Slowest of {REVOKED} quiet streams to close after revocation", f"{slowest:.2f} s"),
    ]


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with throwaway_cluster(shared_buffers="512MB") as cluster, tempfile.TemporaryDirectory() as directory:
        hub = loaded_hub(create_database(cluster, "workbench"), directory, HERE / "streams.sql")
        execute(cluster.url(), "CHECKPOINT")
        try:
            hub.start()
            postgres_pid = int((cluster.data / "postmaster.pid").read_text().split()[0])
            rows = [*time_pages(hub), *asyncio.run(measure_streams(hub, postgres_pid))]
        finally:
            hub.stop()
    print("| Measure | Result |\n|---|---|")
    for name, result in rows:
        print(f"| {name} | {result} |")


if __name__ == "__main__":
    main()
