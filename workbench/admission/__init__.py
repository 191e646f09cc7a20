"""What every call passes on its way in, over any transport: its turn for a thread, the rate limit, and its log line."""
