"""DRF's parser and renderer. Apart from `encoding`, so that commands start without importing DRF."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from tenancy.text.json import MAX_JSON_BYTES, dumps, loads


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        return loads(stream.read(MAX_JSON_BYTES + 1))


class JSONRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else dumps(data)


class AlwaysJSON(DefaultContentNegotiation):
    def select_parser(self, request: Any, parsers: Any) -> BaseParser | None:
        # Django has parsed the header already.
        given = request._request.content_type
        exact = next((parser for parser in parsers if parser.media_type == given), None)
        return exact or super().select_parser(request, parsers)

    def select_renderer(
        self, request: Any, renderers: Any, format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return renderers[0], renderers[0].media_type
