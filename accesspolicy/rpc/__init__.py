"""The tenant service for RPC clients. It sits above `usage`, since it also makes and deletes benches."""
