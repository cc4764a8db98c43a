"""Pieces under MPI: heat spreads through a block that is cut up, with a contour every few steps.

Run it as it is, or as `mpiexec -n 4 python examples/heat_in_pieces.py --mpi`. Either way it gives
what one piece gives, to the bit.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

DIMS, STEPS, EVERY, LEVEL = (97, 97, 57), 45, 15, 0.2
SIZE = (960, 600)


@tack.kernel
def diffuse(old, new):
    """The outer layer of a piece's points is its ghosts, or the block's cold walls."""
    nz, ny, nx = old.shape
    for k, j, i in tack.ndindex((1, nz - 1), (1, ny - 1), (1, nx - 1)):
        around = old[k - 1, j, i] + old[k + 1, j, i] + old[k, j - 1, i] + old[k, j + 1, i]
        new[k, j, i] = (2 * old[k, j, i] + around + old[k, j, i - 1] + old[k, j, i + 1]) / 8


def exact(grid, step):
    """The temperature around hot beads on a knot. Each is a Gaussian that widens."""
    t, variance = np.linspace(0, 2 * np.pi, 72, endpoint=False), 6 + step / 4
    radius = 23 + 10 * np.cos(3 * t)
    beads = radius * np.cos(2 * t) + 48, radius * np.sin(2 * t) + 48, 11 * np.sin(3 * t) + 28
    x, y, z = (
        np.exp(-((np.arange(low, high + 1) - centres[:, None]) ** 2) / (2 * variance))
        for low, high, centres in zip(*grid.bounds, beads, strict=True)
    )
    return np.float32(17 / variance**1.5 * np.einsum("bk,bj,bi->kji", z, y, x))


def simulate(count, comm=None):
    """The pieces, their last contour, and each contour's number of triangles and area."""
    # A uniform grid with no field stores nothing, so every rank can start from the whole.
    pieces = td.split(td.uniform_grid(DIMS), count, ghost_layers=1, comm=comm)
    before = comm.scan(len(pieces)) - len(pieces) if comm else 0
    for number, piece in enumerate(pieces, start=before):  # Only those of this rank.
        piece.fields["heat"] = exact(piece, 0)
        piece.fields["piece"] = tack.full(piece.num_cells, number, tack.i32)
    contours = []
    for step in range(1, STEPS + 1):
        for piece in pieces:
            heat = piece.fields["heat"].values.reshape(piece.topology.point_dims[::-1])
            diffuse(heat.copy(), heat)
        td.update_ghosts(pieces, "heat")
        if step % EVERY == 0:
            surface = td.contour(pieces, "heat", LEVEL)
            contours.append((surface.num_cells, td.integrate(surface)))
    return pieces, surface, contours


def check(block, contours):
    (serial,), _, expected = simulate(1)
    np.testing.assert_array_equal(block.fields["heat"], serial.fields["heat"])
    np.testing.assert_allclose(contours, expected, rtol=1e-6)
    np.testing.assert_allclose(block.fields["heat"], exact(block, STEPS).ravel(), atol=0.005)
    for step, (triangles, area) in zip(range(EVERY, STEPS + 1, EVERY), contours, strict=True):
        print(f"Step {step}: {triangles:,} triangles with an area of {area:,.1f}")
    print("The pieces give what one does, and that is the exact solution to 0.005.")


def draw(surface):
    scene = Scene().add(surface, color="piece", cmap="Spectral", color_bar=False)
    camera = Camera.fit(scene, azimuth=-80, elevation=58, size=SIZE)
    return scene.render(camera=camera, size=SIZE, shadows=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="heat_in_pieces.png", help="the picture to write")
    parser.add_argument("--pieces", type=int, default=6, help="how many to cut the block into")
    parser.add_argument("--mpi", action="store_true", help="share the pieces among the ranks")
    options, comm = parser.parse_args(), None
    if options.mpi:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD

    with tack.device(options.arch):
        # Every rank makes these calls. All get the picture, and rank 0 gets the whole block.
        pieces, surface, contours = simulate(options.pieces, comm)
        picture, block = draw(surface), td.merge_pieces(pieces)
        if comm is None or comm.rank == 0:
            check(block, contours)
            picture.save(options.output)


if __name__ == "__main__":
    main()
