"""Work that grows with a customer's data, which the worker does in small steps after the change has taken effect."""
