"""The options with which commands narrow an audit log."""

from typing import Annotated

from typer import Option

from tenancy.api.audit_log import AuditFilters
from tenancy.audit.filters import Filters
from tenancy.rest.inputs import validated

Since = Annotated[str | None, Option(help="From this day in UTC, or from a time such as 2030-01-31T12:00:00Z.")]
Until = Annotated[str | None, Option(help="Up to this day or time, which is not included.")]
ActorId = Annotated[str | None, Option(help="Only what this account, agent or token did.")]
TargetId = Annotated[str | None, Option(help="Only what was done to the thing with this id.")]


def filters_from(since: str | None, until: str | None, actor_id: str | None, target_id: str | None) -> Filters:
    since, until = (f"{text}T00:00:00Z" if text and ":" not in text else text for text in (since, until))
    return validated(
        AuditFilters, {"since": since, "until": until, "actorId": actor_id, "targetId": target_id}
    ).filters()
