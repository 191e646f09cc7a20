"""Plays a case beside the bystander, and holds the figures against the limits."""

import itertools
import time
from typing import NamedTuple

from django.db import connection, transaction

from accesspolicy.actions.creation import create_bench
from benchmarks.neighbours.bystander import Bystander, memory_mb, observing
from benchmarks.neighbours.client import Client
from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.db.bulk import insert_all
from tenancy.models import Tenant
from tests.support.cast import PASSWORD, Person

CHECK_SECONDS, SIGN_IN_SECONDS, SQLITE_WRITE_SECONDS, MEMORY_MB = 0.1, 1, 2, 600
HEADINGS = "Case | Check p99, ms | Sign-in, s | Make a bench, s | Sign up, s | Peak MB | MB after | The stranger"
# In the order in which they run, on one server.
CASES = {}

insert = transaction.atomic(insert_all)


def case(function):
    """A case lays out its data, yields, acts as the stranger, and yields a few words on how that went."""
    CASES[function.__name__] = function
    return function


class Customer(NamedTuple):
    owner: Person
    bench: Tenant

    @property
    def api(self):
        return f"/api/tenants/{self.bench.slug}"


class Stage:
    def __init__(self, hub, database, silent_issuer):
        self.silent_issuer = silent_issuer
        self.hub, self.database, self.misses, self.numbers = hub, database, [], itertools.count(2)
        self.bystander = self.customer(Person.create("bystander"))
        print(f"\n{database}\n\n| {HEADINGS} |\n{'|---' * 8}|", flush=True)

    def person(self):
        return Person(create_account(COMMAND_LINE, email=f"p{next(self.numbers)}@example.com", email_verified=True))

    def customer(self, owner=None):
        owner, bench = owner or self.person(), create_bench(COMMAND_LINE, name=f"Bench {next(self.numbers)}")
        owner.join(bench, "owner")
        return Customer(owner, bench)

    def member(self, bench, role="member"):
        person = self.person()
        person.join(bench, role)
        return person

    def client(self, person=None, **options):
        return Client(self.hub.port, person and person.token, **options)

    def clients(self, count, person=None, **options):
        return [self.client(person, **options) for _ in range(count)]

    def browser(self, person=None):
        """The headers that a browser would send."""
        csrf, session = "a" * 32, person.browser.session.session_key if person else ""
        return {"Cookie": f"csrftoken={csrf}; sessionid={session}", "X-CSRFToken": csrf}

    def within(self, limit, seconds, what):
        if seconds >= limit:
            self.misses.append(f"{self.case}: {what} took {seconds:.2f} s, against {limit} s")
        return f"{what} {seconds:.2f} s"

    def require(self, holds, what):
        if not holds:
            self.misses.append(f"{self.case}: {what}")

    def answers(self, statuses):
        self.require(all(status < 500 for status in statuses), f"the stranger got {dict(statuses)}")
        return ", ".join(f"{status} ({count:,})" for status, count in sorted(statuses.items()))

    def play(self, name, case):
        """A case that breaks off is a miss, and the rest still run."""
        try:
            self._play(name, case)
        except (AssertionError, OSError) as error:
            self.require(False, f"broke off with {error!r}")
            print(f"| `{name}` |{' |' * 6} Broke off |", flush=True)

    def _play(self, name, case):
        self.case, steps, (owner, bench) = name, case(self), self.bystander
        next(steps)
        if self.database == "postgresql":
            connection.cursor().execute("ANALYZE")
        # A new address each time, or the bystander would reach the limit on signups.
        who = Bystander(
            self.hub.port, f"127.0.1.{next(self.numbers) % 250}", owner.email, PASSWORD, owner.token, bench.id
        )
        with observing(who, self.hub.process.pid) as seen:
            began = time.monotonic()
            outcome = next(steps)
            time.sleep(max(0, began + 1.5 - time.monotonic()))
        steps.close()
        print(
            f"| `{name}` | {self.judged(seen)} | {memory_mb(self.hub.process.pid):.0f} | {outcome} |",
            flush=True,
        )

    def judged(self, seen):
        if "failure" in seen:
            self.require(False, f"the bystander got {seen['failure']}")
            return "failed | | | |"
        self.within(CHECK_SECONDS, seen["check"], "the bystander's check")
        if self.database == "postgresql":
            self.within(SIGN_IN_SECONDS, seen["sign_in"], "the bystander's sign-in")
        else:
            self.within(SQLITE_WRITE_SECONDS, max(seen["sign_in"], seen["bench"], seen["sign_up"]), "a write")
        self.require(seen["peak"] < MEMORY_MB, f"the server took {seen['peak']:.0f} MB")
        errands = (f"{seen[errand]:.2f}" for errand in ("sign_in", "bench", "sign_up"))
        return " | ".join([f"{seen['check'] * 1000:.0f}", *errands, f"{seen['peak']:.0f}"])
