"""The kernels in Numba, parallel and with fastmath. Literals are f32, or Numba widens to f64."""

from functools import partial
from math import cos, exp, log, sin, sqrt

import numba
import numpy as np
from numba import float32 as f32
from numba import prange

from benchmarks.meters import Trial
from benchmarks.problems import DT, ECCENTRICITY, SOFTENING

parallel = numba.njit(parallel=True, fastmath=True, error_model="numpy")
serial = numba.njit(fastmath=True, error_model="numpy")

VEC3 = np.dtype([(axis, np.float32) for axis in "xyz"], align=True)


def writing(out, kernel, *args):
    """A trial of a kernel whose last argument is its output."""
    return Trial(partial(kernel, *args, out), lambda _: out, lambda: out.fill(0))


def warm_up():
    @parallel
    def kernel(out):
        for i in prange(len(out)):
            out[i] = i * i

    kernel(np.empty(8, np.float32))


def vector_add(x, y, jit=parallel):
    @jit
    def kernel(x, y, out):
        for i in prange(len(x)):
            out[i] = x[i] + y[i]

    return writing(np.zeros_like(x), kernel, x, y)


def serial_add(x, y):
    return vector_add(x, y, serial)


def small_steps(start, steps, jit=parallel):
    @jit
    def kernel(start, steps, change, u):
        for i in prange(len(u)):
            u[i] = start[i]
        for _ in range(steps):
            for i in prange(1, len(u) - 1):
                change[i] = 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1])
            for i in prange(1, len(u) - 1):
                u[i] += change[i]

    return writing(np.zeros_like(start), kernel, start, steps, np.zeros_like(start))


def serial_steps(start, steps):
    return small_steps(start, steps, serial)


def saxpy(a, x, start):
    @parallel
    def kernel(a, x, y):
        for i in prange(len(x)):
            y[i] = a * x[i] + y[i]

    y = start.copy()
    return writing(y, kernel, np.float32(a), x)._replace(reset=lambda: np.copyto(y, start))


def total(x):
    @parallel
    def kernel(x):
        total = f32(0)
        for i in prange(len(x)):
            total += x[i]
        return total

    return Trial(partial(kernel, x))


def reduction(name, *arrays):
    @parallel
    def lowest(x):
        result = x[0]
        for i in prange(len(x)):
            result = min(result, x[i])
        return result

    @parallel
    def highest(x):
        result = x[0]
        for i in prange(len(x)):
            result = max(result, x[i])
        return result

    @parallel
    def dot(a, b):
        result = f32(0)
        for i in prange(len(a)):
            result += a[i] * b[i]
        return result

    kernels = {"min": lowest, "max": highest, "dot": dot}
    run = total(*arrays).run if name == "sum" else partial(kernels[name], *arrays)
    return Trial(run, lambda number: [number])


def mandelbrot(n, steps):
    @parallel
    def kernel(steps, out):
        scale = f32(3 / len(out))
        for i in prange(out.shape[0]):
            for j in range(out.shape[1]):
                cx, cy = f32(j) * scale - f32(2), f32(i) * scale - f32(1.5)
                x, y, count = f32(0), f32(0), 0
                while count < steps and x * x + y * y <= f32(4):
                    x, y = x * x - y * y + cx, f32(2) * x * y + cy
                    count += 1
                out[i, j] = count

    def row_by_row(*args):
        """Rows differ in cost, and by default each thread gets an equal block of them."""
        with numba.parallel_chunksize(1):
            kernel(*args)

    return writing(np.zeros((n, n), np.int32), row_by_row, steps)


def nbody(positions, masses):
    """The positions are seen flat: LLVM vectorizes the inner loop only if it knows the stride."""

    @parallel
    def kernel(p, masses, out):
        for i in prange(len(masses)):
            x, y, z = p[3 * i], p[3 * i + 1], p[3 * i + 2]
            ax, ay, az = f32(0), f32(0), f32(0)
            for j in range(len(masses)):
                dx, dy, dz = p[3 * j] - x, p[3 * j + 1] - y, p[3 * j + 2] - z
                inverse = f32(1) / sqrt(dx * dx + dy * dy + dz * dz + f32(SOFTENING))
                weight = masses[j] * inverse * inverse * inverse
                ax += weight * dx
                ay += weight * dy
                az += weight * dz
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az

    return writing(np.zeros_like(positions), kernel, positions.ravel(), masses)


def nbody_columns(positions, masses):
    @parallel
    def kernel(x, y, z, masses, out):
        for i in prange(len(x)):
            ax, ay, az = f32(0), f32(0), f32(0)
            for j in range(len(x)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                inverse = f32(1) / sqrt(dx * dx + dy * dy + dz * dz + f32(SOFTENING))
                weight = masses[j] * inverse * inverse * inverse
                ax += weight * dx
                ay += weight * dy
                az += weight * dz
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az

    return writing(np.zeros_like(positions), kernel, *positions.T.copy(), masses)


def jacobi(u):
    """The boundary test is taken out of the inner loop, which then vectorizes."""

    @parallel
    def kernel(u, out):
        n, m = u.shape
        for i in prange(n):
            if 0 < i < n - 1:
                out[i, 0], out[i, m - 1] = u[i, 0], u[i, m - 1]
                for j in range(1, m - 1):
                    out[i, j] = f32(0.25) * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
            else:
                for j in range(m):
                    out[i, j] = u[i, j]

    return writing(np.zeros_like(u), kernel, u)


def matmul(a, b):
    @parallel
    def kernel(a, b, out):
        for i in prange(a.shape[0]):
            for j in range(b.shape[1]):
                total = f32(0)
                for k in range(a.shape[1]):
                    total += a[i, k] * b[k, j]
                out[i, j] = total

    return writing(np.zeros_like(a), kernel, a, b)


def transcendental(x):
    @parallel
    def kernel(x, out):
        for i in prange(len(x)):
            out[i] = sin(x[i]) * exp(-x[i]) + log(x[i])

    return writing(np.zeros_like(x), kernel, x)


def gather(values, indices):
    @parallel
    def kernel(values, indices, out):
        for i in prange(len(indices)):
            out[i] = values[indices[i]]

    return writing(np.zeros_like(values), kernel, values, indices)


def histogram(x, bins):
    """Numba has no atomics on the CPU, so each thread counts into bins of its own."""

    @parallel
    def kernel(x, threads, counts):
        own = np.zeros((threads, len(counts)), np.int32)
        for t in prange(threads):
            for value in x[t * len(x) // threads : (t + 1) * len(x) // threads]:
                own[t, int(value * f32(len(counts)))] += 1
        for t in range(threads):
            for k in range(len(counts)):
                counts[k] += own[t, k]

    return writing(np.zeros(bins, np.int32), kernel, x, numba.get_num_threads())


def scatter(weights, cells):
    """With no atomics, and a grid too large to copy for each thread, the loop is serial."""

    @serial
    def kernel(weights, cells, grid):
        for i in range(len(cells)):
            grid[cells[i]] += weights[i]

    return writing(np.zeros_like(weights), kernel, weights, cells)


def tree_walk(keys, left, right, queries):
    @parallel
    def kernel(keys, left, right, queries, out):
        for i in prange(len(queries)):
            query, node, best = queries[i], 0, f32(-1)
            while node >= 0:
                if keys[node] <= query:
                    best = keys[node]
                    node = right[node]
                else:
                    node = left[node]
            out[i] = best

    return writing(np.zeros_like(queries), kernel, keys, left, right, queries)


def stencil(u):
    @parallel
    def kernel(u, out):
        nx, ny, nz = u.shape
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - f32(6) * u[i, j, k]

    return writing(np.zeros_like(u), kernel, u)


def kepler(mean):
    @parallel
    def kernel(mean, out):
        for i in prange(len(mean)):
            e, step = mean[i], 1.0
            while abs(step) > 1e-9:
                step = (e - ECCENTRICITY * sin(e) - mean[i]) / (1.0 - ECCENTRICITY * cos(e))
                e -= step
            out[i] = e

    return writing(np.zeros_like(mean), kernel, mean)


def particles(positions, velocities):
    """The rows are seen as records, so that LLVM knows their stride."""

    @parallel
    def kernel(positions, velocities):
        dt = f32(DT)
        for i in prange(len(positions)):
            p, v = positions[i], velocities[i]
            x, y, z = p.x, p.y, p.z
            pull = dt / (sqrt(x * x + y * y + z * z) + f32(1))
            vx, vy, vz = v.x - pull * x, v.y - pull * y, v.z - pull * z
            x, y, z = x + dt * vx, y + dt * vy, z + dt * vz
            if z < 0:
                z, vz = -z, -vz
            p.x, p.y, p.z = x, y, z
            v.x, v.y, v.z = vx, vy, vz

    p, v = positions.copy(), velocities.copy()
    return Trial(
        partial(kernel, p.view(VEC3).ravel(), v.view(VEC3).ravel()),
        lambda _: np.hstack([p, v]),
        lambda: (np.copyto(p, positions), np.copyto(v, velocities)),
    )
