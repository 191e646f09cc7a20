import json

from django.test import Client


class Api:
    """`api.get(path)` returns the response; `api.get(path, status=200)` asserts that status and returns the JSON."""

    def __init__(self, token=None, client=None, headers=None):
        self.client = client or Client()
        self.headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}

    def call(self, method, path, body=None, status=None):
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, f"/api/{path}", data, "application/json", headers=self.headers)
        if status is None:
            return response
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    def get(self, path, status=None):
        return self.call("GET", path, None, status)

    def post(self, path, body=None, status=None):
        return self.call("POST", path, body, status)

    def put(self, path, body=None, status=None):
        return self.call("PUT", path, body, status)

    def patch(self, path, body=None, status=None):
        return self.call("PATCH", path, body, status)

    def delete(self, path, status=None):
        return self.call("DELETE", path, None, status)

    def rows(self, path):
        return self.get(path, 200)["data"]


def refusal(response):
    """The status and code of a problem document."""
    assert response["Content-Type"] == "application/problem+json", (response.status_code, response.content)
    return response.status_code, response.json()["code"]
