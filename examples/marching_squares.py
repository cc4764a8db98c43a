"""Marching squares: count, scan, write.

A parallel loop cannot append to a list. So one kernel counts what each square will make, a scan
turns the counts into places, and a second kernel writes there. The result has no gaps, and the same
order on every device.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.algorithms import exclusive_scan
from tack.math import mix
from tack.rendering import Camera, render

SHAPE = (200, 320)
CORNERS = tack.constant(((0, 0), (0, 1), (1, 1), (1, 0)))  # In order around a square.


@tack.func
def side(square, k):
    """The points at the two ends of a square's side."""
    return square + CORNERS[k], square + CORNERS[(k + 1) % 4]


@tack.kernel
def count(heights, levels, counts):
    for square in tack.ndindex(*counts.shape):
        crossings = 0
        for level in levels:
            for k in range(4):
                a, b = side(square, k)
                crossings += (heights[a] < level) != (heights[b] < level)
        counts[square] = crossings


@tack.kernel
def write(heights, levels, places, ends):
    """A level crosses no, two or four sides, so each two crossings in turn make a segment."""
    for square in tack.ndindex(*places.shape):
        place = places[square]
        for level in levels:
            for k in range(4):
                a, b = side(square, k)
                if (heights[a] < level) != (heights[b] < level):
                    y, x = mix(a, b, (level - heights[a]) / (heights[b] - heights[a]))
                    ends[place] = [x, y, level]
                    place += 1


def marching_squares(heights, levels):
    """The two ends of each segment of the contour lines."""
    heights, levels = tack.array(heights, tack.f32), tack.array(levels, tack.f32)
    counts = tack.empty((heights.shape[0] - 1, heights.shape[1] - 1), tack.i32)
    count(heights, levels, counts)
    places, total = exclusive_scan(counts.reshape(-1))
    ends = tack.empty(total, tack.vec3())
    write(heights, levels, places.reshape(counts.shape), ends)
    return ends


def check():
    """The contours of a cone are circles."""
    y, x = np.indices(SHAPE)
    radii = np.array([20.0, 45.0, 80.0])
    x, y, level = marching_squares(np.hypot(x - 150.3, y - 99.6), radii).numpy().T
    np.testing.assert_allclose(np.hypot(x - 150.3, y - 99.6), level, atol=0.01)
    length = np.hypot(x[1::2] - x[::2], y[1::2] - y[::2]).sum()
    np.testing.assert_allclose(length, 2 * np.pi * radii.sum(), rtol=1e-4)
    print(f"Three circles have a length of {length:.2f}, and 2πr is {2 * np.pi * radii.sum():.2f}.")


def landscape():
    """Random waves, of which the longer are the higher."""
    y, x = np.indices(SHAPE)
    waves = np.random.default_rng(4).normal(0, 0.04, (60, 2))
    return sum(np.sin(a * x + b * y + 1e4 * a) / (1 + 60 * np.hypot(a, b)) for a, b in waves)


def draw(ends):
    n, line = len(ends), 3  # VTK's code for a cell with two ends.
    segments = td.UnstructuredTopology(np.full(n // 2, line), np.arange(0, n + 1, 2), np.arange(n))
    lines = td.DataSet(segments, ends)
    lines.fields["height"] = lines.positions()[:, 2]
    y, x = (np.array(SHAPE) - 1) / 2
    above = Camera((x, y, y), look_at=(x, y, 0), up=(0, 1, 0), fov=90, parallel=True)
    look = {"cmap": "Spectral_r", "color_bar": False, "line_width": 2, "background": "#10141f"}
    return render(lines, color="height", camera=above, size=(960, 600), **look)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument(
        "-o", "--output", default="marching_squares.png", help="the picture to write"
    )
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        draw(marching_squares(landscape(), np.arange(-6, 6, 0.2))).save(options.output)


if __name__ == "__main__":
    main()
