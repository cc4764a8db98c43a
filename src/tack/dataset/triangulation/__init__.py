"""Cutting polygons into triangles."""
