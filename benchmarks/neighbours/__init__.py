"""What one customer can do to the others: each case runs beside a bystander in another bench."""
