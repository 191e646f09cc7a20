"""Cleans the text that comes in, and formats the text that goes out."""
