"""One call to the hub, and its line in the access log and the metrics."""

import logging
import random
import re
import time
from dataclasses import dataclass, field

from django.conf import settings

from tenancy.origin import current_origin
from workbench.operations import metrics

logger = logging.getLogger("workbench.access")

NO_ROUTE = "other"

# AuthZEN has any id echoed. These are the ones that are safe in a header and in a log line.
_USABLE_ID = re.compile(r"[A-Za-z0-9_.:/+=@-]{1,200}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


@dataclass(slots=True, kw_only=True)
class Call:
    """What a transport knows of a call before anything in it has been verified."""

    method: str
    address: str
    # The route's pattern and never the path, which may hold a token and would make the metrics' labels endless.
    route: str = NO_ROUTE
    authorization: str | None = None
    session_key: str | None = None
    # The id or slug that the call names.
    bench: str | None = None
    request_id: str = ""
    arrived: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        if not (self.request_id and _USABLE_ID.fullmatch(self.request_id)):
            self.request_id = f"{random.getrandbits(64):016x}"

    def tag_logs(self) -> None:
        """Whatever this thread or task logs or audits from now on carries the call's id."""
        current_origin.set(self)

    def report(self, status: int, *, tenant_id: str | None = None, actor_id: str | None = None) -> None:
        config = settings.OPERATIONS
        method, seconds = self.method if self.method in _METHODS else "other", time.perf_counter() - self.arrived
        if config.metrics_token:
            metrics.observe(method, self.route, status, seconds)
        if config.access_log and (self.route != NO_ROUTE or status >= 400):
            facts = {"method": method, "route": self.route, "status": status, "ms": round(seconds * 1000, 1)}
            facts |= {name: value for name, value in (("tenant", tenant_id), ("actor", actor_id)) if value}
            self.tag_logs()
            logger.info("request", extra={"facts": facts})
