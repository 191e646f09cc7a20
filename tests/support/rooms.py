"""A workbench that Acme shares with Globex, and the means to talk in it.

Launch is for its participants only: ada, who owns it, and dee. Cy is in Acme but not in it.
Globex has gus, val (a share member), wes (not one) and dee (a share member too, and so in both benches).
gia is Launch's guest. ian owns Initech, a third bench.
"""

from django.core.files.uploadedfile import SimpleUploadedFile

from accesspolicy.actions.creation import create_bench
from tenancy.authz.actors import COMMAND_LINE
from tests.support.cast import Person


def text(words, **extra):
    return {"parts": [{"kind": "text", "text": words}], **extra}


POLL = {"kind": "block", "id": "when", "type": "poll", "question": "When?", "options": ["Monday", "Friday"]}
QUESTION = {"kind": "block", "id": "why", "type": "question", "question": "Why?"}


def upload(api, path, content=b"hello", name="notes.txt", content_type="text/plain"):
    file = SimpleUploadedFile(name, content, content_type)
    return api.client.post(f"/api/{path}/blobs", {"file": file}, headers=api.headers)


def texts(rows):
    return [row["parts"][0]["text"] for row in rows]


def trust_each_other(first, first_bench, second, second_bench):
    for person, own, other in ((first, first_bench, second_bench), (second, second_bench, first_bench)):
        assert person.api.post(f"tenants/{own.slug}/federation", {"targetTenantId": other.slug}).status_code < 300


class Launch:
    def __init__(self, cast):
        self.cast = cast
        for name in ("val", "wes", "dee", "gia", "ian"):
            setattr(cast, name, Person.create(name))
        cast.initech = create_bench(COMMAND_LINE, name="Initech")
        cast.ian.join(cast.initech, "owner")
        for person in (cast.val, cast.wes, cast.dee):
            person.join(cast.globex)
        ada = cast.ada.api
        self.id = ada.post("tenants/acme/workbenches", {"name": "Launch", "visibility": "members"}, 201)["id"]
        self.own, self.shared, self.guest = self.through("acme"), self.through("globex"), self.through(self.id)
        ada.post(f"{self.own}/participants", {"principalId": cast.dee.join(cast.acme).id}, 201)
        trust_each_other(cast.ada, cast.acme, cast.gus, cast.globex)
        ada.post(f"{self.own}/shares", {"projectedTenantId": cast.globex.id}, 201)
        self.let_in(cast.val)
        self.let_in(cast.dee)
        cast.gia.api.post("invites/accept", {"token": self.invite()}, 200)

    def through(self, tenant):
        return f"tenants/{tenant}/workbenches/{self.id}"

    def let_in(self, person):
        principal_id = person.membership(self.cast.globex).id
        self.cast.gus.api.post(f"{self.shared}/share-members", {"principalId": principal_id}, 201)

    def invite(self):
        return self.cast.ada.api.post(f"{self.own}/invites", {}, 201)["token"]

    def say(self, words):
        return self.cast.ada.api.post(f"{self.own}/messages", text(words), 201)
