"""Elastic solids by the material point method: matrices, and kernels as methods.

Particles carry the material, and a grid works out the forces (Hu et al., 2018).
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import render

DT, MU, LAMBDA = tack.constant(0.05), tack.constant(12.0), tack.constant(20.0)
"""The time step and Lamé's constants. A cell is 1 wide, and the density is 1."""


@tack.func
def stencil(position):
    """The lowest of the 3 × 3 nodes around a particle, its offset from it, and their weights."""
    base = int(position - 0.5)
    f = position - base
    return base, f, [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]


@tack.func
def stress(F):
    """Kirchhoff's stress in a neo-Hookean solid that is deformed by `F`."""
    one = tack.identity(2)
    return MU * (F @ F.transpose() - one) + LAMBDA * tack.math.log(F.determinant()) * one


@tack.device_class
class Jelly:
    def __init__(self, positions, velocities, cells, gravity):
        self.x, self.v = tack.array(positions, tack.vec2()), tack.array(velocities, tack.vec2())
        self.C = tack.zeros(len(positions), tack.mat2())  # The gradient of the velocity.
        self.F = tack.full(len(positions), tack.identity(2), tack.mat2())
        self.grid_v, self.grid_m = tack.zeros(cells, tack.vec2()), tack.zeros(cells)
        self.gravity = gravity

    def advance(self, steps):
        for _ in range(steps):
            self.grid_v.fill(0)
            self.grid_m.fill(0)
            self.to_grid()
            self.update_grid()
            self.to_particles()

    @tack.kernel
    def to_grid(self):
        for p in range(len(self.x)):
            base, f, w = stencil(self.x[p])
            self.F[p] = (tack.identity(2) + DT * self.C[p]) @ self.F[p]
            affine = self.C[p] - 4 * DT * stress(self.F[p])
            for i, j in tack.ndindex(3, 3):
                weight, node = w[i].x * w[j].y, base + tack.vec2(i, j)
                tack.atomic_add(self.grid_v, node, weight * (self.v[p] + affine @ ([i, j] - f)))
                tack.atomic_add(self.grid_m, node, weight)

    @tack.kernel
    def update_grid(self):
        for node in tack.ndindex(*self.grid_m.shape):
            if self.grid_m[node] > 0:
                v = self.grid_v[node] / self.grid_m[node] + DT * self.gravity
                at = tack.vec2(*node)
                into_wall = (at < 3) & (v < 0) | (at + 3 >= self.grid_m.shape) & (v > 0)
                self.grid_v[node] = tack.select(into_wall, 0, v)

    @tack.kernel
    def to_particles(self):
        for p in range(len(self.x)):
            base, f, w = stencil(self.x[p])
            v, C = tack.vec2(0), tack.mat2(0)
            for i, j in tack.ndindex(3, 3):
                share = w[i][0] * w[j][1] * self.grid_v[base.x + i, base.y + j]
                v += share
                C += 4 * share.outer_product([i, j] - f)
            self.v[p], self.C[p] = v, C
            self.x[p] += DT * v


def check():
    """A block hits a corner. NumPy does the same in f64, weighing every node for every particle."""
    x = np.random.default_rng(0).uniform((9.5, 3), (12.5, 6), (45, 2))
    v, C, F = np.full_like(x, (1, -1)), np.zeros((45, 2, 2)), np.eye(2)
    jelly, nodes = Jelly(x, v, (16, 16), (0.0, -0.1)), np.indices((16, 16)).reshape(2, -1).T
    jelly.advance(40)
    for _ in range(40):
        r = abs(reach := nodes - x[:, None])
        w = np.where(r < 0.5, 0.75 - r**2, np.maximum(1.5 - r, 0) ** 2 / 2).prod(2)
        F = F + DT * C @ F
        tau = MU * (F @ F.mT - np.eye(2)) + LAMBDA * np.linalg.slogdet(F)[1][
            :, None, None
        ] * np.eye(2)
        momentum = w.T @ v + np.einsum("pn,pij,pnj->ni", w, C - 4 * DT * tau, reach)
        grid = momentum / np.maximum(w.sum(0), 1e-30)[:, None] + (0, -0.1 * DT)
        grid[(nodes < 3) & (grid < 0) | (nodes >= 13) & (grid > 0)] = 0
        v, C = w @ grid, 4 * np.einsum("pn,ni,pnj->pij", w, grid, reach)
        x = x + DT * v
    np.testing.assert_allclose(jelly.x.numpy(), x, atol=1e-4)
    np.testing.assert_allclose(jelly.F.numpy(), F, atol=1e-3)
    np.testing.assert_allclose(jelly.grid_m.sum(), len(x), rtol=1e-5)
    print("A block keeps its mass, and bounces as it does in NumPy.")


def drop_rings():
    angle, radius = np.mgrid[0 : 2 * np.pi : np.pi / 80, 10.5:14.6:0.5].reshape(2, -1)
    ring = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    centres = [(20 + 33 * i + 16 * j, 20 + 30 * j) for j in range(4) for i in range(4 - j)]
    x = np.concatenate([ring + centre for centre in centres])
    jelly = Jelly(x, np.full_like(x, (0, -0.6)), (140, 130), gravity=(0.0, -0.01))
    jelly.advance(1100)
    return td.point_cloud(jelly.x, {"ring": np.arange(len(x)) // len(ring)})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="mpm.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        look = {"cmap": "Spectral", "color_bar": False, "point_size": 5, "background": "#10141f"}
        render(drop_rings(), color="ring", size=(960, 600), **look).save(options.output)


if __name__ == "__main__":
    main()
