"""Moves a product's existing users in, with their passwords."""
