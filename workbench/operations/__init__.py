"""What running a hub takes: the worker and its jobs, logs, metrics, diagnosis and demo data."""
