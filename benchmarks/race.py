"""Races the hub against its peers: one PostgreSQL, one data set, two workers each, alternating rounds, medians."""

import argparse
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks import contenders
from benchmarks.contenders import BATCH, INVITE
from benchmarks.dataset import execute
from benchmarks.load import Result, measure, verify
from benchmarks.sign_ins import EXCHANGE, REFRESH
from benchmarks.ways_in import CHECK, MEMBERS, STANDS_FOR, TENANTS
from tests.support.postgres import throwaway_cluster

OPERATIONS = [CHECK, MEMBERS, TENANTS, INVITE, BATCH, EXCHANGE, REFRESH]
HUB, PUBLIC_HUB, CERBOS = "Workbench", "Workbench, logging", "Cerbos"
PEERS = ["better-auth", "django-organizations"]


def rows_of(operation):
    return [operation, *(name for name, shared in STANDS_FOR.items() if shared == operation)]


def run_rounds(field, operations, rounds, seconds):
    results = defaultdict(list)
    for operation in operations:
        entered = [(name, each) for name in rows_of(operation) for each in field if name in each.operations]
        for name, contender in entered:
            verify(contender, contender.operations[name])
            # V8 takes a few seconds to compile its hot paths.
            measure(contender, contender.operations[name], 3 if contender.name == "better-auth" else 1)
        for round_ in range(rounds):
            first = round_ % len(entered)
            for name, contender in entered[first:] + entered[:first]:
                if name == INVITE:
                    execute(contender.server.settings["DATABASE_URL"], f"TRUNCATE {contender.invites_table} CASCADE")
                results[name, contender.name].append(measure(contender, contender.operations[name], seconds))
    return results


def report(results):
    medians = {key: Result(*map(median, zip(*rounds, strict=True))) for key, rounds in results.items()}
    columns = [HUB, PUBLIC_HUB, *PEERS, CERBOS]
    print(f"| Requests a second (p99 in ms) | {' | '.join(columns)} | Against the better peer |")
    print("|---" * (len(columns) + 2) + "|")
    for name in (name for operation in OPERATIONS for name in rows_of(operation)):
        peers = [medians[key] for peer in PEERS if (key := (STANDS_FOR.get(name, name), peer)) in medians]
        if peers and (name, HUB) in medians:
            row = [medians.get((name, contender)) for contender in columns]
            cells = " | ".join(f"{result.per_second:,.0f} ({result.p99_ms:.0f})" if result else "" for result in row)
            print(f"| {name} | {cells} | {row[0].per_second / max(peer.per_second for peer in peers):.1f}x |")
    if batches := medians.get((BATCH, HUB)):
        print(f"\nBatches of 1,000: {batches.per_second * 1000:,.0f} decisions a second")
    print()
    for (name, contender), rounds in results.items():
        spread = " ".join(f"{result.per_second:.0f}" for result in rounds)
        middle = medians[name, contender]
        print(f"{name}, {contender}: rounds {spread}; {middle.cpu_us:.0f} µs of CPU each; {middle.memory_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=OPERATIONS, default=OPERATIONS)
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = stack.enter_context(throwaway_cluster(shared_buffers="512MB", max_connections=200))
        field = []
        for prepare in contenders.ALL:
            field.append(prepare(cluster, stack.enter_context(tempfile.TemporaryDirectory())))
        field.append(contenders.with_access_log(field[0], PUBLIC_HUB))
        for contender in field:
            stack.callback(contender.server.stop)
            contender.server.start(*contender.arguments)
        # The operations that empty the table of sign-ins come last.
        operations = [name for name in OPERATIONS if name in options.only]
        report(run_rounds(field, operations, options.rounds, options.seconds))
        for contender in field:
            if CHECK in operations and CHECK in contender.operations:
                alone = measure(contender, contender.operations[CHECK], 2, connections=1)
                print(f"A lone caller's check, {contender.name}: {1000 / alone.per_second:.2f} ms")


if __name__ == "__main__":
    main()
