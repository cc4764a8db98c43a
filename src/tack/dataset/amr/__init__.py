"""Adaptive mesh refinement: uniform grids at several levels, served by one launch for all.

`building` makes a dataset of boxes. `overlaps`, `boxes` and `index` say where the boxes are,
`values` and `packing` reach their arrays, and `leaves` keeps which cells are not covered. On those,
`reductions`, `sampling`, `point_values` and `gradients` work in the boxes themselves. Other filters
get a `leaf_mesh`, with `transitions` between the levels, and a cut only the cells
`across_levels` or `near_zero`.
"""
