"""Fills a hub with made-up example data, through the same actions that people use."""

from typing import Any

from django.db import transaction

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import add_member, create_agent
from accesspolicy.joining.inviting import create_invite
from accesspolicy.joining.policy import update_policy
from accesspolicy.usage.actions.leases import MAX_TTL_SECONDS, acquire_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.actions.plans import apply_plan, create_plan, plans
from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.limits import Machine
from sharing.actions.shares import add_share_member, create_share
from sharing.actions.trust import set_trust
from sharing.actions.workbenches import create_workbench
from sharing.chat.blocks import find_block, respond
from sharing.chat.messages import post_message
from sharing.chat.parts import Draft
from sharing.chat.settings import update_settings
from sharing.gate import Conversation, open_conversation
from tenancy.actions.accounts import create_account
from tenancy.actions.grants import create_grant
from tenancy.actions.tenants import set_icon
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor, acting_as
from tenancy.authz.gate import enter
from tenancy.errors import found
from tenancy.models import Tenant, User

# Slug, name, parent, colour, and members by role. Every person is fictional, at a domain reserved for examples.
_BENCHES: list[tuple[str, str, str | None, str, dict[str, str]]] = [
    (
        "acme",
        "Acme",
        None,
        "indigo",
        {"Mina Park": "owner", "Tom Okafor": "admin", "Lena Vogel": "member", "Ravi Nair": "member"},
    ),
    ("acme-launch", "Launch Team", "acme", "orange", {"Tom Okafor": "admin", "Lena Vogel": "member"}),
    ("acme-platform", "Platform", "acme", "teal", {"Ravi Nair": "admin"}),
    ("globex", "Globex", None, "green", {"Sofia Reyes": "owner", "Jonas Berg": "member"}),
]


def _person(name: str) -> User:
    address = f"{name.split()[0].lower()}@demo.example.com"
    existing = User.objects.known().filter(email=address).first()
    return existing or create_account(COMMAND_LINE, email=address, name=name, email_verified=True)


@transaction.atomic
def seed(operator: Actor) -> list[Tenant]:
    """The benches that it made: none if any of their slugs is in use, so that it never touches real data."""
    if Tenant.objects.filter(slug__in=[slug for slug, *_ in _BENCHES]).exists():
        return []
    benches = []
    for slug, name, parent, color, people in _BENCHES:
        benches.append(create_bench(operator, name=name, slug=slug, parent=parent))
        access = enter(operator, slug)
        set_icon(access, monogram=None, color=color)
        for person, role in people.items():
            add_member(access, user_id=_person(person).id, role=role)
    acme = enter(operator, "acme")
    update_policy(acme, self_signup="off", tenancy_creation="owners-admins")
    create_agent(enter(COMMAND_LINE, "acme"), name="Deploy job", role="member")
    create_invite(acme, email="noor@demo.example.com", role="admin")
    create_grant(acme, role="member", effect="allow", action="create", resource="invoice:*")
    create_grant(acme, role="admin", effect="allow", action="approve", resource="invoice:*")
    create_grant(acme, role="member", effect="deny", action="*", resource="payroll:*")
    _start_conversation()
    _start_trial(operator)
    return benches


def _access(name: str, slug: str) -> Access:
    return enter(acting_as(_person(name)), slug)


def _say(conversation: Conversation, text: str, *blocks: dict[str, Any]) -> str:
    draft = Draft.model_validate({"parts": [{"kind": "text", "text": text}, *blocks]})
    return post_message(conversation, draft)[0].id


def _start_conversation() -> None:
    """In a workbench that Acme shares with Globex."""
    acme, globex = _access("Mina Park", "acme"), _access("Sofia Reyes", "globex")
    set_trust(acme, target="globex")
    set_trust(globex, target="acme")
    room = create_workbench(acme, name="Spring launch")
    update_settings(room, purpose="Planning the launch with Globex")
    create_share(room, receiver="globex")
    add_share_member(globex, room.id, principal_id=found(globex.principal_id))

    mina, tom, sofia = (open_conversation(access, room.id) for access in (acme, _access("Tom Okafor", "acme"), globex))
    _say(mina, "Welcome, Sofia. Everything about the launch goes here.")
    _say(sofia, "Thanks! Our side of the integration passed its tests this morning.")
    poll = {"kind": "block", "id": "day", "type": "poll", "question": "Which day?", "options": ["Tuesday", "Thursday"]}
    asked = _say(tom, "Then all that is left is the date.", poll)
    for voter, day in ((mina, "Tuesday"), (sofia, "Tuesday"), (tom, "Thursday")):
        respond(find_block(voter, asked, "day"), answer=day)


def _start_trial(operator: Actor) -> None:
    name = "demo-starter"
    if not plans(operator).filter(name=name).exists():
        document = Document().patched(
            usage={"concurrencyLimits": {"maxInstanceCount": 5, "maxCpu": 16}, "usageLimits": {"builds": 100}},
            entitlements={"seats": 25, "features": ["sso"], "meters": {"api_calls": 100_000}},
        )
        create_plan(operator, name=name, document=document, trial_days=30)
    globex = enter(operator, "globex")
    for kind in ("instance", "instance", "instance", "build"):
        acquire_lease(globex, Machine("linux/amd64", 2, 4096), kind=kind, ttl_seconds=MAX_TTL_SECONDS)
    count_use(globex, "api_calls", 41_250)
    apply_plan(globex, name)
