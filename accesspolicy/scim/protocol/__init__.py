"""The SCIM endpoint. Only this package uses scim2-models and scim2-server."""
