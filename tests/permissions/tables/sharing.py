from django.core.files.uploadedfile import SimpleUploadedFile

from accesspolicy.actions.creation import create_bench
from sharing.actions import participants, shares, trust
from sharing.actions.workbenches import create_workbench, open_dm
from sharing.chat import blobs, blocks
from sharing.chat.messages import post_message
from sharing.chat.parts import Draft
from sharing.chat.settings import update_settings
from sharing.gate import open_conversation
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tests.permissions import ADMINS, MEMBERS, OPERATORS, OUTSIDERS, OWNERS, Route
from tests.support.cast import Person
from tests.support.rooms import POLL, QUESTION, text


def _trusting(access, slug):
    """The owner's access to a new bench that has mutual trust with this one."""
    bench, owner = create_bench(COMMAND_LINE, name=slug.title()), Person.create(f"{slug}-owner")
    owner.join(bench, "owner")
    trust.set_trust(access, target=bench.slug)
    trust.set_trust(owner.access(bench), target=access.tenant_id)
    return owner.access(bench)


def furnish(cast):
    acme = cast.ada.access(cast.acme)
    umbrella, hooli = _trusting(acme, "umbrella"), _trusting(acme, "hooli")
    cast.ada.join(hooli.tenant, "owner")
    room, incoming = create_workbench(acme, name="Launch"), create_workbench(umbrella, name="Supplies")
    colleague = Person.create("uma").join(cast.acme)
    participants.add_participant(room, principal_id=colleague.id)
    shares.create_share(room, receiver=umbrella.tenant_id)
    shares.create_share(incoming, receiver="acme")
    shares.add_share_member(acme, incoming.id, principal_id=colleague.id)
    conversation = open_conversation(acme, room.id)
    message = post_message(conversation, Draft.model_validate({"parts": [POLL]}))[0]
    reply = post_message(conversation, Draft.model_validate(text("Soon")), thread_id=message.id)[0]
    suitor = create_bench(COMMAND_LINE, name="Suitor")
    trust.set_trust(enter(COMMAND_LINE, suitor.id), target="acme")
    return {
        "reply_id": reply.id,
        "suitor_id": suitor.id,
        "workbench_id": room.id,
        "incoming_id": incoming.id,
        "other_id": umbrella.tenant_id,
        "principal_id": colleague.id,
        "invite_id": participants.create_invite(room).invite.id,
        "message_id": message.id,
        "block_id": POLL["id"],
        "blob_id": blobs.upload(conversation, SimpleUploadedFile("notes.txt", b"notes")).id,
    }


def plant(cast, marker):
    globex = cast.gus.access(cast.globex)
    partner = _trusting(globex, f"{marker}-partner")
    room = create_workbench(globex, name=marker)
    update_settings(room, purpose=marker)
    participants.create_invite(room, email=f"{marker}@example.net")
    shares.create_share(room, receiver=partner.tenant_id)
    shares.add_share_member(partner, room.id, principal_id=partner.principal_id)
    dm, _ = open_dm(globex, principal_id=Person.create(f"{marker}-dm").join(cast.globex).id)
    for conversation in (open_conversation(globex, room.id), dm):
        blob = blobs.upload(conversation, SimpleUploadedFile(marker, marker.encode()))
        parts = [*text(marker)["parts"], {"kind": "file", "blobId": blob.id}, QUESTION]
        message, _ = post_message(conversation, Draft.model_validate({"parts": parts}))
        post_message(conversation, Draft.model_validate(text(marker)), thread_id=message.id)
        blocks.respond(blocks.find_block(conversation, message.id, QUESTION["id"]), answer=marker)


T = "tenants/<tenant>"
W = f"{T}/workbenches/<workbench_id>"
INCOMING = {"workbench_id": "<incoming_id>"}
SUITOR = {"other_id": "<suitor_id>"}
NOT_FOR_OPERATORS = dict.fromkeys(OPERATORS, 404)


def conversation(body=None, **statuses):
    return Route(MEMBERS - OPERATORS, body, statuses=NOT_FOR_OPERATORS | statuses)


API = {
    f"GET {T}/workbenches": Route(MEMBERS),
    f"POST {T}/workbenches": Route({"owner"}, {"name": "New"}),
    f"POST {T}/dms": Route({"owner", "admin", "member"}, {"principalId": "<principal_id>"}),
    f"GET {T}/federation": Route(ADMINS),
    f"POST {T}/federation": Route(ADMINS, {"targetTenantId": "globex", "direction": "bilateral"}),
    f"DELETE {T}/federation/<other_id>": Route(ADMINS),
    f"POST {T}/federation/<other_id>/decline": Route(ADMINS, params=SUITOR),
    f"GET {T}/incoming-shares": Route(ADMINS),
    f"DELETE {T}/incoming-shares/<workbench_id>": Route(ADMINS, params=INCOMING),
    f"GET {W}/share-members": Route(ADMINS, params=INCOMING),
    f"POST {W}/share-members": Route(ADMINS, {"principalId": "<principal_id>"}, params=INCOMING),
    f"DELETE {W}/share-members/<principal_id>": Route(ADMINS, params=INCOMING),
    f"GET {W}/shares": Route(ADMINS),
    f"POST {W}/shares": Route(ADMINS, {"projectedTenantId": "hooli"}),
    f"DELETE {W}/shares/<other_id>": Route(ADMINS),
    f"GET {W}/settings": Route(MEMBERS),
    f"PATCH {W}/settings": Route(ADMINS, {"name": "New"}),
    f"GET {W}/participants": Route(MEMBERS),
    f"POST {W}/participants": Route(ADMINS, {"principalId": "<principal_id>"}),
    f"DELETE {W}/participants/<principal_id>": Route(ADMINS),
    f"GET {W}/invites": Route(ADMINS),
    f"POST {W}/invites": Route(ADMINS, {}),
    f"DELETE {W}/invites/<invite_id>": Route(ADMINS),
    f"POST {W}/move": Route(OWNERS, {"newParentTenantId": "hooli"}),
    f"DELETE {W}": Route(ADMINS),
    f"GET {W}": conversation(),
    f"GET {W}/messages": conversation(),
    f"POST {W}/messages": conversation(text("Hello")),
    f"GET {W}/audience": conversation(),
    f"GET {W}/messages/<message_id>": conversation(),
    f"PATCH {W}/messages/<message_id>": Route({"owner"}, {"text": "Corrected"}, statuses=NOT_FOR_OPERATORS),
    f"DELETE {W}/messages/<message_id>": Route(ADMINS - OPERATORS, statuses=NOT_FOR_OPERATORS),
    f"PUT {W}/threads/<message_id>/read-state": conversation({"lastSeenId": "<reply_id>"}),
    f"GET {W}/threads": conversation(),
    f"POST {W}/threads": conversation(text("Hello", messageId="<message_id>")),
    f"GET {W}/threads/<message_id>": conversation(),
    f"GET {W}/read-state": conversation(),
    f"PUT {W}/read-state": conversation({"lastSeenId": "<message_id>"}),
    f"POST {W}/typing": conversation(),
    # The table sends JSON, so those who pass the gate are told to send a file.
    f"POST {W}/blobs": conversation(owner=400, admin=400, member=400, agent=400),
    f"GET {W}/blobs/<blob_id>": conversation(),
    f"GET {W}/messages/<message_id>/blocks/<block_id>/responses": conversation(),
    f"POST {W}/messages/<message_id>/blocks/<block_id>/responses": conversation({"answer": "Monday"}),
    f"GET {W}/stream": conversation(),
}

B = "t/<tenant>/"
ROOM = f"{B}workbenches/<workbench_id>/"
_MANAGING = [
    "add/",
    "participants/<principal_id>/remove/",
    "invites/new/",
    "invites/<invite_id>/revoke/",
    "shares/new/",
    "shares/<other_id>/revoke/",
    "delete/",
]

PAGES = {
    f"{B}workbenches/": Route(MEMBERS),
    f"{B}new-workbench/": Route({"owner"}),
    f"{B}new-dm/": Route(MEMBERS - OPERATORS),
    ROOM: conversation(),
    f"{ROOM}messages/": conversation(),
    f"{ROOM}status/": conversation(),
    f"{ROOM}leave/": Route(statuses=dict.fromkeys(MEMBERS, 404)),
    f"{ROOM}settings/": Route(MEMBERS),
    f"{ROOM}move/": Route(OWNERS),
    **{ROOM + page: Route(ADMINS) for page in _MANAGING},
    f"{B}connections/": Route(ADMINS),
    f"{B}connections/trust/<other_id>/withdraw/": Route(ADMINS),
    f"{B}connections/trust/<other_id>/decline/": Route(ADMINS, params=SUITOR),
    **{
        f"{B}connections/incoming/<workbench_id>/{page}": Route(ADMINS, params=INCOMING)
        for page in ["", "leave/", "members/<principal_id>/remove/"]
    },
    "w/<workbench_id>/": conversation(**dict.fromkeys(OUTSIDERS, 404)),
    **{
        f"w/<workbench_id>/{page}/": Route(statuses=dict.fromkeys(MEMBERS | OUTSIDERS, 404))
        for page in ["messages", "status", "leave"]
    },
}
