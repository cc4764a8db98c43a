"""Datasets in pieces: how they fit together, and what they send each other.

`wrapper` runs a filter on each piece. For ghosts it asks `layout`, which has a `tiling` for grids
that fill a box, and else `seams`. Either makes a `halo`, whose values come by a `transfer`.
"""
