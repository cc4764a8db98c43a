"""The kernels in Tack, with no option set."""

from functools import partial

import numpy as np

import tack
from benchmarks import problems
from benchmarks.meters import Trial
from tack.math import cos, exp, log, sin, sqrt

SOFTENING = tack.constant(problems.SOFTENING)
ECCENTRICITY = tack.constant(problems.ECCENTRICITY)
DT = tack.constant(problems.DT)


def writing(out, kernel, *args):
    """A trial of a kernel whose last argument is its output."""
    return Trial(partial(kernel, *args, out), lambda _: out.numpy(), lambda: out.fill(0))


def warm_up():
    @tack.kernel
    def kernel(out):
        for i in range(len(out)):
            out[i] = i * i

    kernel(tack.empty(8))


def vector_add(x, y):
    @tack.kernel
    def kernel(x, y, out):
        for i in range(len(x)):
            out[i] = x[i] + y[i]

    return writing(tack.zeros(len(x)), kernel, tack.array(x), tack.array(y))


def small_steps(start, steps):
    @tack.kernel
    def kernel(start, steps, change, u):
        for i in range(len(u)):
            u[i] = start[i]
        for _ in tack.serial(range(steps)):
            for i in range(1, len(u) - 1):
                change[i] = 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1])
            for i in range(1, len(u) - 1):
                u[i] += change[i]

    start = tack.array(start)
    return writing(tack.zeros_like(start), kernel, start, steps, tack.zeros_like(start))


def saxpy(a, x, start):
    @tack.kernel
    def kernel(a, x, y):
        for i in range(len(x)):
            y[i] = a * x[i] + y[i]

    y = tack.array(start)
    return writing(y, kernel, a, tack.array(x))._replace(reset=lambda: tack.copyto(y, start))


def total(x):
    @tack.kernel
    def kernel(x):
        total = 0.0
        for i in range(len(x)):
            total += x[i]
        return total

    return Trial(partial(kernel, tack.array(x)))


def mandelbrot(n, steps):
    @tack.kernel
    def kernel(steps, out):
        scale = tack.f32(3.0) / len(out)  # The peers compute in f32.
        for i, j in tack.ndindex(out.shape[0], out.shape[1]):
            cx, cy = j * scale - 2.0, i * scale - 1.5
            x, y, count = 0.0, 0.0, 0
            while count < steps and x * x + y * y <= 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                count += 1
            out[i, j] = count

    return writing(tack.zeros((n, n), tack.i32), kernel, steps)


def nbody(positions, masses):
    @tack.kernel
    def kernel(positions, masses, out):
        for i in range(len(positions)):
            here, pull = positions[i], tack.vec3(0.0)
            for j in range(len(positions)):
                d = positions[j] - here
                inverse = 1.0 / sqrt(d.dot(d) + SOFTENING)
                pull += masses[j] * inverse * inverse * inverse * d
            out[i] = pull

    positions = tack.array(positions, tack.vec3())
    return writing(tack.zeros_like(positions), kernel, positions, tack.array(masses))


def nbody_columns(positions, masses):
    @tack.kernel
    def kernel(x, y, z, masses, out):
        for i in range(len(x)):
            here, pull = tack.vec3(x[i], y[i], z[i]), tack.vec3(0.0)
            for j in range(len(x)):
                d = tack.vec3(x[j], y[j], z[j]) - here
                inverse = 1.0 / sqrt(d.dot(d) + SOFTENING)
                pull += masses[j] * inverse * inverse * inverse * d
            out[i] = pull

    columns = map(tack.array, (*positions.T, masses))
    return writing(tack.zeros(len(masses), tack.vec3()), kernel, *columns)


def jacobi(u):
    @tack.kernel
    def kernel(u, out):
        n, m = u.shape
        for i, j in tack.ndindex(n, m):
            if 0 < i < n - 1 and 0 < j < m - 1:
                out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
            else:
                out[i, j] = u[i, j]

    return writing(tack.zeros(u.shape), kernel, tack.array(u))


def matmul(a, b):
    @tack.kernel
    def kernel(a, b, out):
        for i, j in tack.ndindex(a.shape[0], b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total

    return writing(tack.zeros(a.shape), kernel, tack.array(a), tack.array(b))


def transcendental(x):
    @tack.kernel
    def kernel(x, out):
        for i in range(len(x)):
            out[i] = sin(x[i]) * exp(-x[i]) + log(x[i])

    return writing(tack.zeros(len(x)), kernel, tack.array(x))


def gather(values, indices):
    @tack.kernel
    def kernel(values, indices, out):
        for i in range(len(indices)):
            out[i] = values[indices[i]]

    return writing(tack.zeros(len(indices)), kernel, tack.array(values), tack.array(indices))


def histogram(x, bins):
    @tack.kernel
    def kernel(x, counts):
        for i in range(len(x)):
            tack.atomic_add(counts, int(x[i] * len(counts)), 1)

    return writing(tack.zeros(bins, tack.i32), kernel, tack.array(x))


def scatter(weights, cells):
    @tack.kernel
    def kernel(weights, cells, grid):
        for i in range(len(cells)):
            tack.atomic_add(grid, cells[i], weights[i])

    return writing(tack.zeros(len(cells)), kernel, tack.array(weights), tack.array(cells))


def tree_walk(keys, left, right, queries):
    @tack.kernel
    def kernel(keys, left, right, queries, out):
        for i in range(len(queries)):
            query, node, best = queries[i], 0, -1.0
            while node >= 0:
                if keys[node] <= query:
                    best = keys[node]
                    node = right[node]
                else:
                    node = left[node]
            out[i] = best

    return writing(tack.zeros(len(queries)), kernel, *map(tack.array, (keys, left, right, queries)))


def stencil(u):
    @tack.kernel
    def kernel(u, out):
        nx, ny, nz = u.shape
        for i, j, k in tack.ndindex((1, nx - 1), (1, ny - 1), (1, nz - 1)):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
            out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - 6.0 * u[i, j, k]

    return writing(tack.zeros(u.shape), kernel, tack.array(u))


def kepler(mean):
    @tack.kernel
    def kernel(mean, out):
        for i in range(len(mean)):
            e, step = mean[i], 1.0
            while abs(step) > 1e-9:
                step = (e - ECCENTRICITY * sin(e) - mean[i]) / (1.0 - ECCENTRICITY * cos(e))
                e -= step
            out[i] = e

    return writing(tack.zeros(len(mean), tack.f64), kernel, tack.array(mean))


def particles(positions, velocities):
    @tack.kernel
    def kernel(positions, velocities):
        for i in range(len(positions)):
            p = positions[i]
            v = velocities[i] - DT / (p.norm() + 1.0) * p
            p += DT * v
            if p.z < 0.0:
                p.z, v.z = -p.z, -v.z
            positions[i], velocities[i] = p, v

    return moving(kernel, tack.vec3(), positions, velocities)


def moving(kernel, element, positions, velocities):
    """A trial of a kernel that changes positions and velocities in place."""
    p, v = tack.array(positions, element), tack.array(velocities, element)
    return Trial(
        partial(kernel, p, v),
        lambda _: np.hstack([p.numpy(), v.numpy()]),
        lambda: (tack.copyto(p, positions), tack.copyto(v, velocities)),
    )
