"""Dense linear algebra, two layers of a neural network, and shortest paths."""

import numpy as np

import tack
from benchmarks.suite.benchmark import THREADS, Benchmark, prange, uniform
from tack.math import exp


class Gemm(Benchmark):
    name, size = "gemm", 300

    def problem(n):
        a, b, c = uniform((n, n + 20), (n + 20, n + 10), (n, n + 10))
        return (1.5, 0.5, a, b, c), lambda: 1.5 * a @ b + 0.5 * c

    @tack.kernel
    def product(alpha, beta, a, b, c):
        for i, j in tack.ndindex(c.shape[0], c.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = alpha * total + beta * c[i, j]

    def product_numba(alpha, beta, a, b, c):
        for i in prange(len(c)):
            for j in range(c.shape[1]):
                c[i, j] *= beta
            for k in range(a.shape[1]):
                factor = alpha * a[i, k]
                for j in range(c.shape[1]):
                    c[i, j] += factor * b[k, j]


class Syrk(Benchmark):
    name, size = "syrk", 350

    def problem(n):
        a, c = uniform((n, n - 3), (n, n))
        return (1.5, 0.5, a, c), lambda: np.tril(1.5 * a @ a.T + 0.5 * c) + np.triu(c, 1)

    @tack.kernel
    def update(alpha, beta, a, c):
        for i in range(len(c)):
            for j in range(i + 1):
                total = 0.0
                for k in range(a.shape[1]):
                    total += a[i, k] * a[j, k]
                c[i, j] = alpha * total + beta * c[i, j]

    def update_numba(alpha, beta, a, c):
        for first in prange(THREADS):  # Threads take turns, since rows differ in length.
            for i in range(first, len(c), THREADS):
                for j in range(i + 1):
                    total = 0.0
                    for k in range(a.shape[1]):
                        total += a[i, k] * a[j, k]
                    c[i, j] = alpha * total + beta * c[i, j]


class Trmm(Benchmark):
    name, size = "trmm", 350

    def problem(n):
        a, b, out = uniform((n, n), (n, n + 10), (n, n + 10))
        return (1.5, a, b, out), lambda: 1.5 * (b + np.tril(a, -1).T @ b)

    @tack.kernel
    def product(alpha, a, b, out):
        for i, j in tack.ndindex(b.shape[0], b.shape[1]):
            total = b[i, j]
            for k in range(i + 1, len(a)):
                total += a[k, i] * b[k, j]
            out[i, j] = alpha * total

    def product_numba(alpha, a, b, out):
        for first in prange(THREADS):
            for i in range(first, len(a), THREADS):
                for j in range(b.shape[1]):
                    out[i, j] = alpha * b[i, j]
                for k in range(i + 1, len(a)):
                    factor = alpha * a[k, i]
                    for j in range(b.shape[1]):
                        out[i, j] += factor * b[k, j]


class Gesummv(Benchmark):
    name, size = "gesummv", 1500

    def problem(n):
        a, b, x, y = uniform((n, n), (n, n), n, n)
        return (1.5, 1.2, a, b, x, y), lambda: 1.5 * (a @ x) + 1.2 * (b @ x)

    @tack.kernel
    def products(alpha, beta, a, b, x, y):
        for i in range(len(y)):
            ax, bx = 0.0, 0.0
            for j in range(len(x)):
                ax += a[i, j] * x[j]
                bx += b[i, j] * x[j]
            y[i] = alpha * ax + beta * bx

    def products_numba(alpha, beta, a, b, x, y):
        for i in prange(len(y)):
            ax, bx = 0.0, 0.0
            for j in range(len(x)):
                ax += a[i, j] * x[j]
                bx += b[i, j] * x[j]
            y[i] = alpha * ax + beta * bx


class Gemv(Benchmark):
    name, size = "gemv", 2000

    def problem(n):
        a, x, y = uniform((n, n + 100), n + 100, n)
        return (a, x, y), lambda: a @ x

    @tack.kernel
    def product(a, x, y):
        for i in range(len(y)):
            total = 0.0
            for j in range(len(x)):
                total += a[i, j] * x[j]
            y[i] = total

    def product_numba(a, x, y):
        for i in prange(len(y)):
            total = 0.0
            for j in range(len(x)):
                total += a[i, j] * x[j]
            y[i] = total


class Atax(Gemv):
    name, size = "atax", 1500

    def problem(n):
        a, x, ax, y = uniform((n, n + 100), n + 100, n, n + 100)
        return (a, x, ax, y), lambda: a.T @ (a @ x)

    def run(kernels, a, x, ax, y):
        kernels.product(a, x, ax)
        kernels.transposed(a, ax, y)

    @tack.kernel
    def transposed(a, x, y):
        for j in range(len(y)):
            total = 0.0
            for i in range(len(x)):
                total += a[i, j] * x[i]
            y[j] = total

    def transposed_numba(a, x, y):
        sums = np.zeros((THREADS, len(y)))
        for t in prange(THREADS):
            for i in range(t * len(x) // THREADS, (t + 1) * len(x) // THREADS):
                for j in range(len(y)):
                    sums[t, j] += a[i, j] * x[i]
        y[:] = sums.sum(axis=0)


class Bicg(Benchmark):
    """The two products of a step of biconjugate gradients."""

    name, size = "bicg", 1500

    def problem(n):
        a, p, r, out = uniform((n, n), n, n, (2, n))
        return (a, p, r, out), lambda: [a @ p, r @ a]

    @tack.kernel
    def products(a, p, r, out):
        for i in range(len(a)):
            q, s = 0.0, 0.0
            for j in range(len(a)):
                q += a[i, j] * p[j]
                s += r[j] * a[j, i]
            out[0, i], out[1, i] = q, s

    def products_numba(a, p, r, out):
        n, sums = len(a), np.zeros((THREADS, len(a)))
        for t in prange(THREADS):
            for i in range(t * n // THREADS, (t + 1) * n // THREADS):
                q, factor = 0.0, r[i]
                for j in range(n):
                    q += a[i, j] * p[j]
                    sums[t, j] += factor * a[i, j]
                out[0, i] = q
        out[1] = sums.sum(axis=0)


class Covariance(Benchmark):
    name, size = "covariance", 350

    def problem(n):
        data, centred, out = uniform((n + 50, n), (n + 50, n), (n, n))
        return (data, centred, out), lambda: np.cov(data.T)

    @tack.kernel
    def centre(data, centred, out):
        for j in range(data.shape[1]):
            total = 0.0
            for k in range(len(data)):
                total += data[k, j]
            for k in range(len(data)):
                centred[k, j] = data[k, j] - total / len(data)

    def centre_numba(data, centred, out):
        mean = data.sum(axis=0) / len(data)
        for k in prange(len(data)):
            for j in range(data.shape[1]):
                centred[k, j] = data[k, j] - mean[j]

    @tack.kernel
    def products(data, centred, out):
        for i, j in tack.ndindex(len(out), len(out)):
            if j <= i:
                total = 0.0
                for k in range(len(data)):
                    total += centred[k, i] * centred[k, j]
                out[i, j] = out[j, i] = total / (len(data) - 1)

    def products_numba(data, centred, out):
        columns = centred.T.copy()
        for first in prange(THREADS):
            for i in range(first, len(out), THREADS):
                for j in range(i + 1):
                    total = 0.0
                    for k in range(len(data)):
                        total += columns[i, k] * columns[j, k]
                    out[i, j] = out[j, i] = total / (len(data) - 1)


class Doitgen(Benchmark):
    name, size = "doitgen", 70

    def problem(n):
        a, c, out = uniform((n - 10, n, n + 10), (n + 10, n + 10), (n - 10, n, n + 10))
        return (a, c, out), lambda: a @ c

    @tack.kernel
    def contract(a, c, out):
        for r, q, p in tack.ndindex(a.shape[0], a.shape[1], a.shape[2]):
            total = 0.0
            for s in range(len(c)):
                total += a[r, q, s] * c[s, p]
            out[r, q, p] = total

    def contract_numba(a, c, out):
        for r in prange(len(a)):
            for q in range(a.shape[1]):
                out[r, q] = 0.0
                for s in range(len(c)):
                    factor = a[r, q, s]
                    for p in range(len(c)):
                        out[r, q, p] += factor * c[s, p]


class Softmax(Benchmark):
    name, size = "softmax", 2000

    def problem(n):
        x, out = uniform((n, 500), (n, 500))
        return (x, out), lambda: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)

    @tack.kernel
    def rows(x, out):
        for i in range(len(x)):
            peak, total = x[i, 0], 0.0
            for j in range(x.shape[1]):
                peak = max(peak, x[i, j])
            for j in range(x.shape[1]):
                out[i, j] = exp(x[i, j] - peak)
                total += out[i, j]
            for j in range(x.shape[1]):
                out[i, j] /= total

    def rows_numba(x, out):
        for i in prange(len(x)):
            peak, total = x[i, 0], 0.0
            for j in range(x.shape[1]):
                peak = max(peak, x[i, j])
            for j in range(x.shape[1]):
                out[i, j] = exp(x[i, j] - peak)
                total += out[i, j]
            for j in range(x.shape[1]):
                out[i, j] /= total


class Conv2d(Benchmark):
    """A batch of images with their channels last."""

    name, size = "conv2d", 64

    def problem(n):
        x, w, out = uniform((4, n, n, 3), (5, 5, 3, 16), (4, n - 4, n - 4, 16))
        windows = np.lib.stride_tricks.sliding_window_view(x, (5, 5), (1, 2))
        return (x, w, out), lambda: np.einsum("bijcpq,pqcf->bijf", windows, w)

    @tack.kernel
    def convolve(x, w, out):
        for b, i, j, f in tack.ndindex(out.shape[0], out.shape[1], out.shape[2], out.shape[3]):
            total = 0.0
            for p in range(w.shape[0]):
                for q in range(w.shape[1]):
                    for c in range(w.shape[2]):
                        total += x[b, i + p, j + q, c] * w[p, q, c, f]
            out[b, i, j, f] = total

    def convolve_numba(x, w, out):
        for b in prange(len(out)):
            for i, j in np.ndindex(out.shape[1], out.shape[2]):
                out[b, i, j] = 0.0
                for p in range(w.shape[0]):
                    for q in range(w.shape[1]):
                        for c in range(w.shape[2]):
                            value = x[b, i + p, j + q, c]
                            for f in range(w.shape[3]):
                                out[b, i, j, f] += value * w[p, q, c, f]


class FloydWarshall(Benchmark):
    name, size = "floyd_warshall", 250

    def problem(n):
        def answer():
            from scipy.sparse.csgraph import dijkstra

            return dijkstra(lengths)

        lengths = (0.01 + uniform((n, n))[0]) * (1 - np.eye(n))
        return (lengths,), answer

    def run(kernels, path):
        for k in range(path.shape[0]):
            kernels.relax(path, k)

    @tack.kernel
    def relax(path, k: int):
        for i, j in tack.ndindex(len(path), len(path)):
            path[i, j] = min(path[i, j], path[i, k] + path[k, j])

    def relax_numba(path, k):
        onward = path[k].copy()
        for i in prange(len(path)):
            first = path[i, k]
            for j in range(len(path)):
                path[i, j] = min(path[i, j], first + onward[j])
