"""Carry a blob around a closed box by finite volumes, on a mixed and on a polyhedral mesh.

    python examples/advection.py [DEVICE]

The same two kernels serve every shape of cell. Whatever leaves one cell enters another, so the mass
stays what it was, and taking values from upstream makes no new extremes.
"""

import math
import sys

import tack
import tack.dataset as td
from tack.math import exp, sin

STEPS = 200


@tack.func
def blob(p):
    return exp(-40 * (p - [0.5, 0.75, 0.5]).norm_sqr())


@tack.func
def potential(p):
    """The flow is this vector's curl, which runs around the box and never through its walls."""
    return tack.vec3(0.0, 0.0, sin(math.pi * p.x) * sin(math.pi * p.y))


@tack.kernel
def find_rates(faces, rate):
    """By Stokes's theorem, so that the rates out of each cell sum to zero."""
    for f in faces:
        total, count = 0.0, faces.num_points(f)
        for j in range(count):
            a, b = faces.corner_position(f, j), faces.corner_position(f, (j + 1) % count)
            total += potential((a + b) / 2).dot(b - a)
        rate[f] = total if faces.num_sides(f) == 2 else 0.0


@tack.kernel
def find_fluxes(faces, rate, u, flux):
    for f in faces:
        upstream = faces.side_cell(f, 1 if rate[f] < 0 else 0)
        flux[f] = rate[f] * u[upstream]


@tack.kernel
def update(cells, flux, volume, dt, u):
    for c in cells:
        leaving = 0.0
        for k in range(cells.num_faces(c)):
            leaving += flux[cells.face_id(c, k)] * (1 if cells.face_side(c, k) == 0 else -1)
        u[c] -= dt * leaving / volume[c]


def advect(mesh):
    """Give the mass and the highest value, before and after."""
    u, volume = td.interpolate(mesh, blob, td.Constant(mesh)), td.cell_geometry(mesh).measure
    faces = td.Values(mesh, "faces", oriented=True)
    rate, flux = (td.Field(faces, tack.empty(faces.size)) for _ in range(2))
    td.for_each(find_rates, mesh, "faces", rate)

    # No cell may lose more in a step than it holds.
    mean_rate = td.project(mesh, td.magnitude(mesh, rate), td.Constant(mesh))
    dt = 0.2 * (volume.numpy() / (mean_rate.numpy() + 1e-30)).min()

    before = td.integrate(mesh, u), td.statistics(mesh, u).max
    for _ in range(STEPS):
        td.for_each(find_fluxes, mesh, "faces", rate, u, flux)
        td.for_each(update, mesh, "cells", flux, volume, dt, u)
    return before, (td.integrate(mesh, u), td.statistics(mesh, u).max)


def meshes():
    box = td.uniform_grid((7, 7, 7), spacing=1 / 6)
    parts = [td.clip(box, td.Plane((0.5, 0.5, 0.5), (0, 0, 1)), inside=side) for side in (0, 1)]
    # A polyhedron is refined into pyramids, whose faces match those of the refined voxels.
    parts[0] = td.as_polyhedra(parts[0])
    mixed = td.refine(td.merge_points(td.merge_pieces(td.PartitionedDataSet(parts))))
    return {"mixed": mixed, "polyhedral": td.as_polyhedra(td.refine(box))}


def main(device="cpu"):
    with tack.device(device):
        for name, mesh in meshes().items():
            (mass, peak), (new_mass, new_peak) = advect(mesh)
            print(f"{name}, {mesh.num_cells} cells: mass {mass:.7f} to {new_mass:.7f}, ", end="")
            print(f"peak {peak:.3f} to {new_peak:.3f}")
            assert abs(new_mass / mass - 1) < 1e-5 and new_peak < 0.99 * peak


if __name__ == "__main__":
    main(*sys.argv[1:])
