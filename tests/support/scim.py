import json
from urllib.parse import urlencode

from django.test import Client

from accesspolicy.scim.tokens import create_token
from accesspolicy.sso.models import Domain
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
GROUP = "urn:ietf:params:scim:schemas:core:2.0:Group"
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"


def verify_domain(bench, name, vouched_for=True):
    return Domain.objects.create(tenant=bench, name=name, verified=True, vouched_for=vouched_for)


class Provider:
    """A bench's identity provider. Each call asserts the status and returns the JSON."""

    def __init__(self, bench, maker=None):
        self.token, self.secret = create_token(enter(maker.actor if maker else COMMAND_LINE, bench.id), name="Okta")
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"})

    def call(self, method, path, body=None, status=200, content_type="application/scim+json"):
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, f"/scim/v2/{path}", data, content_type)
        assert response.status_code in (status if isinstance(status, tuple) else [status]), (path, response.content)
        assert response["Content-Type"] == "application/scim+json"
        return json.loads(response.content) if response.content else None

    def get(self, path, status=200, **query):
        return self.call("GET", f"{path}?{urlencode(query)}", None, status)

    def found(self, path, filter):
        return [resource["id"] for resource in self.get(path, filter=filter)["Resources"]]

    def add_user(self, user_name, status=201, **attributes):
        return self.call("POST", "Users", {"schemas": [USER], "userName": user_name, **attributes}, status).get("id")

    def add_group(self, name, *user_ids, status=201):
        body = {"schemas": [GROUP], "displayName": name, "members": [{"value": id_} for id_ in user_ids]}
        return self.call("POST", "Groups", body, status).get("id")

    def patch(self, path, *operations, status=(200, 204)):
        body = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": operations}
        return self.call("PATCH", path, body, status)

    def set(self, user_id, status=200, **values):
        return self.patch(f"Users/{user_id}", {"op": "replace", "value": values}, status=status)

    def delete(self, path, status=204):
        return self.call("DELETE", path, None, status)

    def members(self, group_id):
        return {member["value"] for member in self.get(f"Groups/{group_id}")["members"]}
