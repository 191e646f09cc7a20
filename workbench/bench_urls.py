"""The URLs under `/t/<slug>/`, which `BenchMiddleware` mounts."""

from django.urls import path

from tenancy.sites import bench_site
from workbench.urls import handler400, handler403, handler404, handler500

__all__ = ["handler400", "handler403", "handler404", "handler500", "urlpatterns"]

urlpatterns = [path("", bench_site.urls)]
