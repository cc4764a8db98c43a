"""Cutting concave solids into star-shaped ones, which subdivision can join to their middles."""
