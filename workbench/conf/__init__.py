"""Reads and checks a deployment's settings."""
