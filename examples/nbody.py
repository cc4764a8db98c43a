"""Colliding galaxies: workgroups and shared memory.

Every star pulls on every other. The threads of a workgroup fetch a tile of stars together, one
each, and then all read the whole tile from fast shared memory. The CPU runs the same kernel.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, render

TILE = tack.constant(128)
STARS, STEPS = 32 * TILE, 120  # In each galaxy. A launch must fill whole workgroups.
DT, SOFTENING = tack.constant(0.07), tack.constant(0.05)


@tack.kernel(workgroup_size=TILE)
def kick(positions, masses, velocities):
    for i in range(len(positions)):
        tile, thread = tack.shared(tack.vec4(), TILE), tack.thread_id()
        here, pull = positions[i], tack.vec3(0.0)
        for first in range(0, len(positions), TILE):
            x, y, z = positions[first + thread]
            tile[thread] = [x, y, z, masses[first + thread]]
            tack.barrier()  # No thread reads the tile until it is full.
            for k in range(TILE):
                x, y, z, mass = tile[k]
                apart = [x, y, z] - here
                squared = apart.norm_sqr() + SOFTENING
                pull += mass / (squared * tack.math.sqrt(squared)) * apart
            tack.barrier()  # No thread refills it until all have read it.
        velocities[i] += DT * pull


@tack.kernel
def drift(positions, velocities):
    for i in range(len(positions)):
        positions[i] += DT * velocities[i]


def simulate(x, v, m, steps):
    positions, velocities = tack.array(x, tack.vec3()), tack.array(v, tack.vec3())
    masses = tack.array(m, tack.f32)
    for _ in range(steps):
        kick(positions, masses, velocities)
        drift(positions, velocities)
    return positions, velocities


def check():
    """Against NumPy's sum over all pairs in f64, and the conservation of momentum."""
    random, n = np.random.default_rng(0), 3 * TILE
    x, v, m = random.normal(size=(n, 3)), random.normal(size=(n, 3)), random.random(n) / 20
    positions, velocities = simulate(x, v, m, steps=3)
    np.testing.assert_allclose(m @ velocities.numpy(), m @ v, atol=1e-4)
    for _ in range(3):
        apart = x - x[:, None]
        v = v + DT * np.einsum("ij,ijk->ik", m / ((apart**2).sum(2) + SOFTENING) ** 1.5, apart)
        x = x + DT * v
    np.testing.assert_allclose(positions.numpy(), x, atol=1e-5)
    print(f"{n} stars keep their momentum, and move as they do in NumPy.")


def galaxy(centre, velocity, seed):
    """A heavy core, and a disc of light stars that circle it."""
    radius, angle = np.random.default_rng(seed).uniform((0, 0), (1.1, 2 * np.pi), (STARS, 2)).T
    radius[0], masses = 0, np.r_[1, np.full(STARS - 1, 0.02 / STARS)]
    x = np.c_[radius * np.cos(angle), radius * np.sin(angle), 0 * radius]
    v = np.cross((0, 0, 1), x) * (radius[:, None] ** 2 + SOFTENING) ** -0.75
    return x + centre, v + velocity, masses, radius


def collide():
    pair = galaxy((-1.5, -2, 0), (0.39, 0.1, 0), 1), galaxy((1.5, 2, 0), (-0.39, -0.1, 0), 2)
    x, v, m, radius = map(np.concatenate, zip(*pair, strict=True))
    positions, _ = simulate(x, v, m, STEPS)
    # One galaxy's stars take the warm half of the colour map, and the other's the cold half.
    return td.point_cloud(positions, {"origin": radius * np.repeat([-1, 1], STARS)})


def draw(stars):
    look = {"cmap": "RdYlBu", "color_bar": False, "point_size": 2.5, "background": "black"}
    camera = Camera(position=(0, 0, 12), look_at=(0, 0, 0), up=(1, -0.7, 0))
    return render(stars, color="origin", camera=camera, size=(960, 600), **look)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="nbody.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        draw(collide()).save(options.output)


if __name__ == "__main__":
    main()
