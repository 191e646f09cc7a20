from typing import Any

from django.http import HttpResponse, QueryDict

from tenancy.text.json import json_response

MAX_PARAMETER_LENGTH = 4096
_LONG_PARAMETERS = frozenset({"id_token_hint", "token"})


class OAuthError(Exception):
    """A refusal in OAuth's words. The standard allows only ASCII, with no double quote, in the description."""

    def __init__(self, error: str, description: str) -> None:
        super().__init__(description)
        self.error = error
        self.description = description

    def response(self) -> HttpResponse:
        unknown_client = self.error == "invalid_client"
        body = {"error": self.error, "error_description": self.description}
        response = uncached_json(body, 401 if unknown_client else 400)
        if unknown_client:
            response["WWW-Authenticate"] = 'Basic realm="apps"'
        return response


def uncached_json(data: Any, status: int = 200) -> HttpResponse:
    response = json_response(data, status)
    response["Cache-Control"], response["Pragma"] = "no-store", "no-cache"
    return response


def parameters_in(given: QueryDict) -> dict[str, str]:
    """An empty parameter counts as absent, as OAuth says."""
    parameters = {}
    for name, (value, *repeats) in given.lists():
        if repeats:
            raise OAuthError("invalid_request", "A parameter is given more than once.")
        if "\x00" in value or (len(value) > MAX_PARAMETER_LENGTH and name not in _LONG_PARAMETERS):
            raise OAuthError("invalid_request", f"A parameter is over {MAX_PARAMETER_LENGTH} long, or holds U+0000.")
        if value:
            parameters[name] = value
    return parameters
