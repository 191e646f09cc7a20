"""The hub as an OpenID Connect provider for the operator's own products."""
