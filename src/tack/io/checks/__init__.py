"""Checks that a file holds what it declares. They count values, and leave reading to others."""
