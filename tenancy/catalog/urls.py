from django.urls import path
from django.views.decorators.cache import never_cache

from tenancy.catalog import api

tenant_routes = [
    path("providers", api.Providers.as_view()),
    path("providers/<name>", api.OneProvider.as_view()),
    path("credentials", api.Credentials.as_view()),
    path("credentials/<name>", api.OneCredential.as_view()),
    path("credentials/<name>/resolve", never_cache(api.ResolveCredential.as_view())),
    path("catalog", api.CatalogEntries.as_view()),
    path("catalog/<name>", api.OneCatalogEntry.as_view()),
]
