"""Watching a simulation: its working array is a field, so it is measured and drawn as it runs.

Two phases separate by the equation of Allen and Cahn, and the wall between them smooths itself.
An output whose name ends in .gif gets an animation.
"""

import argparse
import math

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Image, Scene, save_animation

N, DT = 64, tack.constant(0.1)


@tack.kernel
def separate(u, out):
    last = len(u) - 1
    for k, j, i in tack.ndindex(*u.shape):
        here = u[k, j, i]
        around = u[k, j, max(i - 1, 0)] + u[k, j, min(i + 1, last)]
        around += u[k, max(j - 1, 0), i] + u[k, min(j + 1, last), i]
        around += u[max(k - 1, 0), j, i] + u[min(k + 1, last), j, i]
        out[k, j, i] = here + DT * (around - 6 * here + (here - here**3) / 2)


def simulate(start, times):
    """Pauses at each of the times, and gives it with the grid."""
    phase, spare, steps = tack.array(start, tack.f32), tack.empty(start.shape), 0
    grid = td.uniform_grid((N, N, N))
    grid.fields["phase"] = phase  # Once is enough: the field is this array, not a copy.
    for time in times:
        while steps < round(time / DT):
            separate(phase, spare)
            separate(spare, phase)
            steps += 2
        yield time, grid


def check():
    """A drop's wall keeps the shape of a tanh, while its radius squared falls at a rate of 4."""
    distance = np.linalg.norm(np.indices((N, N, N)) - N / 2, axis=0)
    for time, grid in simulate(np.tanh((24 - distance) / 2), times=(20, 40, 60)):
        area = td.integrate(td.contour(grid, "phase", 0))
        radius, exact = math.sqrt(area / (4 * math.pi)), math.sqrt(24**2 - 4 * time)
        print(f"At time {time} a drop's radius is {radius:.2f}, and in theory {exact:.2f}.")
        np.testing.assert_allclose(radius, exact, rtol=0.01)
        wall = np.tanh((exact - distance) / 2)
        np.testing.assert_allclose(grid.fields["phase"], wall.ravel(), atol=0.1)


def frames(times):
    noise = np.random.default_rng(0).normal(0, 0.5, (N, N, N))
    for time, grid in simulate(noise, times):
        wall = td.contour(grid, "phase", 0)
        scene = Scene(title=f"t = {time:.0f}").add_outline(grid)
        scene.add(wall, color=wall.geometry, component=2, cmap="Spectral", color_bar=False)
        yield scene.render(camera=Camera.fit(scene, size=(320, 320)), size=(320, 320), shadows=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="in_situ.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        if options.output.lower().endswith(".gif"):
            save_animation(options.output, frames(np.geomspace(4, 128, 30)), fps=10)
        else:
            six = list(frames([4, 8, 16, 32, 64, 128]))
            Image(np.vstack([np.hstack(six[:3]), np.hstack(six[3:])])).save(options.output)


if __name__ == "__main__":
    main()
