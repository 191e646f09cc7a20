"""Sends what the outbox holds: webhooks and mail."""
