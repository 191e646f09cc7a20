"""What the provider's users and groups do to the bench. Each action takes the `Access` of a SCIM token."""
