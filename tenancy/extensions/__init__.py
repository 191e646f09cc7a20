"""The rules for the models of a team's own apps, shared by `TenantAdmin` and `TenantViewSet`."""
