"""Recurrences along one axis of a grid, and the passes of a Fourier transform.

Quadrants has no loop that runs backwards, and its `+=` on a field is atomic.
"""

import numpy as np

import tack
from benchmarks.suite.benchmark import THREADS, Benchmark, prange, qd, uniform


def _tridiagonal(lower, diagonal, upper, right):
    from scipy.linalg import solve_banded

    return solve_banded((1, 1), [np.roll(upper, 1), diagonal, np.roll(lower, -1)], right)


class Adi(Benchmark):
    """A Peaceman–Rachford step for heat. The border of `u` is held, and that of `v` is equal."""

    name, size = "adi", 700

    def problem(n):
        def half_step(u):
            right = (u + r * (np.roll(u, 1, 1) - 2 * u + np.roll(u, -1, 1)))[:, 1:-1]
            right[[0, -1]] = u[[0, -1], 1:-1]
            side = np.pad(np.full(n - 2, -r), 1)
            return np.column_stack(
                [u[:, 0], _tridiagonal(side, 1 - 2 * side, side, right), u[:, -1]]
            )

        r, (u,) = 0.8, uniform((n, n))
        return (r, 0 * u, u, u), lambda: half_step(half_step(u).T).T

    @tack.kernel
    def columns(r, p, v, u):
        n = len(u)
        for j in range(1, n - 1):
            p[0, j] = 0.0
            for i in range(1, n - 1):
                right = u[i, j] + r * (u[i, j - 1] - 2 * u[i, j] + u[i, j + 1])
                pivot = 1 / (1 + 2 * r - r * p[i - 1, j])
                p[i, j], v[i, j] = r * pivot, (right + r * v[i - 1, j]) * pivot
            for i in range(n - 2, 0, -1):
                v[i, j] += p[i, j] * v[i + 1, j]

    def columns_quadrants(r, p, v, u):
        n = u.shape[0]
        for j in range(1, n - 1):
            p[0, j] = 0.0
            for i in range(1, n - 1):
                right = u[i, j] + r * (u[i, j - 1] - 2 * u[i, j] + u[i, j + 1])
                pivot = 1 / (1 + 2 * r - r * p[i - 1, j])
                p[i, j], v[i, j] = r * pivot, (right + r * v[i - 1, j]) * pivot
            for back in range(2, n):
                i = n - back
                v[i, j] = v[i, j] + p[i, j] * v[i + 1, j]

    def columns_numba(r, p, v, u):
        n = len(u)
        for t in prange(THREADS):
            start, stop = max(t * n // THREADS, 1), min((t + 1) * n // THREADS, n - 1)
            p[0, start:stop] = 0.0
            for i in range(1, n - 1):  # Loops that start at 0 are the ones that Numba vectorizes.
                x, p0, p1 = u[i, start - 1 :], p[i - 1, start:], p[i, start:]
                v0, v1 = v[i - 1, start:], v[i, start:]
                for j in range(stop - start):
                    right = x[j + 1] + r * (x[j] - 2 * x[j + 1] + x[j + 2])
                    pivot = 1 / (1 + 2 * r - r * p0[j])
                    p1[j], v1[j] = r * pivot, (right + r * v0[j]) * pivot
            for i in range(n - 2, 0, -1):
                p1, v1, v2 = p[i, start:], v[i, start:], v[i + 1, start:]
                for j in range(stop - start):
                    v1[j] += p1[j] * v2[j]

    @tack.kernel
    def rows(r, p, v, u):
        n = len(u)
        for i in range(1, n - 1):
            p[i, 0] = 0.0
            for j in range(1, n - 1):
                right = v[i, j] + r * (v[i - 1, j] - 2 * v[i, j] + v[i + 1, j])
                pivot = 1 / (1 + 2 * r - r * p[i, j - 1])
                p[i, j], u[i, j] = r * pivot, (right + r * u[i, j - 1]) * pivot
            for j in range(n - 2, 0, -1):
                u[i, j] += p[i, j] * u[i, j + 1]

    def rows_quadrants(r, p, v, u):
        n = u.shape[0]
        for i in range(1, n - 1):
            p[i, 0] = 0.0
            for j in range(1, n - 1):
                right = v[i, j] + r * (v[i - 1, j] - 2 * v[i, j] + v[i + 1, j])
                pivot = 1 / (1 + 2 * r - r * p[i, j - 1])
                p[i, j], u[i, j] = r * pivot, (right + r * u[i, j - 1]) * pivot
            for back in range(2, n):
                j = n - back
                u[i, j] = u[i, j] + p[i, j] * u[i, j + 1]

    def rows_numba(r, p, v, u):
        n = len(u)
        for i in prange(1, n - 1):
            factor, value = 0.0, u[i, 0]
            for j in range(1, n - 1):
                right = v[i, j] + r * (v[i - 1, j] - 2 * v[i, j] + v[i + 1, j])
                pivot = 1 / (1 + 2 * r - r * factor)
                factor, value = r * pivot, (right + r * value) * pivot
                p[i, j], u[i, j] = factor, value
            value = u[i, n - 1]
            for j in range(n - 2, 0, -1):
                u[i, j] = value = u[i, j] + p[i, j] * value


class Vadv(Benchmark):
    """Implicit vertical advection: a tridiagonal system in each column, along the last axis."""

    name, size = "vadv", 100

    def problem(n):
        def answer():
            speed = (w[1:] + w[:-1]) / 4
            lower, upper = -speed[..., :-1].ravel(), speed[..., 1:].ravel()
            solution = _tridiagonal(lower, 3 - lower - upper, upper, (3 * u + force).ravel())
            return solution.reshape(u.shape)

        w, u, force, p, out = uniform((n + 1, n, 61), *[(n, n, 60)] * 4)
        w[..., [0, -1]] = 0
        return (3.0, w, u, force, p, out), answer

    @tack.kernel
    def advect(rate, w, u, force, p, out):
        nx, ny, nz = u.shape
        for i, j in tack.ndindex(nx, ny):
            factor, value = 0.0, 0.0
            for k in range(nz):
                lower = -(w[i, j, k] + w[i + 1, j, k]) / 4
                upper = (w[i, j, k + 1] + w[i + 1, j, k + 1]) / 4
                pivot = 1 / (rate - lower - upper - lower * factor)
                factor = upper * pivot
                value = (rate * u[i, j, k] + force[i, j, k] - lower * value) * pivot
                p[i, j, k], out[i, j, k] = factor, value
            for k in range(nz - 2, -1, -1):
                out[i, j, k] -= p[i, j, k] * out[i, j, k + 1]

    def advect_quadrants(rate, w, u, force, p, out):
        nx, ny, nz = u.shape
        for i, j in qd.ndrange(nx, ny):
            factor, value = 0.0, 0.0
            for k in range(nz):
                lower = -(w[i, j, k] + w[i + 1, j, k]) / 4
                upper = (w[i, j, k + 1] + w[i + 1, j, k + 1]) / 4
                pivot = 1 / (rate - lower - upper - lower * factor)
                factor = upper * pivot
                value = (rate * u[i, j, k] + force[i, j, k] - lower * value) * pivot
                p[i, j, k], out[i, j, k] = factor, value
            for back in range(2, nz + 1):
                value = out[i, j, nz - back] - p[i, j, nz - back] * value
                out[i, j, nz - back] = value

    def advect_numba(rate, w, u, force, p, out):
        nx, ny, nz = u.shape
        for i in prange(nx):
            for j in range(ny):
                factor, value = 0.0, 0.0
                for k in range(nz):
                    lower = -(w[i, j, k] + w[i + 1, j, k]) / 4
                    upper = (w[i, j, k + 1] + w[i + 1, j, k + 1]) / 4
                    pivot = 1 / (rate - lower - upper - lower * factor)
                    factor = upper * pivot
                    value = (rate * u[i, j, k] + force[i, j, k] - lower * value) * pivot
                    p[i, j, k], out[i, j, k] = factor, value
                for k in range(nz - 2, -1, -1):
                    out[i, j, k] = value = out[i, j, k] - p[i, j, k] * value


class Deriche(Benchmark):
    """A recursive smoothing filter of the second order, both ways along rows and then columns."""

    name, size = "deriche", 800

    def problem(n):
        def smooth(x):
            from scipy.signal import lfilter

            poles = 1, -b1, -b2
            return lfilter(a[:2], poles, x) + lfilter([0, *a[2:]], poles, x[:, ::-1])[:, ::-1]

        alpha, e = 0.25, float(np.exp(-0.25))
        gain = (1 - e) ** 2 / (1 + 2 * alpha * e - e * e)
        a = [gain * x for x in (1, e * (alpha - 1), e * (alpha + 1), -e * e)]
        b1, b2, images = 2 * e, -e * e, uniform(*[(n, n + 200)] * 3)
        return (*a, b1, b2, *images), lambda: smooth(smooth(images[0]).T).T

    def run(kernels, *inputs):
        *weights, image, between, out = inputs
        kernels.rows(*weights, image, between)
        kernels.columns(*weights, between, out)

    @tack.kernel
    def rows(a0, a1, a2, a3, b1, b2, x, out):
        n, m = x.shape
        for i in range(n):
            x1, y1, y2 = 0.0, 0.0, 0.0
            for j in range(m):
                x1, y1, y2 = x[i, j], a0 * x[i, j] + a1 * x1 + b1 * y1 + b2 * y2, y1
                out[i, j] = y1
            x1, x2, y1, y2 = 0.0, 0.0, 0.0, 0.0
            for j in range(m - 1, -1, -1):
                x1, x2, y1, y2 = x[i, j], x1, a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2, y1
                out[i, j] += y1

    def rows_quadrants(a0, a1, a2, a3, b1, b2, x, out):
        n, m = x.shape
        for i in range(n):
            x1, y1, y2 = 0.0, 0.0, 0.0
            for j in range(m):
                x1, y1, y2 = x[i, j], a0 * x[i, j] + a1 * x1 + b1 * y1 + b2 * y2, y1
                out[i, j] = y1
            x1, x2, y1, y2 = 0.0, 0.0, 0.0, 0.0
            for back in range(1, m + 1):
                x1, x2, y1, y2 = x[i, m - back], x1, a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2, y1
                out[i, m - back] = out[i, m - back] + y1

    def rows_numba(a0, a1, a2, a3, b1, b2, x, out):
        for i in prange(len(x)):
            x1, y1, y2 = 0.0, 0.0, 0.0
            for j in range(x.shape[1]):
                x1, y1, y2 = x[i, j], a0 * x[i, j] + a1 * x1 + b1 * y1 + b2 * y2, y1
                out[i, j] = y1
            x1, x2, y1, y2 = 0.0, 0.0, 0.0, 0.0
            for j in range(x.shape[1] - 1, -1, -1):
                x1, x2, y1, y2 = x[i, j], x1, a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2, y1
                out[i, j] += y1

    @tack.kernel
    def columns(a0, a1, a2, a3, b1, b2, x, out):
        n, m = x.shape
        for j in range(m):
            x1, y1, y2 = 0.0, 0.0, 0.0
            for i in range(n):
                x1, y1, y2 = x[i, j], a0 * x[i, j] + a1 * x1 + b1 * y1 + b2 * y2, y1
                out[i, j] = y1
            x1, x2, y1, y2 = 0.0, 0.0, 0.0, 0.0
            for i in range(n - 1, -1, -1):
                x1, x2, y1, y2 = x[i, j], x1, a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2, y1
                out[i, j] += y1

    def columns_quadrants(a0, a1, a2, a3, b1, b2, x, out):
        n, m = x.shape
        for j in range(m):
            x1, y1, y2 = 0.0, 0.0, 0.0
            for i in range(n):
                x1, y1, y2 = x[i, j], a0 * x[i, j] + a1 * x1 + b1 * y1 + b2 * y2, y1
                out[i, j] = y1
            x1, x2, y1, y2 = 0.0, 0.0, 0.0, 0.0
            for back in range(1, n + 1):
                x1, x2, y1, y2 = x[n - back, j], x1, a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2, y1
                out[n - back, j] = out[n - back, j] + y1

    def columns_numba(a0, a1, a2, a3, b1, b2, x, out):
        n, m = x.shape
        for t in prange(THREADS):
            start, stop = t * m // THREADS, (t + 1) * m // THREADS
            s = np.zeros((7, stop - start))  # Each column's last inputs and outputs, both ways.
            for i in range(n):
                row, to = x[i, start:stop], out[i, start:stop]
                for j in range(len(row)):
                    y = a0 * row[j] + a1 * s[0, j] + b1 * s[1, j] + b2 * s[2, j]
                    s[0, j], s[1, j], s[2, j], to[j] = row[j], y, s[1, j], y
            for i in range(n - 1, -1, -1):
                row, to = x[i, start:stop], out[i, start:stop]
                for j in range(len(row)):
                    y = a2 * s[3, j] + a3 * s[4, j] + b1 * s[5, j] + b2 * s[6, j]
                    s[3, j], s[4, j], s[5, j], s[6, j] = row[j], s[3, j], y, s[5, j]
                    to[j] += y


class Stockham(Benchmark):
    """An FFT of radix 2 and length 2**n. The real parts are in row 0, and the imaginary in 1."""

    name, size, tiny = "stockham_fft", 17, 7

    def problem(n):
        def parts(z):
            return np.array([z.real, z.imag])

        x, spare, out = uniform(*[(2, 2**n)] * 3)
        twiddles = parts(np.exp(-2j * np.pi * np.arange(2 ** (n - 1)) / 2**n))
        return (n, twiddles, x, spare, out), lambda: parts(np.fft.fft(x[0] + 1j * x[1]))

    def run(kernels, passes, twiddles, x, spare, out):
        for done in range(passes):
            y = out if (passes - done) % 2 else spare
            kernels.butterflies(twiddles, x, y, 2**done)
            x = y

    @tack.kernel
    def butterflies(w, x, y, stride: int):
        half = w.shape[1]
        for p, q in tack.ndindex(half // stride, stride):
            k = p * stride
            a, b, to = k + q, k + q + half, 2 * k + q
            re, im = x[0, a] - x[0, b], x[1, a] - x[1, b]
            y[0, to], y[1, to] = x[0, a] + x[0, b], x[1, a] + x[1, b]
            y[0, to + stride] = re * w[0, k] - im * w[1, k]
            y[1, to + stride] = re * w[1, k] + im * w[0, k]

    def butterflies_numba(w, x, y, stride):
        half, stride = np.uint64(w.shape[1]), np.uint64(stride)  # Unsigned indices never wrap.
        for p in prange(half // stride):
            k = np.uint64(p) * stride
            cosine, sine = w[0, k], w[1, k]
            for q in range(stride):
                a, b, to = k + q, k + q + half, k + k + q
                re, im = x[0, a] - x[0, b], x[1, a] - x[1, b]
                y[0, to], y[1, to] = x[0, a] + x[0, b], x[1, a] + x[1, b]
                y[0, to + stride] = re * cosine - im * sine
                y[1, to + stride] = re * sine + im * cosine
