"""Signing up and signing in: allauth's adapters, providers, second factors and sessions."""
