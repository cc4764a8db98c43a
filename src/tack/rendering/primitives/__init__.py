"""The two shapes that stand for every cell, triangles and rods, and what colours them.

A shape's `seen(view)` gives device objects, which the rasterizer asks about item `i`:

| Method | Gives |
|---|---|
| `footprint(i)` | The first and last tile that it may touch, and what `span` needs |
| `span(outline, row, left, right)` | Those columns of a row of tiles that it may touch |
| `sample(i, corner, place)` | Which of a pixel's samples it covers, and their nearness |
| `surface(i, position)` | Its packed paint and its normal at a position in the picture |

Shadows use `box(i)` and `blocks(i, origin, direction, limit)` as well.
"""
