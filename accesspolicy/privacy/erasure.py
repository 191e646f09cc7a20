"""The cleanup that takes a deleted person's name and addresses out of every table. Ids stay."""

from dataclasses import asdict

from django.contrib.sessions.models import Session

from accesspolicy.models import Invite
from accesspolicy.privacy import events, leftovers, records
from accesspolicy.privacy.contributions import contributed
from accesspolicy.privacy.steps import Sweep, addresses_in, through
from accesspolicy.privacy.traces import Traces
from accesspolicy.roster.models import ImportPart, Upload
from accesspolicy.scim.models import ScimCall, ScimUser
from accesspolicy.usage.models import Revision
from tenancy.cleanup.queue import State, Task
from tenancy.models import AuditEvent, Cleanup, KeptResult
from tenancy.outbox.models import Delivery, Payload

# In this order: what can still write about the person comes before where it would write.
_SWEEPS: dict[str, Sweep] = {
    "cleanups": through(Cleanup.objects.all, leftovers.clean_cleanups),
    "uploads": through(Upload.objects.all, leftovers.clean_uploads, 1),
    "imports": through(ImportPart.objects.all, leftovers.clean_imports, 5),
    "directory": through(ScimUser.objects.all, records.clean_directory),
    "directory requests": through(ScimCall.objects.all, addresses_in("path", "error")),
    "invites": through(Invite._base_manager.all, records.clean_invites),
    "policy history": through(Revision.objects.all, addresses_in("actor_label", "note")),
    "events": through(AuditEvent.objects.all, events.clean_events, 1000),
    "payloads": through(Payload.objects.all, events.clean_payloads),
    "deliveries": through(Delivery.objects.all, records.clean_deliveries),
    "kept results": through(KeptResult.objects.all, leftovers.clean_kept_results, 50),
    "sessions": through(Session.objects.all, leftovers.clean_sessions),
    "the rest": leftovers.clean_the_rest,
}


def _sweeps() -> dict[str, Sweep]:
    return {name: sweep for each in contributed("ERASURE_SWEEPS") for name, sweep in each.items()} | _SWEEPS


def first_state(traces: Traces) -> State:
    return {"traces": asdict(traces), "done": [], "after": None}


def _erase_some(state: State) -> State | None:
    left = [(name, sweep) for name, sweep in _sweeps().items() if name not in state["done"]]
    if not left:
        return None
    name, sweep = left[0]
    after = sweep(Traces(**state["traces"]), state["after"])
    return state | {"after": after, "done": [*state["done"], name] if after is None else state["done"]}


ERASE_PERSON = Task("erase_person", _erase_some)
