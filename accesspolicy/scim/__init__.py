"""SCIM 2.0: a bench's identity provider keeps its members and groups up to date."""
