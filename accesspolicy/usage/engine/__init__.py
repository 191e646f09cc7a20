"""Counts use against limits, up the tree."""
