"""Sums into places that the data chooses. Numba has no atomics, so each thread has a copy."""

import numpy as np

import tack
from benchmarks.suite.benchmark import THREADS, Benchmark, prange, qd, uniform


class Azimuthal(Benchmark):
    """The sum and the count of a detector's pixels in each ring."""

    name, size = "azimuthal_binning", 2_000_000

    def problem(n):
        def answer():
            return [np.histogram(radius, 1000, (0, 1), weights=w)[0] for w in (data, None)]

        data, radius = uniform(n, n)
        return (data, radius, np.zeros((2, 1000))), answer

    @tack.kernel
    def integrate(data, radius, rings):
        for i in range(len(data)):
            ring = int(radius[i] * rings.shape[1])
            rings[0, ring] += data[i]
            rings[1, ring] += 1.0

    def integrate_numba(data, radius, rings):
        n, copies = len(data), np.zeros((THREADS, 2, rings.shape[1]))
        for t in prange(THREADS):
            for i in range(t * n // THREADS, (t + 1) * n // THREADS):
                ring = int(radius[i] * rings.shape[1])
                copies[t, 0, ring] += data[i]
                copies[t, 1, ring] += 1.0
        for t in range(THREADS):
            rings += copies[t]


class ParticleToGrid(Benchmark):
    """The material point method's transfer of affine momentum and of mass, in 2-D grid units."""

    name, size = "mpm_to_grid", 100_000

    def problem(n):
        def answer():
            grid = np.zeros((128, 128, 3))
            for step in np.ndindex(3, 3):
                node = (x - 0.5).astype(int) + step
                r = np.abs(node - x)
                weight = np.where(r < 0.5, 0.75 - r * r, (1.5 - r) ** 2 / 2).prod(axis=1)
                load = np.column_stack([v + np.einsum("pab,pb->pa", c, node - x), np.ones(n)])
                np.add.at(grid, tuple(node.T), weight[:, None] * load)
            return grid

        x, v, c = uniform((n, 2), (n, 2), (n, 2, 2))
        x = 2 + 123 * x
        return (x, v, c, np.zeros((128, 128, 3))), answer

    @tack.kernel
    def transfer(x, v, c, grid):
        for p in range(len(x)):
            i, j = int(x[p, 0] - 0.5), int(x[p, 1] - 0.5)
            fx, fy = x[p, 0] - i, x[p, 1] - j
            wx = tack.vec3((1.5 - fx) ** 2 / 2, 0.75 - (fx - 1) ** 2, (fx - 0.5) ** 2 / 2)
            wy = tack.vec3((1.5 - fy) ** 2 / 2, 0.75 - (fy - 1) ** 2, (fy - 0.5) ** 2 / 2)
            for a in range(3):
                for b in range(3):
                    weight, dx, dy = wx[a] * wy[b], a - fx, b - fy
                    grid[i + a, j + b, 0] += weight * (v[p, 0] + c[p, 0, 0] * dx + c[p, 0, 1] * dy)
                    grid[i + a, j + b, 1] += weight * (v[p, 1] + c[p, 1, 0] * dx + c[p, 1, 1] * dy)
                    grid[i + a, j + b, 2] += weight

    def transfer_numba(x, v, c, grid):
        n, copies = len(x), np.zeros((THREADS, grid.shape[0], grid.shape[1], 3))
        for t in prange(THREADS):
            own = copies[t]
            for p in range(t * n // THREADS, (t + 1) * n // THREADS):
                i, j = int(x[p, 0] - 0.5), int(x[p, 1] - 0.5)
                fx, fy, vx, vy = x[p, 0] - i, x[p, 1] - j, v[p, 0], v[p, 1]
                cxx, cxy, cyx, cyy = c[p, 0, 0], c[p, 0, 1], c[p, 1, 0], c[p, 1, 1]
                wx = (1.5 - fx) ** 2 / 2, 0.75 - (fx - 1) ** 2, (fx - 0.5) ** 2 / 2
                wy = (1.5 - fy) ** 2 / 2, 0.75 - (fy - 1) ** 2, (fy - 0.5) ** 2 / 2
                for a in range(3):
                    for b in range(3):
                        weight, dx, dy = wx[a] * wy[b], a - fx, b - fy
                        own[i + a, j + b, 0] += weight * (vx + cxx * dx + cxy * dy)
                        own[i + a, j + b, 1] += weight * (vy + cyx * dx + cyy * dy)
                        own[i + a, j + b, 2] += weight
        for t in range(THREADS):
            grid += copies[t]

    def transfer_quadrants(x, v, c, grid):
        for p in range(x.shape[0]):
            i, j = int(x[p, 0] - 0.5), int(x[p, 1] - 0.5)
            f = qd.Vector([x[p, 0] - i, x[p, 1] - j])
            w = [(1.5 - f) ** 2 / 2, 0.75 - (f - 1) ** 2, (f - 0.5) ** 2 / 2]
            for a, b in qd.static(qd.ndrange(3, 3)):
                weight, dx, dy = w[a].x * w[b].y, a - f.x, b - f.y
                grid[i + a, j + b, 0] += weight * (v[p, 0] + c[p, 0, 0] * dx + c[p, 0, 1] * dy)
                grid[i + a, j + b, 1] += weight * (v[p, 1] + c[p, 1, 0] * dx + c[p, 1, 1] * dy)
                grid[i + a, j + b, 2] += weight


class Assembly(Benchmark):
    """The stiffness matrix of linear triangles, added to known slots of a sparse matrix.

    Numba's loop is serial, since copies of the matrix would cost as much as the assembly.
    """

    name, size = "fem_assembly", 300

    def problem(n):
        def answer():
            corners = np.concatenate([np.ones((len(cells), 3, 1)), xy[cells]], axis=2)
            gradients, areas = np.linalg.inv(corners)[:, 1:], np.abs(np.linalg.det(corners)) / 2
            local = np.einsum("e,eka,ekb->eab", areas, gradients, gradients)
            return np.bincount(slots.ravel(), local.ravel())

        xy = np.indices((n, n)).reshape(2, -1).T + 0.3 * uniform((n * n, 2))[0]
        first = np.arange(n * n).reshape(n, n)[:-1, :-1].reshape(-1, 1, 1)
        cells = (first + np.array([[0, n, n + 1], [0, n + 1, 1]])).reshape(-1, 3)
        pairs, slots = np.unique(cells[:, :, None] * n * n + cells[:, None], return_inverse=True)
        return (xy, cells.astype(np.int32), slots.astype(np.int32), np.zeros(len(pairs))), answer

    @tack.kernel
    def assemble(xy, cells, slots, values):
        for e in range(len(cells)):
            p, q, r = cells[e, 0], cells[e, 1], cells[e, 2]
            dx = tack.vec3(xy[r, 0] - xy[q, 0], xy[p, 0] - xy[r, 0], xy[q, 0] - xy[p, 0])
            dy = tack.vec3(xy[r, 1] - xy[q, 1], xy[p, 1] - xy[r, 1], xy[q, 1] - xy[p, 1])
            scale = 0.5 / abs(dx[0] * dy[1] - dx[1] * dy[0])
            for a in range(3):
                for b in range(3):
                    values[slots[e, a, b]] += scale * (dx[a] * dx[b] + dy[a] * dy[b])

    def assemble_numba(xy, cells, slots, values):
        for e in range(len(cells)):
            p, q, r = cells[e, 0], cells[e, 1], cells[e, 2]
            dx = xy[r, 0] - xy[q, 0], xy[p, 0] - xy[r, 0], xy[q, 0] - xy[p, 0]
            dy = xy[r, 1] - xy[q, 1], xy[p, 1] - xy[r, 1], xy[q, 1] - xy[p, 1]
            scale = 0.5 / abs(dx[0] * dy[1] - dx[1] * dy[0])
            for a in range(3):
                for b in range(3):
                    values[slots[e, a, b]] += scale * (dx[a] * dx[b] + dy[a] * dy[b])
