"""The application that `serve` runs. Any ASGI server can run it too."""

import os

from django.conf import settings
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")

handler = get_wsgi_application()

# Each thread keeps its connections. A broken one is dropped as its request ends, and `Threads` tests an idle one.
request_started.disconnect(close_old_connections)
request_finished.disconnect(close_caches)
if not settings.DEBUG:
    request_started.disconnect(reset_queries)

# These need the models, which are loaded only now.
from sharing.chat.stream.handler import Streams  # noqa: E402
from workbench.server.bridge import Bridge  # noqa: E402

bridge = Bridge(handler)
application = Streams(bridge, bridge.hang_up)

# Loaded now rather than by the first request, and before the server forks, so that workers share the memory.
get_resolver().check()
