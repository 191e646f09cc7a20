"""What running a hub in production takes: logs, metrics, rate limits, headers, storage and pruning."""
