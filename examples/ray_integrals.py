"""A radiograph: a kernel of your own that locates cells and evaluates a field.

Each pixel sums the density along a ray through a hollow ball of mixed cells. The density rises
linearly with z, so a ray's sum is known: the length that it travels in the ball, times the density.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import render

PIXELS, SAMPLES, RADIUS = 96, 200, tack.constant(0.9)
HOLE, HOLE_RADIUS = tack.constant((0.0, 0.25, 0.2)), tack.constant(0.4)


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
            # The last cell is the likeliest, so it is the hint. Outside the mesh, the cell is -1.
            cell, place = locator.locate(tack.vec3((2 * k + 1) / samples - 1, y, z), cell)
            if cell >= 0:
                total += density.value(cell, place)
        image[row, column] = total * 2 / samples


@tack.func
def depth(p):
    return min(RADIUS - p.norm(), (p - HOLE).norm() - HOLE_RADIUS)


def expose():
    box = td.uniform_grid((33, 33, 33), origin=-1, spacing=1 / 16)
    ball = td.clip(box, td.interpolate(box, depth, td.H1(box)))
    locator, image = td.CellLocator(ball), tack.empty((PIXELS, PIXELS))
    radiograph(locator, locator.sampler(td.interpolate(ball, density, td.H1(ball))), SAMPLES, image)
    return image


def check(image):
    z, y = (2 * np.indices(image.shape) + 1) / PIXELS - 1
    ball = 2 * np.sqrt(np.maximum(RADIUS**2 - y**2 - z**2, 0))
    hole = 2 * np.sqrt(np.maximum(HOLE_RADIUS**2 - (y - HOLE[1]) ** 2 - (z - HOLE[2]) ** 2, 0))
    exact = (ball - hole) * (2 + z)
    error = abs(image.numpy() - exact).mean() / exact.mean()
    np.testing.assert_array_less(error, 0.01)
    print(f"The mean error is {error:.2%}.")


def draw(image):
    film = td.uniform_grid((PIXELS, PIXELS))
    film.fields["mass along the ray"] = image
    return render(
        film, color="mass along the ray", cmap="bone", background="black", size=(960, 600)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="ray_integrals.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        image = expose()
        check(image)
        draw(image).save(options.output)


if __name__ == "__main__":
    main()
