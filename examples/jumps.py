"""A discontinuous field, and its jumps across faces.

    python examples/jumps.py [DEVICE]

Each cell holds the tangent plane of a smooth function at its own centre, as a discontinuous
Galerkin method might. Neighbours then disagree at their face, by less as the cells shrink.
"""

import sys

import tack
import tack.dataset as td
from tack.math import cos, sin


@tack.kernel
def fill_tangents(cells, offsets, u):
    for c in cells:
        x, y, _ = centre = cells.centroid(c)
        slope = tack.vec3(cos(x) * sin(y), sin(x) * cos(y), 0.0)
        for j in range(cells.num_points(c)):
            u[offsets[c] + j] = sin(x) * sin(y) + slope.dot(cells.corner_position(c, j) - centre)


@tack.kernel
def largest_jump_at_corners(faces, u):
    largest = 0.0
    for f in faces:
        for j in range(faces.num_points(f) if faces.num_sides(f) == 2 else 0):
            largest = max(largest, abs(u.side_value(f, 1, j) - u.side_value(f, 0, j)))
    return largest


def jumps(n):
    """The largest at the faces' ends, and in their middles."""
    mesh = td.triangulate(td.uniform_grid((n + 1, n + 1), spacing=3 / n))
    space = td.L2(mesh)
    u = td.Field(space, tack.empty(space.size))
    td.for_each(fill_tangents, mesh, "cells", space.offsets, u)
    in_middles = td.statistics(mesh, td.magnitude(mesh, td.jump(mesh, u))).max
    return max(td.for_each(largest_jump_at_corners, mesh, "faces", u)), in_middles


def main(device="cpu"):
    with tack.device(device):
        found = {n: jumps(n) for n in (8, 16, 32)}
    for n, (at_ends, in_middles) in found.items():
        print(f"{n} × {n}: jumps up to {at_ends:.5f} at the ends, {in_middles:.6f} in the middles")
    assert 3.5 < found[16][0] / found[32][0] < 4.5, "a tangent's error is of the second order"


if __name__ == "__main__":
    main(*sys.argv[1:])
