"""A customer's own domains and single sign-on."""
