"""The application that `serve` runs. Any ASGI server can run it too."""

import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from workbench.server.bridge import Bridge

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")

bridge = Bridge(get_wsgi_application())

from sharing.chat.stream.handler import Streams  # noqa: E402 (it needs the models, which the line above loads)

application = Streams(bridge)

# Loaded now rather than by the first request, and before the server forks, so that workers share the memory.
get_resolver().check()
