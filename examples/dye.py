"""Coloured dye in a flow: helpers and vectors.

Eddies stir stripes of dye, by Stam's method of stable fluids (1999). Lengths are in cells, and
times in steps.
"""

import argparse

import numpy as np

import tack
from tack.math import clamp, mix
from tack.rendering import Image

SHAPE, FINER, STEPS = (75, 120), 8, 45  # The dye has a finer grid than the flow.
DYES = np.array([(11, 37, 69), (19, 141, 160), (250, 243, 221), (247, 179, 43), (214, 64, 69)])


@tack.func
def sample(field, p):
    """Between four cells. A helper is generic, so this one serves velocities and colours."""
    p = clamp(p, 0, tack.vec2(*field.shape) - 1)
    i, j = min(int(p), tack.vec2(*field.shape) - 2)
    u, v = p - [i, j]
    left = mix(field[i, j], field[i + 1, j], u)
    return mix(left, mix(field[i, j + 1], field[i + 1, j + 1], u), v)


@tack.func
def midpoint(velocity, p):
    """Where the fluid at `p` was a step ago."""
    return p - sample(velocity, p - sample(velocity, p) / 2)


@tack.kernel
def advect(velocity, field, out, trace=midpoint):
    finer = len(field) // len(velocity)
    for i, j in tack.ndindex(*out.shape):
        out[i, j] = sample(field, finer * trace(velocity, float([i, j]) / finer))


@tack.kernel
def relax(velocity, pressure, out):
    """One of Jacobi's sweeps towards the pressure that stops the fluid from piling up."""
    rows, columns = out.shape
    for i, j in tack.ndindex((1, rows - 1), (1, columns - 1)):
        outflow = (velocity[i, j] - [velocity[i - 1, j].x, velocity[i, j - 1].y]).sum()
        around = 0.0
        for a, b in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            around += pressure[i + a, j + b]
        out[i, j] = (around - outflow) / 4


@tack.kernel
def push(velocity, pressure):
    rows, columns = velocity.shape
    for i, j in tack.ndindex(rows - 1, columns - 1):
        velocity[i, j] -= [pressure[i + 1, j], pressure[i, j + 1]] - pressure[i, j]


def simulate(flow, colors, steps, sweeps):
    velocity, dye = tack.array(flow, tack.vec2()), tack.array(colors, tack.vec3())
    pressure, spare = tack.zeros(velocity.shape), tack.zeros(velocity.shape)
    for _ in range(steps):
        old_velocity = velocity.copy()
        advect(old_velocity, dye.copy(), dye)
        advect(old_velocity, old_velocity, velocity)
        for _ in range(sweeps):
            relax(velocity, pressure, spare)
            pressure, spare = spare, pressure
        push(velocity, pressure)
    return velocity, dye


def numpy_advect(flow, field):
    def interpolate(values, points):
        """As a sum of hat functions, one for each cell."""
        points = np.clip(points, 0, np.subtract(values.shape[:2], 1))
        hats = (1 - abs(points[..., [k]] - np.arange(values.shape[k])) for k in (0, 1))
        return np.einsum("ija,ijb,abc->ijc", *(hat.clip(0) for hat in hats), values)

    finer = len(field) // len(flow)
    p = np.dstack(np.indices(field.shape[:2])) / finer
    return interpolate(field, finer * (p - interpolate(flow, p - interpolate(flow, p) / 2)))


def check():
    """NumPy takes the same steps by other means. It fits the pressure by least squares."""
    random = np.random.default_rng(0)
    flow, colors = random.normal(0.3, 0.7, (8, 11, 2)), random.random((16, 22, 3))
    velocity, dye = simulate(flow, colors, steps=3, sweeps=200)
    bumps = np.pad(np.eye(6 * 9).reshape(6, 9, -1), [(1, 1), (1, 1), (0, 0)])  # In each inner cell.
    slopes = np.stack([np.diff(bumps, axis=k, append=0) for k in (0, 1)], 2)
    for _ in range(3):
        flow, colors = numpy_advect(flow, flow), numpy_advect(flow, colors)
        flow -= slopes @ np.linalg.lstsq(slopes.reshape(flow.size, -1), flow.ravel())[0]
    np.testing.assert_allclose(velocity.numpy(), flow, atol=1e-4)
    np.testing.assert_allclose(dye.numpy(), colors, atol=1e-4)
    print("On a small grid, the flow and the dye are NumPy's to 0.0001.")


def eddies_and_stripes():
    y, x = np.indices(SHAPE)
    centres = enumerate(np.random.default_rng(3).uniform(0.1, 0.9, (20, 2)) * SHAPE)
    stream = sum((-1) ** k * np.exp(-((y - a) ** 2 + (x - b) ** 2) / 100) for k, (a, b) in centres)
    down, across = np.gradient(9 * stream)
    rows, _ = np.indices(np.multiply(SHAPE, FINER))
    return np.dstack([across, -down]), DYES[rows // 30 % len(DYES)] / 255


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="dye.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        _, dye = simulate(*eddies_and_stripes(), STEPS, sweeps=150)
        Image(dye).save(options.output)


if __name__ == "__main__":
    main()
