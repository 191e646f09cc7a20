"""The options with which commands narrow an audit log."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from tenancy.audit.filters import Filters
from tenancy.errors import Invalid

Since = Annotated[str | None, Option(help="From this day in UTC, or from a time such as 2030-01-31T12:00:00Z.")]
Until = Annotated[str | None, Option(help="Up to this day or time, which is not included.")]
ActorId = Annotated[str | None, Option(help="Only what this account, agent or token did.")]
TargetId = Annotated[str | None, Option(help="Only what was done to the thing with this id.")]


def _moment(text: str | None, option: str) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid("invalid", f"--{option}: write a day such as 2030-01-31, or a time.", field=option) from None


def filters_from(since: str | None, until: str | None, actor_id: str | None, target_id: str | None) -> Filters:
    return Filters(since=_moment(since, "since"), until=_moment(until, "until"), actor_id=actor_id, target_id=target_id)
