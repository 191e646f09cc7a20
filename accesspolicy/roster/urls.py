from django.urls import path

from accesspolicy.roster import api

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("members/import", api.MemberImport.as_view()),
    path("members/imports", api.Imports.as_view()),
    path("members/imports/<import_id>", api.OneImport.as_view()),
    path("members/export", api.MemberExport.as_view()),
    path("audit-events/export", api.AuditExport.as_view()),
    path("export", api.BenchExport.as_view()),
]

# Under /api/
hub_routes = [path("audit-events/export", api.HubAuditExport.as_view())]
