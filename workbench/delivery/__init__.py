"""Works the outbox: sends webhooks and mail, and runs the periodic jobs."""
