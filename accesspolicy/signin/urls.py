from django.urls import path

from accesspolicy.signin import api

# Under /api/tenants/<tenant>/
tenant_routes = [path("mfa", api.BenchMfa.as_view())]

# Under /api/
hub_routes = [path("operator-mfa", api.OperatorMfa.as_view())]
