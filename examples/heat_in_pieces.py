"""Heat spreading through a block that is cut into pieces, with a contour every few steps.

Run it as it is, or as `mpiexec -n 4 python examples/heat_in_pieces.py --mpi`. Either way it gives
what one piece gives, to the bit.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td

POINTS, STEPS, EVERY, LEVEL = 40, 60, 20, 0.2


@tack.func
def two_spots(p):
    near, far = (p - tack.vec3(0.35, 0.4, 0.5)).norm_sqr(), (p - 0.65).norm_sqr()
    return tack.math.exp(-60 * near) + tack.math.exp(-90 * far)


@tack.kernel
def diffuse(old, new):
    """The outer layer of a piece's points is its ghosts, or the block's cold walls."""
    nz, ny, nx = old.shape
    for k, j, i in tack.ndindex((1, nz - 1), (1, ny - 1), (1, nx - 1)):
        around = old[k - 1, j, i] + old[k + 1, j, i] + old[k, j - 1, i] + old[k, j + 1, i]
        new[k, j, i] = (2 * old[k, j, i] + around + old[k, j, i - 1] + old[k, j, i + 1]) / 8


def simulate(count, comm=None):
    """The last temperatures, and each contour's number of triangles and area."""
    block = td.uniform_grid([POINTS] * 3, spacing=1 / (POINTS - 1))
    # A uniform grid with no field stores nothing, so every rank can start from the whole.
    pieces = td.split(block, count, ghost_layers=1, comm=comm)
    pieces.fields["heat"] = td.interpolate(pieces, two_spots, td.H1(pieces))
    contours = []
    for step in range(1, STEPS + 1):
        for piece in pieces:
            heat = piece.fields["heat"].values.reshape(piece.topology.point_dims[::-1])
            diffuse(heat.copy(), heat)
        td.update_ghosts(pieces, "heat")
        if step % EVERY == 0:
            surface = td.contour(pieces, "heat", LEVEL)
            contours.append((surface.num_cells, td.integrate(surface)))
    return td.merge_pieces(pieces), contours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="cpu", help="the device, as `tack devices` lists it")
    parser.add_argument("--pieces", type=int, default=6)
    parser.add_argument("--mpi", action="store_true", help="share the pieces among the ranks")
    options, comm = parser.parse_args(), None
    if options.mpi:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD

    with tack.device(options.arch):
        block, contours = simulate(options.pieces, comm)
        if comm and comm.rank:
            return
        serial, expected = simulate(1)
    np.testing.assert_array_equal(block.fields["heat"], serial.fields["heat"])
    np.testing.assert_allclose(contours, expected, rtol=1e-6)
    for step, (triangles, area) in zip(range(EVERY, STEPS + 1, EVERY), contours, strict=True):
        print(f"Step {step}: {triangles:,} triangles with an area of {area:.4f}")
    print(f"{options.pieces} pieces give what one does.")


if __name__ == "__main__":
    main()
