"""Second factors, sessions, and the rule that requires a second factor."""
