"""Seeded inputs, and their right answers by NumPy or VTK. No framework under test computes one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

STEPS = 256
SOFTENING = 0.01
ECCENTRICITY = 0.75
DT = 0.01
LEVEL = 157.0


class Problem(NamedTuple):
    """`tolerance` is relative, and `outliers` is the fraction of the values that may miss it."""

    inputs: tuple[Any, ...]
    answer: Callable[[], Any]
    tolerance: float = 1e-5
    outliers: float = 0.0


def _uniform(seed: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(seed).random(shape, np.float32)


def _indices(below: int, n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(below, size=n, dtype=np.int32)


def vector_add(n: int) -> Problem:
    x, y = _uniform(1, n), _uniform(2, n)
    return Problem((x, y), lambda: x + y, tolerance=0)


def small_steps(n: int) -> Problem:
    """A thousand steps of diffusion along a rod, each of two loops."""
    start = _uniform(1, n).astype(np.float64)

    def answer() -> np.ndarray:
        u = start.copy()
        for _ in range(1000):
            u[1:-1] += 0.25 * (u[:-2] - 2 * u[1:-1] + u[2:])
        return u

    return Problem((start, 1000), answer)


def saxpy(n: int) -> Problem:
    x, y = _uniform(1, n), _uniform(2, n)
    return Problem((2.5, x, y), lambda: 2.5 * x + y)


def total(n: int) -> Problem:
    x = _uniform(1, n)
    return Problem((x,), lambda: x.sum(dtype=np.float64), tolerance=1e-4)


def mandelbrot(n: int) -> Problem:
    """How many steps each point of [-2, 1) × [-1.5, 1.5) takes to escape."""

    def answer() -> np.ndarray:
        axis = np.arange(n) * 3 / n
        c = (axis - 2 + 1j * (axis[:, None] - 1.5)).ravel()
        z, live, counts = np.zeros_like(c), np.arange(n * n), np.zeros(n * n, np.int32)
        for _ in range(STEPS):
            counts[live] += 1
            z = z * z + c
            stays = z.real**2 + z.imag**2 <= 4
            z, c, live = z[stays], c[stays], live[stays]
        return counts.reshape(n, n)

    # Near the set's edge the count depends on rounding.
    return Problem((n, STEPS), answer, tolerance=0, outliers=0.01)


def nbody(n: int) -> Problem:
    """The acceleration of every body by all the others."""
    positions, masses = _uniform(1, n, 3), _uniform(2, n)

    def pull(on: np.ndarray) -> np.ndarray:
        d = positions - on.astype(np.float64)
        return (masses * ((d * d).sum(axis=1) + SOFTENING) ** -1.5) @ d

    return Problem((positions, masses), lambda: [pull(p) for p in positions], tolerance=1e-4)


def jacobi(n: int) -> Problem:
    u = _uniform(1, n, n)

    def answer() -> np.ndarray:
        out = u.copy()
        out[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        return out

    return Problem((u,), answer)


def matmul(n: int) -> Problem:
    a, b = _uniform(1, n, n), _uniform(2, n, n)
    return Problem((a, b), lambda: a.astype(np.float64) @ b)


def transcendental(n: int) -> Problem:
    x = 0.1 + 4 * _uniform(1, n)
    return Problem((x,), lambda: np.sin(x) * np.exp(-x) + np.log(x))


def gather(n: int) -> Problem:
    values, indices = _uniform(1, n), _indices(n, n)
    return Problem((values, indices), lambda: values[indices], tolerance=0)


def histogram(n: int) -> Problem:
    x = _uniform(1, n)
    return Problem((x, 256), lambda: np.histogram(x, 256, (0, 1))[0], tolerance=0)


def scatter(n: int) -> Problem:
    """Weights are added to random cells of a grid that has as many cells as there are weights."""
    weights, cells = _uniform(1, n), _indices(n, n)
    return Problem((weights, cells), lambda: np.bincount(cells, weights, minlength=n))


def tree_walk(n: int) -> Problem:
    """For each query, the largest key not above it, in a search tree of random shape."""
    keys, queries = np.append(_uniform(1, n // 16), np.float32(0)), _uniform(2, n)
    keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
    children, listed = [[-1, -1] for _ in keys], keys.tolist()
    for new, key in enumerate(listed[1:], start=1):
        node = 0
        while (child := children[node][key >= listed[node]]) >= 0:
            node = child
        children[node][key >= listed[node]] = new
    left, right = np.array(children, np.int32).T.copy()
    ordered = np.sort(keys)
    return Problem(
        (keys, left, right, queries),
        lambda: ordered[np.searchsorted(ordered, queries, side="right") - 1],
        tolerance=0,
    )


def stencil(n: int) -> Problem:
    """The seven-point Laplacian of a volume's interior."""
    u = _uniform(1, n, n, n)

    def answer() -> np.ndarray:
        around = sum(np.roll(u, step, axis) for step in (-1, 1) for axis in range(3))
        return np.pad((around - 6 * u)[1:-1, 1:-1, 1:-1], 1)

    return Problem((u,), answer)


def kepler(n: int) -> Problem:
    """Kepler's equation in f64, by Newton's method. The inputs are made from the answers."""
    anomaly = np.random.default_rng(1).uniform(0, 2 * np.pi, n)
    return Problem((anomaly - ECCENTRICITY * np.sin(anomaly),), lambda: anomaly, tolerance=1e-12)


def particles(n: int) -> Problem:
    """One step, in place, of particles that are drawn to the origin and bounce off a floor."""
    positions, velocities = _uniform(1, n, 3), 2 * _uniform(2, n, 3) - 1

    def answer() -> np.ndarray:
        distance = np.linalg.norm(positions, axis=1, keepdims=True)
        v = velocities - DT * positions / (distance + 1)
        p = positions + DT * v
        v[p[:, 2] < 0, 2] *= -1
        p[:, 2] = np.abs(p[:, 2])
        return np.hstack([p, v])

    return Problem((positions, velocities), answer, outliers=1e-6)


def increment(n: int) -> Problem:
    """One is added to each of n zeros. The result is the least and the greatest of them."""
    return Problem((n,), lambda: (1, 1), tolerance=0)


def statements(n: int) -> Problem:
    """A loop body of about n statements, a tenth of them branches. All count for the result."""
    x = _uniform(1, 64)
    lines = ["a = b = c = x[i]"]
    for k in range(n // 10):
        for new, old in ("ab", "bc", "ca") * 2:
            lines.append(f"{new} = 0.5 * {old} + {(len(lines) % 89) / 178!r} * x[i]")
        lines += [
            "if a > b:",
            "    c += 0.25 * (a - b)",
            "a = min(a, c)",
            f"out[i] += a * {k % 7 + 1}",
        ]

    def answer() -> np.ndarray:
        out, code = np.zeros(len(x)), compile("\n".join(lines), "<statements>", "exec")
        for i in range(len(x)):
            exec(code, {"x": x.astype(np.float64), "out": out, "i": i})
        return out

    return Problem((lines, x), answer)


def scratch_table(size: int) -> Problem:
    """Each iteration fills a table with multiples of its value, and adds it up backwards."""
    x = _uniform(1, 64)
    return Problem((size, x), lambda: x * np.arange(size).sum(), tolerance=1e-4)


def surface_summary(points: np.ndarray, triangles: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Logarithms, so that one tolerance serves counts, the area, the spread and the field."""
    a, b, c = points.astype(np.float64)[triangles.T]
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    spread = points.std(axis=0, dtype=np.float64)
    return np.log([len(points), len(triangles), area, *spread, field.min(), field.max()])


def contour(extent: int) -> Problem:
    """The answer is by synchronized templates, which shares no code with flying edges."""

    def answer() -> np.ndarray:
        from benchmarks.frameworks.with_vtk import contour_by_templates

        return contour_by_templates(extent, LEVEL)

    return Problem((extent, LEVEL), answer, tolerance=1e-4)


def importing(package: str) -> Problem:
    return Problem((package,), lambda: 0.0, tolerance=0)


def first_contour(framework: str) -> Problem:
    def answer() -> int:
        import pyvista

        return pyvista.Wavelet().contour([157], method="flying_edges").n_cells

    return Problem((framework,), answer, tolerance=0.01)
