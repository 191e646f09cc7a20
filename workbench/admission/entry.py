"""One process's pools of threads, and the way into them."""

import sys
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import TypeVar

from django.db import close_old_connections

from tenancy.errors import Refusal
from workbench.admission import callers
from workbench.admission.batching import Batcher
from workbench.admission.callers import Caller
from workbench.admission.calls import Call
from workbench.admission.memory import return_large_blocks
from workbench.admission.pools import Place, Pool
from workbench.admission.rates import limit_rate

T = TypeVar("T")

# For cheap work that an office or a product's backend asks for in bursts from one address.
MAX_WAITING_BY_ADDRESS = 1024
# The status that nginx logs for it.
CLIENT_LEFT = 499
# A check needs the interpreter about ten times, and by default would wait 5 ms each time for each thread that computes.
SWITCH_SECONDS = 0.0005


class Work(Enum):
    """Each kind has a pool of its own, so that none can delay another."""

    QUICK = auto()
    SIGN_IN = auto()
    OUTBOUND = auto()
    # Waits on a host that a customer chose.
    CUSTOMERS_HOST = auto()
    BULK = auto()
    PROBE = auto()


class Admission:
    def __init__(self) -> None:
        sys.setswitchinterval(SWITCH_SECONDS)
        return_large_blocks()
        self.batcher = Batcher()
        self.pools = {
            Work.QUICK: Pool("quick", threads=8, reserved=2, standby=False),
            # Few, because hashing a password takes 100 MB.
            Work.SIGN_IN: Pool("sign-in", threads=2, reserved=1),
            Work.OUTBOUND: Pool("outbound", threads=4, reserved=2),
            # Many, because they only wait. So none keeps its database connection between jobs.
            Work.CUSTOMERS_HOST: Pool("customers-host", threads=12, reserved=9, standby_seconds=0),
            Work.BULK: Pool("bulk", threads=3, reserved=2),
            Work.PROBE: Pool("probe", threads=1, reserved=0),
        }

    async def identify(self, call: Call) -> Caller:
        if caller := callers.recall(call):
            return caller
        with self.cheap_place(call) as place:
            try:
                return await self.read(place, partial(callers.identify, call))
            except Exception:
                # The call itself will meet the same fault, such as a database that is away, and answer for it.
                return callers.anonymous(call)

    async def read(self, place: Place, work: Callable[[], T]) -> T:
        """For work that changes nothing: on the event loop if it can be done there, or else on a thread."""
        if self.batcher.usable:
            try:
                return await self.batcher.run(work, place.shares)
            except Refusal:
                raise
            except Exception:
                pass
        return await place.submit(partial(tidily, work)).result

    def cheap_place(self, call: Call) -> Place:
        """Apart from the address's own share, which its pages may have used up."""
        caller = Caller(f"cheap {callers.anonymous(call).key}")
        return self.pools[Work.QUICK].place(caller, max_waiting=MAX_WAITING_BY_ADDRESS)

    async def serve(self, call: Call, work: Callable[[], T], kind: Work = Work.QUICK) -> T:
        """For a transport without Django's middleware, such as gRPC. Cancel it when the client leaves."""

        def admitted() -> T:
            call.tag_logs()
            limit_rate(call)
            return work()

        caller = callers.anonymous(call)
        status = CLIENT_LEFT
        try:
            caller = await self.identify(call)
            with self.pools[kind].place(caller) as place:
                result = await place.submit(partial(tidily, admitted)).result
            status = 200
            return result
        except Exception as error:
            status = error.status if isinstance(error, Refusal) else 500
            raise
        finally:
            call.report(status, tenant_id=caller.bench_id, actor_id=caller.actor_id)
            note_outcome(call, status)


def note_outcome(call: Call, status: int) -> None:
    """A caller who was turned away may have lost their token or their place in the bench."""
    if status in (401, 403, 404):
        callers.forget(call)


def tidily(work: Callable[[], T]) -> T:
    """Drops a connection that the work broke, as Django does at the end of a request."""
    try:
        return work()
    finally:
        close_old_connections()
