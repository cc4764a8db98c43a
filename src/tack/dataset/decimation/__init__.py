"""Simplifying a triangle mesh by collapsing edges, many at a time."""
