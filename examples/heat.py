"""Heat diffusion: a first kernel.

Hot spots spread over a plate. Each is a Gaussian and stays one, so the exact answer is known.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

POINTS, STEPS = 401, 250
RATE = tack.constant(0.2)  # A kernel sees a global number only if it is marked as a constant.


@tack.kernel
def diffuse(old, new):
    rows, columns = old.shape
    # The outermost loop is parallel. It leaves out the plate's rim, which stays cold.
    for i, j in tack.ndindex((1, rows - 1), (1, columns - 1)):
        around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
        new[i, j] = old[i, j] + RATE * (around - 4 * old[i, j])


def exact(step):
    """The temperature after so many steps, from spots that lie along a spiral."""
    y, x = np.indices((POINTS, POINTS)) - POINTS // 2
    total = 0
    for k in range(1, 24):
        radius, angle, variance = 28 * k**0.5, 2.7 * k**0.5, 40 + 2 * RATE * step
        squared = (x - radius * np.cos(angle)) ** 2 + (y - radius * np.sin(angle)) ** 2
        total += 15000 / (1 + k / 9) / variance * np.exp(-squared / (2 * variance))
    return total


def simulate():
    old = tack.array(exact(0), tack.f32)  # A copy, on the device.
    new = tack.zeros_like(old)
    for _ in range(STEPS):
        diffuse(old, new)  # The first call compiles it.
        old, new = new, old
    return old


def check(temperature):
    np.testing.assert_allclose(temperature.numpy(), exact(STEPS), atol=0.1)
    print(f"The peak of {temperature.max():.1f}°, and every other point, is right to 0.1°.")


def draw(temperature):
    plate = td.uniform_grid((POINTS, POINTS))
    plate.fields["temperature"] = temperature
    relief = td.warp(plate, "temperature", scale=0.9)  # The hotter, the higher.
    isotherms = td.contour(relief, "temperature", range(6, 100, 8))
    scene = Scene(background="#10141f").add(isotherms, color="white", line_width=1)
    scene.add(relief, color="temperature", cmap=["#10141f", "#6a1b7a", "#e8453c", "gold", "white"])
    camera = Camera(position=(235, -175, 310), look_at=(225, 190, 5), up=(0, 0, 1))
    return scene.render(camera=camera, size=(960, 600))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="heat.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        temperature = simulate()
        check(temperature)
        draw(temperature).save(options.output)


if __name__ == "__main__":
    main()
