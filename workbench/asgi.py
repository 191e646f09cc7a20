"""The application that `serve` runs. Any ASGI server can run it too."""

import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from workbench.server.bridge import Bridge

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")

application = Bridge(get_wsgi_application())

# Loaded now rather than by the first request, and before the server forks, so that workers share the memory.
get_resolver().check()
