"""Serves the apps' static files compressed, and under addresses that a browser may keep for ever.

WhiteNoise does both only after `collectstatic`, which the hub spares its operator.
"""

import gzip
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from whitenoise.middleware import WhiteNoiseMiddleware

_VERSIONED = re.compile(r"/static/([0-9a-f]{12})/(.+)")
_TEXT = (".css", ".js", ".svg")


@cache
def version() -> str:
    """Of all the files together, so that those which a style sheet names by a relative address are covered too."""
    digest = hashlib.sha256()
    files = {path: storage.path(path) for finder in finders.get_finders() for path, storage in finder.list([])}
    for path in sorted(files):
        digest.update(path.encode() + Path(files[path]).read_bytes())
    return digest.hexdigest()[:12]


class VersionedStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(name if settings.DEBUG else f"{version()}/{name}")


@cache
def _compressed(file: str, modified: str) -> bytes:
    return gzip.compress(Path(file).read_bytes(), 6)


class StaticFilesMiddleware(WhiteNoiseMiddleware):
    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith("/static/"):
            return self.get_response(request)  # type: ignore[no-any-return]
        if versioned := _VERSIONED.fullmatch(request.path_info):
            request.path_info = f"/static/{versioned[2]}"
        response: Any = super().__call__(request)
        if response.status_code != 200:
            return response  # type: ignore[no-any-return]
        # During an upgrade a page from a new node may ask an old one, whose file must not be kept.
        if versioned and versioned[1] == version():
            response["Cache-Control"] = "max-age=315360000, public, immutable"
        if request.path_info.endswith(_TEXT):
            response["Vary"] = "Accept-Encoding"
            if request.method == "GET" and "gzip" in request.headers.get("Accept-Encoding", ""):
                return _gzipped(response)
        return response  # type: ignore[no-any-return]


def _gzipped(response: Any) -> HttpResponse:
    with response.file_to_stream as file:
        content = _compressed(file.name, response["Last-Modified"])
    # The tag is that of the plain file.
    del response["ETag"]
    return HttpResponse(
        content, headers={**response.headers, "Content-Encoding": "gzip", "Content-Length": len(content)}
    )
