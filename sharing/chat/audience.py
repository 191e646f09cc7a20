"""Who can read a conversation, so that whoever writes in it knows."""

from django.db.models import Count, Q
from typing_extensions import TypedDict

from sharing.actions.participants import participants
from sharing.actions.shares import active_share_members
from sharing.gate import Conversation
from sharing.models import Share
from tenancy.authz.closed_benches import BenchClosedTo
from tenancy.models import Status

MAX_NAMES = 5


class AudienceData(TypedDict):
    visibility: str
    # The owning bench's people and agents who were added. With visibility `bench`, all its other members read too.
    participants: int
    guests: int
    shares: int
    shareMembers: int
    # The first few receiving benches. A visitor is told of none but their own.
    sharedWith: list[str]
    # For a DM: the names of its agents, and whether its other person can no longer open it.
    hosts: list[str]
    otherLeft: bool


def audience_of(conversation: Conversation) -> AudienceData:
    present = participants(conversation).filter(
        ~Q(BenchClosedTo("tenant__parent_id", "user_id")),
        Q(user__isnull=False) | Q(agentseat__agent__status=Status.ACTIVE),
    )
    counts = present.aggregate(everyone=Count("id"), of_bench=Count("bench_principal_id"), people=Count("user"))
    shares = Share.objects.filter(workbench_id=conversation.id)
    named = shares if conversation.owned else shares.filter(receiver_id=conversation.access.tenant_id)
    return {
        "visibility": conversation.workbench.visibility,
        "participants": counts["of_bench"],
        "guests": counts["everyone"] - counts["of_bench"],
        "shares": shares.count(),
        "shareMembers": active_share_members().filter(share__in=shares).count(),
        "sharedWith": list(named.order_by("created_at").values_list("receiver__name", flat=True)[:MAX_NAMES]),
        "hosts": [str(host) for host in present.filter(user=None)] if conversation.dm else [],
        "otherLeft": conversation.dm and counts["people"] < 2,
    }
