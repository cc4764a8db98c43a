"""Probes and streamlines: asking a mesh about places of your own.

The flow is Hopf's fibration. Each of its streamlines is a circle that is linked with every other,
and takes a time of 2π to go around.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

SIZE = (960, 600)


@tack.func
def hopf(p):
    x, y, z = p
    return tack.vec3(x * z - y, y * z + x, (1 - x * x - y * y + z * z) / 2)


def probe(grid):
    """Along the x axis, from the centre to beyond the grid, where there is nothing to find."""
    line = td.probe_line(grid, start=(0, 0, 0), end=(5, 0, 0), count=18)
    x, valid = line.fields["distance"].numpy(), line.fields["valid"].numpy()
    np.testing.assert_array_equal(valid, x <= 4)
    exact = np.where(x <= 4, [0 * x, x, (1 - x * x) / 2], np.nan).T
    np.testing.assert_allclose(line.fields["velocity"].numpy(), exact, atol=0.002)
    print(f"{valid.sum()} of {len(x)} probes are in the grid, and find the right velocity.")


def trace(grid):
    """From a spiral of seeds, whose streamlines wrap around each other."""
    t = np.linspace(0, 1, 90)
    radius, angle = 0.36 + 0.6 * t**1.2, 12 * t
    seeds = np.c_[radius * np.cos(angle), radius * np.sin(angle), 0 * t]
    lines = td.streamlines(grid, "velocity", seeds, step_size=2 * np.pi / 200, steps=200)

    # There is one polyline for each seed, in order.
    paths = lines.positions().reshape(len(seeds), -1, 3)
    np.testing.assert_allclose(paths[:, -1], seeds, atol=0.01)
    opposite = -seeds / (seeds**2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(paths[:, 100], opposite, atol=0.02)
    print(f"{len(seeds)} streamlines pass the far side of their circles, and close, on time.")
    return lines


def draw(lines):
    scene = Scene(background="#10141f")
    scene.add(lines, color="velocity", cmap="Spectral_r", color_bar="speed", radius=0.028)
    camera = Camera.fit(scene, azimuth=-90, elevation=25, size=SIZE)
    return scene.render(camera=camera, size=SIZE, shadows=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="flow_probes.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        grid = td.uniform_grid((101, 101, 101), origin=-4, spacing=0.08)
        grid.fields["velocity"] = td.interpolate(grid, hopf, td.H1(grid))
        probe(grid)
        draw(trace(grid)).save(options.output)


if __name__ == "__main__":
    main()
