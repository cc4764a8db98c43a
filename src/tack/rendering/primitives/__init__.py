"""The two primitives that stand for every cell, triangles and capsules, and what colours them.

`in_view(view)` of either gives device objects, which the rasterizer asks about primitive `i`:

| Method | Gives |
|---|---|
| `footprint(i)` | The first and last tile that the primitive may touch, and an outline for `span` |
| `span(outline, row, left, right)` | The columns in a row of tiles that it may touch |
| `sample(i, corner, in_tile)` | Which of a pixel's samples it covers, and their nearness |
| `surface(i, position)` | Its packed colour and its normal at a position in the picture |
| `whole(i)` | The simplex that it is, or that it was clipped from |
| `is_hit(i, origin, direction, limit)` | For shadows, whether a ray meets it |
"""

from tack.rendering.primitives.capsules import Capsules
from tack.rendering.primitives.triangles import Triangles

Primitives = Triangles | Capsules
