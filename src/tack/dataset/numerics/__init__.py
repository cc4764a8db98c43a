"""Choosing float types and scales, so that extreme data keeps its range and digits."""
