"""What an invoice is made from, and what owners are told before it surprises them."""
