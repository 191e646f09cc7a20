"""A workbench that the example benches share, with a made-up conversation in it."""

from typing import Any

from sharing.actions import shares, trust
from sharing.actions.workbenches import create_workbench
from sharing.chat import blocks
from sharing.chat.messages import post_message
from sharing.chat.models import Event
from sharing.chat.parts import Draft
from sharing.chat.settings import update_settings
from sharing.gate import Conversation, open_conversation
from tenancy.access import Access
from tenancy.actors import acting_as
from tenancy.errors import found
from tenancy.gate import enter
from tenancy.models import User

_POLL = {
    "kind": "block",
    "id": "day",
    "type": "poll",
    "question": "Which day do we go live?",
    "options": ["Tuesday", "Thursday"],
}


def _as(first_name: str, bench: str) -> Access:
    return enter(acting_as(User.objects.get(email=f"{first_name}@demo.example.com")), bench)


def _say(speaker: Conversation, what: str | dict[str, Any], thread_id: str | None = None) -> Event:
    part = {"kind": "text", "text": what} if isinstance(what, str) else what
    return post_message(speaker, Draft.model_validate({"parts": [part]}), thread_id=thread_id)[0]


def seed_conversations() -> None:
    """Needs the example benches and people."""
    acme, globex = _as("mina", "acme"), _as("sofia", "globex")
    room = create_workbench(acme, name="Spring launch")
    update_settings(room, purpose="Our joint launch with Globex", pinned=True)
    trust.set_trust(acme, target="globex")
    trust.set_trust(globex, target="acme")
    shares.create_share(room, receiver="globex")
    shares.add_share_member(globex, room.id, principal_id=found(globex.principal_id))

    mina, tom, sofia = (open_conversation(access, room.id) for access in (acme, _as("tom", "acme"), globex))
    _say(mina, "Welcome, everyone. This workbench is shared with Globex.")
    greeting = _say(sofia, "Thanks for having us! Our press kit is nearly ready.")
    _say(tom, "Can legal see it first? Globex does not see this thread.", greeting.id)
    poll = _say(tom, _POLL)
    for voter, day in ((mina, "Thursday"), (sofia, "Thursday"), (tom, "Tuesday")):
        blocks.respond(blocks.find_block(voter, poll.id, "day"), answer=day)
    _say(sofia, "Thursday gives us a day to rehearse.")
