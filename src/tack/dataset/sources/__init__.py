"""Grids, point clouds, analytic fields and implicit functions."""
