"""Cell and face kernels: a finite-volume solver.

A whirlpool winds up two blobs, on a floor of octagons and squares. One kernel finds what crosses
each face, and another what that leaves in each cell. Neither knows the cells' shapes, or even that
they are flat: the same two serve any mix of solids.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.math import exp
from tack.rendering import render

DT, STEPS = 0.008, 320


@tack.func
def blobs(p):
    return exp(-(((abs(p.x) - 0.42) / 0.3) ** 2) - (p.y / 0.16) ** 2)


@tack.func
def whirlpool(p):
    return 2 * exp(-2 * p.norm_sqr()) * tack.vec3(-p.y, p.x, 0.0)


@tack.kernel
def find_fluxes(faces, velocity, normal, area, u, flux):
    """What leaves a face's side 0, with the value from upstream. Nothing crosses the boundary."""
    for f in faces:
        flux[f] = 0
        if faces.num_sides(f) == 2:
            rate = velocity[f].dot(normal[f]) * area[f]
            flux[f] = rate * u[faces.side_cell(f, 0 if rate > 0 else 1)]


@tack.kernel
def update(cells, flux, volume, dt, u):
    """Each cell gathers from its faces, so no two iterations write to one place."""
    for c in cells:
        leaving = 0.0
        for k in range(cells.num_faces(c)):
            leaving += flux[cells.face_id(c, k)] * (1 if cells.face_side(c, k) == 0 else -1)
        u[c] -= dt * leaving / volume[c]


def mosaic(n):
    """A square stands on its tip at each of n × n nodes, and octagons fill the gaps."""
    nodes = np.stack(np.meshgrid(*[np.linspace(-1, 1, n)] * 2), -1)
    tips = 0.586 / (n - 1) * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    squares = np.arange(4 * n * n).reshape(n, n, 4)
    around = squares[:-1, :-1], squares[:-1, 1:], squares[1:, 1:], squares[1:, :-1]
    octagons = np.dstack([ids[..., [(k + 1) % 4, k]] for k, ids in enumerate(around)])
    counts, quad, polygon = [n * n, (n - 1) ** 2], 9, 7  # VTK's codes for the shapes.
    cells = td.UnstructuredTopology(
        types=np.repeat([quad, polygon], counts),
        offsets=np.r_[0, np.repeat([4, 8], counts).cumsum()],
        connectivity=np.r_[squares.ravel(), octagons.ravel()],
    )
    return td.DataSet(cells, np.float32(nodes[:, :, None] + tips).reshape(-1, 2))


def simulate(mesh):
    u, volume = td.interpolate(mesh, blobs, td.Constant(mesh)), td.cell_geometry(mesh).measure
    velocity = td.interpolate(mesh, whirlpool, td.Values(mesh, "faces"))
    normal, area = td.face_geometry(mesh)
    flux = td.Field(td.Values(mesh, "faces", oriented=True), tack.empty(area.space.size))
    for _ in range(STEPS):
        td.for_each(find_fluxes, mesh, "faces", velocity, normal, area, u, flux)
        td.for_each(update, mesh, "cells", flux, volume, DT, u)
    return u


def check(mesh, u):
    """The mass is conserved, and NumPy gets the same by moving it from cell to cell."""
    start = td.interpolate(mesh, blobs, td.Constant(mesh))
    np.testing.assert_allclose(td.integrate(mesh, u), td.integrate(mesh, start), rtol=1e-5)

    velocity = td.interpolate(mesh, whirlpool, td.Values(mesh, "faces")).numpy()
    normal, area = map(np.asarray, td.face_geometry(mesh))
    rate, sides = (velocity * normal).sum(axis=1) * area, mesh.topology.face_cells.numpy()
    inner = sides[:, 1] >= 0
    source, target = np.where(rate[:, None] > 0, sides, sides[:, ::-1])[inner].T
    volume = td.cell_geometry(mesh).measure.numpy()
    mass = np.float64(start.numpy()) * volume
    for _ in range(STEPS):
        moved = DT * abs(rate[inner]) * mass[source] / volume[source]
        mass += np.bincount(target, moved, len(mass)) - np.bincount(source, moved, len(mass))
    np.testing.assert_allclose(u.numpy(), mass / volume, atol=1e-5)
    print(f"{mesh.num_cells:,} cells keep a mass of {mass.sum():.5f}, and hold what NumPy's do.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="advection.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        mesh = mosaic(45)
        mesh.fields["dye"] = u = simulate(mesh)
        check(mesh, u)
        look = {"cmap": "plasma", "edges": "#10141f", "background": "#10141f"}
        render(mesh, color="dye", size=(960, 600), **look).save(options.output)


if __name__ == "__main__":
    main()
