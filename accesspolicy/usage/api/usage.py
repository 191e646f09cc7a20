from datetime import date
from typing import Annotated, Literal

from django.http import StreamingHttpResponse
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from accesspolicy.usage.actions import leases
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.billing.daily import DailyUseData, daily_csv, daily_report, days_between, parse_day
from accesspolicy.usage.engine.limits import Machine
from accesspolicy.usage.models import MAX_KEY_LENGTH
from accesspolicy.usage.presenters import LeaseData, lease_data
from accesspolicy.usage.protojson import Count
from accesspolicy.usage.report import CapsData, UsageData, caps_of, usage_of
from accesspolicy.usage.schema import Platform
from tenancy.rest.inputs import Body, Query
from tenancy.rest.views import TenantView, endpoint

MAX_CPU = 2**14
MAX_MEMORY_MB = 2**25

Key = Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH)]
Day = Annotated[date, BeforeValidator(parse_day)]
TimeToLive = Annotated[int, Field(ge=1, le=leases.MAX_TTL_SECONDS)]


class NewLease(Body):
    platform: Platform
    cpu: Annotated[int, Field(ge=1, le=MAX_CPU)]
    memory_mb: Annotated[int, Field(ge=1, le=MAX_MEMORY_MB)]
    kind: Literal["instance", "build"] = "instance"
    ttl_seconds: TimeToLive = leases.DEFAULT_TTL_SECONDS
    key: Key | None = None


class Renewal(Body):
    ttl_seconds: TimeToLive | None = None


class MeteredUse(Body):
    amount: Count
    key: Key | None = None


class Days(Query):
    # An empty variable in a billing script must not invoice this month instead.
    exact = ("from", "to")

    first: Day | None = Field(None, alias="from")
    last: Day | None = Field(None, alias="to")


class ReadingData(TypedDict):
    used: int
    max: int | None


class Leases(TenantView):
    @endpoint(status=201)
    def post(self, body: NewLease) -> LeaseData:
        """Hold capacity for one machine.

        Repeating a `key` returns the same lease. With no room, the answer is 409 `quota_exceeded`.
        """
        machine = Machine(body.platform, body.cpu, body.memory_mb)
        return lease_data(
            leases.acquire_lease(self.access, machine, kind=body.kind, ttl_seconds=body.ttl_seconds, key=body.key)
        )


class OneLease(TenantView):
    @endpoint()
    def delete(self, lease_id: str) -> None:
        """Release a lease."""
        leases.release_lease(self.access, lease_id)


class LeaseRenewal(TenantView):
    @endpoint()
    def post(self, lease_id: str, body: Renewal) -> LeaseData:
        """Hold a lease for its time to live from now."""
        return lease_data(leases.renew_lease(self.access, lease_id, ttl_seconds=body.ttl_seconds))


class Meter(TenantView):
    @endpoint()
    def post(self, name: str, body: MeteredUse) -> ReadingData:
        """Count use within the period, once for each `key`."""
        reading = count_use(self.access, name, body.amount, key=body.key)
        return {"used": reading.used, "max": reading.max}


class Usage(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self) -> UsageData:
        """Read each limit that binds a bench, and how much of it is used."""
        return usage_of(self.access)


class DailyUsage(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self, query: Days) -> DailyUseData:
        """Read what a bench and all under it used on each day, in UTC.

        `from` and `to` are both included. Without them it is this month.
        """
        return daily_report(self.access, days_between(query.first, query.last))


class DailyUsageExport(TenantView):
    admits_tenant_tokens = True

    @endpoint(media_type="text/csv")
    def get(self, query: Days) -> StreamingHttpResponse:
        """Download the use of each day as CSV."""
        return daily_csv(self.access, days_between(query.first, query.last)).response()


class Caps(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self) -> CapsData:
        """Read how much a bench holds, against each cap."""
        return caps_of(self.access)
