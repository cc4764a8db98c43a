"""Sparse matrices in CSR form."""

import numpy as np

import tack
from benchmarks.suite.benchmark import Benchmark, prange, uniform


def _random_product(lengths):
    n, starts = len(lengths), np.append(0, lengths.cumsum()).astype(np.int32)
    columns = np.random.default_rng(1).integers(n, size=starts[-1], dtype=np.int32)
    values, x, y = uniform(len(columns), n, n)
    return (starts, columns, values, x, y), lambda: np.add.reduceat(
        values * x[columns], starts[:-1]
    )


class EvenRows(Benchmark):
    name, size = "csr_even", 60_000

    def problem(n):
        return _random_product(np.full(n, 32))

    @tack.kernel
    def product(starts, columns, values, x, y):
        for i in range(len(y)):
            total = 0.0
            for k in range(starts[i], starts[i + 1]):
                total += values[k] * x[columns[k]]
            y[i] = total

    def product_numba(starts, columns, values, x, y):
        for i in prange(len(y)):
            total = 0.0
            for k in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
                total += values[k] * x[np.uint32(columns[k])]
            y[i] = total


class PowerLawRows(EvenRows):
    name, size = "csr_power_law", 100_000

    def problem(n):
        return _random_product(np.minimum(np.random.default_rng(2).zipf(1.8, n), n // 10 + 9))


class ConjugateGradients(EvenRows):
    """Ten steps for Poisson's equation on a cube, with 7 entries in a row."""

    name, size, tiny = "conjugate_gradients", 40, 7

    def problem(n):
        from scipy.sparse.linalg import LaplacianNd, cg

        a = -LaplacianNd((n, n, n), boundary_conditions="dirichlet", dtype=float).tosparse().tocsr()
        a.eliminate_zeros()
        b, *vectors = uniform(*[n**3] * 5)
        matrix = a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data
        return (*matrix, b, *vectors), lambda: cg(a, b, rtol=0, maxiter=10)[0]

    def run(kernels, starts, columns, values, b, r, p, ap, x):
        kernels.start(b, r, p, x)
        residual = kernels.dot(r, r)
        for _ in range(10):
            kernels.product(starts, columns, values, p, ap)
            alpha = residual / kernels.dot(p, ap)
            kernels.combine(alpha, p, 1.0, x)
            kernels.combine(-alpha, ap, 1.0, r)
            previous, residual = residual, kernels.dot(r, r)
            kernels.combine(1.0, r, residual / previous, p)

    @tack.kernel
    def start(b, r, p, x):
        for i in range(len(b)):
            r[i], p[i], x[i] = b[i], b[i], 0.0

    def start_numba(b, r, p, x):
        for i in prange(len(b)):
            r[i], p[i], x[i] = b[i], b[i], 0.0

    @tack.kernel
    def dot(x, y) -> float:
        total = 0.0
        for i in range(len(x)):
            total += x[i] * y[i]
        return total

    def dot_numba(x, y):
        total = 0.0
        for i in prange(len(x)):
            total += x[i] * y[i]
        return total

    @tack.kernel
    def combine(a: float, x, b: float, y):
        for i in range(len(x)):
            y[i] = a * x[i] + b * y[i]

    def combine_numba(a, x, b, y):
        for i in prange(len(x)):
            y[i] = a * x[i] + b * y[i]
