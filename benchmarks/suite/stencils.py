"""Stencils on regular grids."""

import numpy as np

import tack
from benchmarks.suite.benchmark import Benchmark, prange, qd, uniform


def _relaxation(shape, weights):
    """The problem of 20 sweeps that give the centre and each neighbour these two weights."""
    (start,) = uniform(shape)

    def answer():
        u, inside = start.copy(), (slice(1, -1),) * start.ndim
        for _ in range(20):
            around = sum(np.roll(u, step, axis) for step in (-1, 1) for axis in range(u.ndim))
            u[inside] = (weights[0] * u + weights[1] * around)[inside]
        return u

    return (start, start), answer


class Jacobi1d(Benchmark):
    name, size = "jacobi_1d", 400_000

    def problem(n):
        return _relaxation(n, (0.33333, 0.33333))

    def run(kernels, spare, u):
        for _ in range(10):
            kernels.sweep(u, spare)
            kernels.sweep(spare, u)

    @tack.kernel
    def sweep(u, out):
        for i in range(1, len(u) - 1):
            out[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1])

    def sweep_numba(u, out):
        for i in prange(len(u) - 2):
            out[i + 1] = 0.33333 * (u[i] + u[i + 1] + u[i + 2])


class Jacobi2d(Jacobi1d):
    name, size = "jacobi_2d", 600

    def problem(n):
        return _relaxation((n, n), (0.2, 0.2))

    @tack.kernel
    def sweep(u, out):
        for i, j in tack.ndindex((1, u.shape[0] - 1), (1, u.shape[1] - 1)):
            out[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    def sweep_numba(u, out):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                out[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


class Heat3d(Jacobi1d):
    name, size = "heat_3d", 60

    def problem(n):
        return _relaxation((n, n, n), (0.25, 0.125))

    @tack.kernel
    def sweep(u, out):
        nx, ny, nz = u.shape
        for i, j, k in tack.ndindex((1, nx - 1), (1, ny - 1), (1, nz - 1)):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
            around += u[i, j, k - 1] + u[i, j, k + 1]
            out[i, j, k] = u[i, j, k] + 0.125 * (around - 6 * u[i, j, k])

    def sweep_numba(u, out):
        nx, ny, nz = u.shape
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    around += u[i, j, k - 1] + u[i, j, k + 1]
                    out[i, j, k] = u[i, j, k] + 0.125 * (around - 6 * u[i, j, k])


class Fdtd2d(Benchmark):
    name, size = "fdtd_2d", 400

    def problem(n):
        def answer():
            ex, ey, hz = (field.copy() for field in fields)
            for _ in range(20):
                ey[1:] -= 0.5 * np.diff(hz, axis=0)
                ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
                hz[:-1, :-1] -= 0.7 * (np.diff(ex, axis=1)[:-1] + np.diff(ey, axis=0)[:, :-1])
            return hz

        fields = uniform(*[(n, n + 50)] * 3)
        return fields, answer

    def run(kernels, ex, ey, hz):
        for _ in range(20):
            kernels.electric(ex, ey, hz)
            kernels.magnetic(ex, ey, hz)

    @tack.kernel
    def electric(ex, ey, hz):
        for i, j in tack.ndindex(hz.shape[0], hz.shape[1]):
            if i > 0:
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
            if j > 0:
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])

    def electric_quadrants(ex, ey, hz):  # Its `-=` on a field would be atomic.
        for i, j in hz:
            if i > 0:
                ey[i, j] = ey[i, j] - 0.5 * (hz[i, j] - hz[i - 1, j])
            if j > 0:
                ex[i, j] = ex[i, j] - 0.5 * (hz[i, j] - hz[i, j - 1])

    def electric_numba(ex, ey, hz):
        for i in prange(hz.shape[0]):
            if i > 0:
                for j in range(hz.shape[1]):
                    ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
            for j in range(1, hz.shape[1]):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])

    @tack.kernel
    def magnetic(ex, ey, hz):
        for i, j in tack.ndindex(hz.shape[0] - 1, hz.shape[1] - 1):
            hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])

    def magnetic_quadrants(ex, ey, hz):
        for i, j in qd.ndrange(hz.shape[0] - 1, hz.shape[1] - 1):
            hz[i, j] = hz[i, j] - 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])

    def magnetic_numba(ex, ey, hz):
        for i in prange(hz.shape[0] - 1):
            for j in range(hz.shape[1] - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


class Hdiff(Benchmark):
    """Horizontal diffusion of the fourth order, with fluxes that never run up the gradient."""

    name, size = "hdiff", 128

    def problem(n):
        def answer():
            lap = 4 * u - sum(np.roll(u, step, axis) for step in (-1, 1) for axis in (0, 1))
            net = 0
            for axis in 0, 1:
                flux = np.roll(lap, -1, axis) - lap
                flux[flux * (np.roll(u, -1, axis) - u) > 0] = 0
                net += flux - np.roll(flux, 1, axis)
            return np.pad((u - c * net)[2:-2, 2:-2], ((2, 2), (2, 2), (0, 0)))

        u, c = uniform((n, n, 60), (n, n, 60))
        return (u, c, 0 * u, 0 * u), answer

    @tack.kernel
    def laplacian(u, c, lap, out):
        for i, j, k in tack.ndindex((1, u.shape[0] - 1), (1, u.shape[1] - 1), u.shape[2]):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
            lap[i, j, k] = 4 * u[i, j, k] - around

    def laplacian_numba(u, c, lap, out):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                for k in range(u.shape[2]):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    lap[i, j, k] = 4 * u[i, j, k] - around

    @tack.kernel
    def diffuse(u, c, lap, out):
        for i, j, k in tack.ndindex((2, u.shape[0] - 2), (2, u.shape[1] - 2), u.shape[2]):
            here, middle = u[i, j, k], lap[i, j, k]
            east, west = lap[i + 1, j, k] - middle, lap[i - 1, j, k] - middle
            north, south = lap[i, j + 1, k] - middle, lap[i, j - 1, k] - middle
            net = 0.0 if east * (u[i + 1, j, k] - here) > 0 else east
            net += 0.0 if west * (u[i - 1, j, k] - here) > 0 else west
            net += 0.0 if north * (u[i, j + 1, k] - here) > 0 else north
            net += 0.0 if south * (u[i, j - 1, k] - here) > 0 else south
            out[i, j, k] = here - c[i, j, k] * net

    def diffuse_numba(u, c, lap, out):
        for i in prange(2, u.shape[0] - 2):
            for j in range(2, u.shape[1] - 2):
                for k in range(u.shape[2]):
                    here, middle = u[i, j, k], lap[i, j, k]
                    east, west = lap[i + 1, j, k] - middle, lap[i - 1, j, k] - middle
                    north, south = lap[i, j + 1, k] - middle, lap[i, j - 1, k] - middle
                    net = 0.0 if east * (u[i + 1, j, k] - here) > 0 else east
                    net += 0.0 if west * (u[i - 1, j, k] - here) > 0 else west
                    net += 0.0 if north * (u[i, j + 1, k] - here) > 0 else north
                    net += 0.0 if south * (u[i, j - 1, k] - here) > 0 else south
                    out[i, j, k] = here - c[i, j, k] * net


class CavityFlow(Benchmark):
    """A lid-driven cavity in grid units, in 1,020 launches too small for Numba's threads."""

    name, size = "cavity_flow", 61

    def problem(n):
        def around(f):
            return f[..., :-2, 1:-1] + f[..., 2:, 1:-1] + f[..., 1:-1, :-2] + f[..., 1:-1, 2:]

        def answer():
            w, p, dt, nu = start.copy(), np.zeros((n, n)), 0.1, 0.5
            for _ in range(10):
                (uy, vy), (ux, vx) = np.gradient(w, axis=(1, 2))
                b = ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)[1:-1, 1:-1]
                for _ in range(50):
                    p[1:-1, 1:-1] = (around(p) - b) / 4
                    p[:, 0], p[:, -1], p[0] = p[:, 1], p[:, -2], p[1]
                here, push = w[:, 1:-1, 1:-1], np.array(np.gradient(p))[::-1, 1:-1, 1:-1]
                carry = here[0] * (here - w[:, 1:-1, :-2]) + here[1] * (here - w[:, :-2, 1:-1])
                here += dt * (nu * (around(w) - 4 * here) - carry - push)
            return w

        start = 0.1 * uniform((2, n, n))[0]
        start[:, [0, -1]] = start[:, :, [0, -1]] = 0
        start[0, -1] = 1
        return (0.1, 0.5, *np.zeros((3, n, n)), start, start), answer

    def run(kernels, dt, nu, b, p, q, new, w):
        for _ in range(5):
            for before, after in (w, new), (new, w):
                kernels.source(dt, before, b)
                for _ in range(25):
                    kernels.pressure(b, p, q)
                    kernels.walls(q)
                    kernels.pressure(b, q, p)
                    kernels.walls(p)
                kernels.velocity(dt, nu, p, before, after)

    @tack.kernel
    def source(dt, w, b):
        for i, j in tack.ndindex((1, len(b) - 1), (1, len(b) - 1)):
            ux, uy = (w[0, i, j + 1] - w[0, i, j - 1]) / 2, (w[0, i + 1, j] - w[0, i - 1, j]) / 2
            vx, vy = (w[1, i, j + 1] - w[1, i, j - 1]) / 2, (w[1, i + 1, j] - w[1, i - 1, j]) / 2
            b[i, j] = (ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy

    def source_numba(dt, w, b):
        u, v = w[0], w[1]
        for i in range(1, len(b) - 1):
            for j in range(1, len(b) - 1):
                ux, uy = (u[i, j + 1] - u[i, j - 1]) / 2, (u[i + 1, j] - u[i - 1, j]) / 2
                vx, vy = (v[i, j + 1] - v[i, j - 1]) / 2, (v[i + 1, j] - v[i - 1, j]) / 2
                b[i, j] = (ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy

    @tack.kernel
    def pressure(b, p, out):
        for i, j in tack.ndindex((1, len(p) - 1), (1, len(p) - 1)):
            out[i, j] = (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - b[i, j]) / 4

    def pressure_numba(b, p, out):
        for i in range(1, len(p) - 1):
            for j in range(1, len(p) - 1):
                out[i, j] = (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - b[i, j]) / 4

    @tack.kernel
    def walls(p):
        n = len(p)
        for i in range(1, n - 1):
            p[i, 0], p[i, n - 1], p[0, i] = p[i, 1], p[i, n - 2], p[1, i]

    def walls_numba(p):
        for i in range(1, len(p) - 1):
            p[i, 0], p[i, -1], p[0, i] = p[i, 1], p[i, -2], p[1, i]

    @tack.kernel
    def velocity(dt, nu, p, w, out):
        for i, j in tack.ndindex((1, len(p) - 1), (1, len(p) - 1)):
            for c in range(2):
                here, west, south = w[c, i, j], w[c, i, j - 1], w[c, i - 1, j]
                spread = west + south + w[c, i, j + 1] + w[c, i + 1, j] - 4 * here
                carry = w[0, i, j] * (here - west) + w[1, i, j] * (here - south)
                push = (p[i + c, j + 1 - c] - p[i - c, j - 1 + c]) / 2
                out[c, i, j] = here + dt * (nu * spread - carry - push)

    def velocity_numba(dt, nu, p, w, out):
        for c in range(2):
            for i in range(1, len(p) - 1):
                for j in range(1, len(p) - 1):
                    here, west, south = w[c, i, j], w[c, i, j - 1], w[c, i - 1, j]
                    spread = west + south + w[c, i, j + 1] + w[c, i + 1, j] - 4 * here
                    carry = w[0, i, j] * (here - west) + w[1, i, j] * (here - south)
                    push = (p[i + c, j + 1 - c] - p[i - c, j - 1 + c]) / 2
                    out[c, i, j] = here + dt * (nu * spread - carry - push)


class LatticeBoltzmann(Benchmark):
    """A step of D2Q9 with one relaxation time, which pulls from a layer of ghost cells."""

    name, size = "lattice_boltzmann", 500

    def problem(n):
        def answer():
            pulled = np.array([np.roll(f[q], c[q], (0, 1)) for q in range(9)])[:, 1:-1, 1:-1]
            rho = pulled.sum(axis=0)
            u = np.tensordot(c.T, pulled, 1) / rho
            cu = np.tensordot(c, u, 1)
            rest = w[:, None, None] * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (u * u).sum(axis=0))
            return np.pad(pulled + 1.2 * (rest - pulled), ((0, 0), (1, 1), (1, 1)))

        c = np.array(list(np.ndindex(3, 3)), np.int32) - 1
        w = np.where(c == 0, 2 / 3, 1 / 6).prod(axis=1)
        f = w[:, None, None] * (1 + 0.1 * uniform((9, n, n))[0])
        return (1.2, c, w, f, 0 * f), answer

    @tack.kernel
    def step(omega, c, w, f, out):
        for i, j in tack.ndindex((1, f.shape[1] - 1), (1, f.shape[2] - 1)):
            rho, ux, uy = 0.0, 0.0, 0.0
            for q in range(9):
                pulled = f[q, i - c[q, 0], j - c[q, 1]]
                rho, ux, uy = rho + pulled, ux + c[q, 0] * pulled, uy + c[q, 1] * pulled
            ux, uy = ux / rho, uy / rho
            for q in range(9):
                pulled, cu = f[q, i - c[q, 0], j - c[q, 1]], c[q, 0] * ux + c[q, 1] * uy
                rest = w[q] * rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
                out[q, i, j] = pulled + omega * (rest - pulled)

    def step_numba(omega, c, w, f, out):
        m = f.shape[2] - 2
        for i in prange(1, f.shape[1] - 1):
            rho, ux, uy = np.zeros(m), np.zeros(m), np.zeros(m)
            for q in range(9):
                cx, cy, row = c[q, 0], c[q, 1], f[q, i - c[q, 0], 1 - c[q, 1] :]
                for j in range(m):
                    rho[j], ux[j], uy[j] = rho[j] + row[j], ux[j] + cx * row[j], uy[j] + cy * row[j]
            for j in range(m):
                ux[j], uy[j] = ux[j] / rho[j], uy[j] / rho[j]
            for q in range(9):
                cx, cy, row = c[q, 0], c[q, 1], f[q, i - c[q, 0], 1 - c[q, 1] :]
                for j in range(m):
                    cu, uu = cx * ux[j] + cy * uy[j], ux[j] * ux[j] + uy[j] * uy[j]
                    rest = w[q] * rho[j] * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * uu)
                    out[q, i, j + 1] = row[j] + omega * (rest - row[j])
