"""The kernels in Quadrants, with its fast math, on fields, whose sizes it compiles in.

Stencils run their last index in a serial loop, which spares Quadrants a division for each element.
"""

import numpy as np
import quadrants as qd

from benchmarks.meters import Trial
from benchmarks.problems import DT, ECCENTRICITY, SOFTENING

qd.init(qd.cpu, offline_cache=False)

TYPES = {"float32": qd.f32, "float64": qd.f64, "int32": qd.i32}


def field(values):
    made = qd.field(TYPES[values.dtype.name], values.shape)
    made.from_numpy(values)
    return made


def vectors(values):
    made = qd.Vector.field(3, qd.f32, len(values))
    made.from_numpy(values)
    return made


def writing(out, kernel):
    """A trial of a kernel with one output. On the CPU a launch is over when its call returns."""
    return Trial(kernel, lambda _: out.to_numpy(), lambda: out.fill(0))


def warm_up():
    out = field(np.zeros(8, np.float32))

    @qd.kernel
    def kernel():
        for i in out:
            out[i] = i * i

    kernel()


def vector_add(x, y):
    x, y, out = field(x), field(y), field(np.zeros_like(x))

    @qd.kernel
    def kernel():
        for i in x:
            out[i] = x[i] + y[i]

    return writing(out, kernel)


def saxpy(a, x, start):
    x, y = field(x), field(start)

    @qd.kernel
    def kernel(a: qd.f32):
        for i in x:
            y[i] = a * x[i] + y[i]

    return writing(y, lambda: kernel(a))._replace(reset=lambda: y.from_numpy(start))


def total(x):
    x = field(x)

    @qd.kernel
    def kernel() -> qd.f32:
        total = 0.0
        for i in x:
            total += x[i]
        return total

    return Trial(kernel)


def mandelbrot(n, steps):
    out = field(np.zeros((n, n), np.int32))

    @qd.kernel
    def kernel(steps: qd.i32):
        for i, j in out:
            cx, cy = j * (3 / n) - 2.0, i * (3 / n) - 1.5
            x, y, count = 0.0, 0.0, 0
            while count < steps and x * x + y * y <= 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                count += 1
            out[i, j] = count

    return writing(out, lambda: kernel(steps))


def nbody(positions, masses):
    positions, masses, out = vectors(positions), field(masses), vectors(np.zeros_like(positions))

    @qd.kernel
    def kernel():
        for i in positions:
            here, pull = positions[i], qd.math.vec3(0.0)
            for j in range(positions.shape[0]):
                d = positions[j] - here
                inverse = 1.0 / qd.sqrt(d.dot(d) + SOFTENING)
                pull += masses[j] * inverse * inverse * inverse * d
            out[i] = pull

    return writing(out, kernel)


def nbody_columns(positions, masses):
    x, y, z, masses = map(field, (*positions.T.copy(), masses))
    out = vectors(np.zeros_like(positions))

    @qd.kernel
    def kernel():
        for i in x:
            here, pull = qd.math.vec3(x[i], y[i], z[i]), qd.math.vec3(0.0)
            for j in range(x.shape[0]):
                d = qd.math.vec3(x[j], y[j], z[j]) - here
                inverse = 1.0 / qd.sqrt(d.dot(d) + SOFTENING)
                pull += masses[j] * inverse * inverse * inverse * d
            out[i] = pull

    return writing(out, kernel)


def jacobi(u):
    u, out = field(u), field(np.zeros_like(u))
    n, m = u.shape

    @qd.kernel
    def kernel():
        for i in range(n):
            if 0 < i < n - 1:
                out[i, 0], out[i, m - 1] = u[i, 0], u[i, m - 1]
                for j in range(1, m - 1):
                    out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
            else:
                for j in range(m):
                    out[i, j] = u[i, j]

    return writing(out, kernel)


def matmul(a, b):
    a, b, out = field(a), field(b), field(np.zeros_like(a))

    @qd.kernel
    def kernel():
        for i, j in out:
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total

    return writing(out, kernel)


def transcendental(x):
    x, out = field(x), field(np.zeros_like(x))

    @qd.kernel
    def kernel():
        for i in x:
            out[i] = qd.sin(x[i]) * qd.exp(-x[i]) + qd.log(x[i])

    return writing(out, kernel)


def gather(values, indices):
    values, indices, out = field(values), field(indices), field(np.zeros_like(values))

    @qd.kernel
    def kernel():
        for i in indices:
            out[i] = values[indices[i]]

    return writing(out, kernel)


def histogram(x, bins):
    x, counts = field(x), field(np.zeros(bins, np.int32))

    @qd.kernel
    def kernel():
        for i in x:
            qd.atomic_add(counts[int(x[i] * bins)], 1)

    return writing(counts, kernel)


def scatter(weights, cells):
    weights, cells, grid = field(weights), field(cells), field(np.zeros_like(weights))

    @qd.kernel
    def kernel():
        for i in cells:
            qd.atomic_add(grid[cells[i]], weights[i])

    return writing(grid, kernel)


def tree_walk(keys, left, right, queries):
    keys, left, right, queries, out = map(field, (keys, left, right, queries, 0 * queries))

    @qd.kernel
    def kernel():
        for i in queries:
            query, node, best = queries[i], 0, -1.0
            while node >= 0:
                if keys[node] <= query:
                    best = keys[node]
                    node = right[node]
                else:
                    node = left[node]
            out[i] = best

    return writing(out, kernel)


def stencil(u):
    u, out = field(u), field(np.zeros_like(u))
    nx, ny, nz = u.shape

    @qd.kernel
    def kernel():
        for i, j in qd.ndrange((1, nx - 1), (1, ny - 1)):
            for k in range(1, nz - 1):
                around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - 6.0 * u[i, j, k]

    return writing(out, kernel)


def kepler(mean):
    mean, out = field(mean), field(np.zeros_like(mean))

    @qd.kernel
    def kernel():
        for i in mean:
            e, step = mean[i], qd.f64(1.0)
            while abs(step) > 1e-9:
                step = (e - ECCENTRICITY * qd.sin(e) - mean[i]) / (1.0 - ECCENTRICITY * qd.cos(e))
                e -= step
            out[i] = e

    return writing(out, kernel)


def particles(start_positions, start_velocities):
    positions, velocities = vectors(start_positions), vectors(start_velocities)

    @qd.kernel
    def kernel():
        for i in positions:
            p = positions[i]
            v = velocities[i] - DT / (p.norm() + 1.0) * p
            p += DT * v
            if p.z < 0.0:
                p.z, v.z = -p.z, -v.z
            positions[i], velocities[i] = p, v

    return Trial(
        kernel,
        lambda _: np.hstack([positions.to_numpy(), velocities.to_numpy()]),
        lambda: (positions.from_numpy(start_positions), velocities.from_numpy(start_velocities)),
    )
