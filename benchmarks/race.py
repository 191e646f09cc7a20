"""Races the hub against two peers: one PostgreSQL, one data set, two workers each, alternating rounds, medians."""

import argparse
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks import contenders
from benchmarks.contenders import BATCH, CHECK, INVITE, MEMBERS, TENANTS
from benchmarks.dataset import execute
from benchmarks.load import Result, measure, verify
from benchmarks.sign_ins import EXCHANGE, REFRESH
from tests.support.postgres import throwaway_cluster

RACED = [CHECK, MEMBERS, TENANTS, INVITE, EXCHANGE, REFRESH]


def run_rounds(field, names, rounds, seconds):
    results = defaultdict(list)
    for name in names:
        entered = [contender for contender in field if name in contender.operations]
        for contender in entered:
            verify(contender, contender.operations[name])
            # V8 takes a few seconds to compile its hot paths.
            measure(contender, contender.operations[name], 3)
        for round_ in range(rounds):
            first = round_ % len(entered)
            for contender in entered[first:] + entered[:first]:
                if name == INVITE:
                    execute(contender.server.settings["DATABASE_URL"], f"TRUNCATE {contender.invites_table} CASCADE")
                results[name, contender.name].append(measure(contender, contender.operations[name], seconds))
    return results


def report(field, results):
    medians = {key: Result(*map(median, zip(*rounds, strict=True))) for key, rounds in results.items()}
    hub, *peers = [contender.name for contender in field]
    print(f"| Requests a second (p99 in ms) | {' | '.join([hub, *peers])} | Against the better peer |")
    print("|---" * (len(field) + 2) + "|")
    for name in (name for name in RACED if (name, hub) in medians):
        row = [medians.get((name, contender)) for contender in (hub, *peers)]
        cells = " | ".join(f"{result.per_second:,.0f} ({result.p99_ms:.0f})" if result else "none" for result in row)
        print(f"| {name} | {cells} | {row[0].per_second / max(peer.per_second for peer in row[1:] if peer):.1f}x |")
    if batches := medians.get((BATCH, hub)):
        print(f"\nBatches of 1,000: {batches.per_second * 1000:,.0f} decisions a second")
    print()
    for (name, contender), rounds in results.items():
        spread = " ".join(f"{result.per_second:.0f}" for result in rounds)
        middle = medians[name, contender]
        print(f"{name}, {contender}: rounds {spread}; {middle.cpu_us:.0f} µs of CPU each; {middle.memory_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--only", nargs="+", choices=[*RACED, BATCH], default=[*RACED, BATCH])
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = stack.enter_context(throwaway_cluster(shared_buffers="512MB"))
        field = []
        for prepare in (contenders.workbench, contenders.better_auth, contenders.django_organizations):
            contender = prepare(cluster, stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(contender.server.stop)
            contender.server.start(*contender.arguments)
            field.append(contender)
        report(field, run_rounds(field, options.only, options.rounds, options.seconds))


if __name__ == "__main__":
    main()
