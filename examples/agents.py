"""Trail-following agents: device classes, atomics and random numbers.

Each agent turns towards the strongest scent ahead of it, steps forward and leaves some of its own.
Networks grow from that alone, as in Jones's model of slime mould (2010).
"""

import argparse
import math

import numpy as np

import tack
from tack.rendering import Image

SHAPE, AGENTS, STEPS = (400, 640), 150_000, 70
REACH, SPREAD, TURN = tack.constant(9.0), tack.constant(0.5), tack.constant(0.7)


@tack.device_class
class Torus:
    """A grid whose opposite sides join, and that a kernel indexes by position."""

    def __init__(self, cells):
        self.cells = cells

    @tack.func
    def cell_at(self, position):
        return int(tack.math.floor(position)) % self.cells.shape

    @tack.func
    def __getitem__(self, position):
        return self.cells[self.cell_at(position)]


@tack.func
def direction(angle):
    return tack.vec2(math.cos(angle), math.sin(angle))


@tack.kernel
def scatter(positions, headings, shape):
    for i in range(len(positions)):
        state = tack.random.seed(i)  # Each draw gives a number, and the state for the next.
        y, state = tack.random.uniform(state)
        x, state = tack.random.uniform(state)
        turns, state = tack.random.uniform(state)
        positions[i], headings[i] = [y, x] * shape, math.tau * turns


@tack.kernel
def steer(positions, headings, trail):
    for i in range(len(positions)):
        left, ahead, right = (
            trail[positions[i] + REACH * direction(headings[i] + side * SPREAD)]
            for side in (1, 0, -1)
        )
        if ahead < max(left, right):
            headings[i] += TURN if left > right else -TURN
        positions[i] = (positions[i] + direction(headings[i])) % trail.cells.shape


@tack.kernel
def deposit(positions, trail, amount=1.0):
    for position in positions:
        # Agents may share a cell, and with a plain += one could overwrite what another added.
        tack.atomic_add(trail.cells, trail.cell_at(position), amount)


@tack.kernel
def diffuse(trail, out, *, kept):
    for i, j in tack.ndindex(*out.shape):
        out[i, j] = kept * sum(trail[i + a, j + b] for a in (-1, 0, 1) for b in (-1, 0, 1)) / 9


def simulate(positions, headings, scent, steps):
    trail, spare = Torus(scent), tack.empty_like(scent)
    for _ in range(steps):
        steer(positions, headings, trail)
        deposit(positions, trail)
        diffuse(trail, spare, kept=0.9)
        trail.cells, spare = spare, trail.cells
    return trail.cells


def check(dtype=tack.f32, steps=8, tolerance=1e-4):
    """Against NumPy, for so few steps that no rounding error has yet changed an agent's mind."""
    random = np.random.default_rng(3)
    x, angles = random.uniform(0, 20, (101, 2)), random.uniform(0, 6, 101)
    scent = random.random((24, 31))
    positions = tack.array(x, tack.vec2(dtype))
    trail = simulate(positions, tack.array(angles, dtype), tack.array(scent, dtype), steps)
    for _ in range(steps):
        turned = angles + np.array([[SPREAD], [0], [-SPREAD]])
        sensors = x + REACH * np.stack([np.cos(turned), np.sin(turned)], -1)
        left, ahead, right = scent[tuple(np.int32(sensors % scent.shape).T)].T
        angles += (ahead < np.maximum(left, right)) * np.where(left > right, TURN, -TURN)
        x = (x + np.c_[np.cos(angles), np.sin(angles)]) % scent.shape
        np.add.at(scent, tuple(np.int32(x).T), 1)
        scent = 0.1 * sum(np.roll(scent, (a, b), (0, 1)) for a in (-1, 0, 1) for b in (-1, 0, 1))
    np.testing.assert_allclose(positions.numpy(), x, atol=tolerance)
    np.testing.assert_allclose(trail.numpy(), scent, atol=tolerance)
    print(f"{len(x)} agents take the same {steps} steps as in NumPy, and leave the same trail.")


@tack.kernel
def glow(scent, pixels):
    for cell in tack.ndindex(*scent.shape):
        pixels[cell] = 1 - tack.math.exp(-scent[cell] * [0.06, 0.025, 0.008])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="agents.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        positions, headings = tack.empty(AGENTS, tack.vec2()), tack.empty(AGENTS)
        scatter(positions, headings, SHAPE)
        pixels = tack.empty(SHAPE, tack.vec3())
        glow(simulate(positions, headings, tack.zeros(SHAPE), STEPS), pixels)
        Image(pixels).save(options.output)


if __name__ == "__main__":
    main()
