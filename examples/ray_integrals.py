"""A radiograph of a mesh: a kernel of one's own that locates cells and evaluates a field.

    python examples/ray_integrals.py [DEVICE]

Each pixel sums the density along a ray through a ball of mixed cells. The density rises linearly
with z, so a ray's sum is known: the length of its chord times the density in the chord's middle.
"""

import sys

import numpy as np

import tack
import tack.dataset as td

RADIUS = 0.8


@tack.func
def density(p):
    return 2 + p.z


@tack.kernel
def radiograph(locator, density, samples, image):
    n = len(image)
    for row, column in tack.ndindex(n, n):
        y, z = (2 * column + 1) / n - 1, (2 * row + 1) / n - 1
        total, cell = 0.0, -1
        for k in range(samples):
            # The last cell is the likeliest, so it is the hint.
            cell, place = locator.locate(tack.vec3((2 * k + 1) / samples - 1, y, z), cell)
            if cell >= 0:
                total += density.value(cell, place)
        image[row, column] = total * 2 / samples


def main(device="cpu"):
    with tack.device(device):
        box = td.uniform_grid((25, 25, 25), origin=-1, spacing=1 / 12)
        ball = td.clip(box, td.Sphere((0, 0, 0), RADIUS), inside=True)
        locator, image = td.CellLocator(ball), tack.empty((32, 32))
        radiograph(locator, locator.sampler(td.interpolate(ball, density, td.H1(ball))), 400, image)

    z, y = (2 * np.indices(image.shape) + 1) / len(image) - 1
    exact = 2 * np.sqrt(np.maximum(RADIUS**2 - y * y - z * z, 0)) * (2 + z)
    error = abs(image.numpy() - exact).mean() / exact.mean()
    print(f"{ball.num_cells:,} cells, and a mean error of {error:.2%}")
    assert error < 0.02


if __name__ == "__main__":
    main(*sys.argv[1:])
