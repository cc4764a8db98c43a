"""Independent work for each element, particle or pixel."""

import numpy as np

import tack
from benchmarks import problems
from benchmarks.suite.benchmark import THREADS, Benchmark, prange, qd, uniform
from tack.math import atan2, cos, sin, sqrt


class Compute(Benchmark):
    """Clipping and arithmetic on integers."""

    name, size, tolerance = "compute", 2000, 0

    def problem(n):
        x, y, out = ((1000 * u).astype(np.int32) for u in uniform(*[(n, n)] * 3))
        return (4, 3, 9, x, y, out), lambda: np.clip(x, 2, 10) * 4 + y * 3 + 9

    @tack.kernel
    def combine(a, b, c, x, y, out):
        for i, j in tack.ndindex(x.shape[0], x.shape[1]):
            out[i, j] = min(max(x[i, j], 2), 10) * a + y[i, j] * b + c

    def combine_numba(a, b, c, x, y, out):
        for i in prange(x.shape[0]):
            for j in range(x.shape[1]):
                out[i, j] = min(max(x[i, j], 2), 10) * a + y[i, j] * b + c


class ArcDistance(Benchmark):
    name, size = "arc_distance", 200_000

    def problem(n):
        def direction(lat, lon):
            return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

        def answer():
            chord = np.linalg.norm(direction(*arrays[:2]) - direction(*arrays[2:4]), axis=0)
            return 2 * np.arcsin(chord / 2)

        arrays = uniform(*[n] * 5)
        return arrays, answer

    @tack.kernel
    def haversine(lat1, lon1, lat2, lon2, out):
        for i in range(len(out)):
            across = cos(lat1[i]) * cos(lat2[i]) * sin((lon2[i] - lon1[i]) / 2) ** 2
            h = sin((lat2[i] - lat1[i]) / 2) ** 2 + across
            out[i] = 2 * atan2(sqrt(h), sqrt(1 - h))

    def haversine_numba(lat1, lon1, lat2, lon2, out):
        for i in prange(len(out)):
            across = cos(lat1[i]) * cos(lat2[i]) * sin((lon2[i] - lon1[i]) / 2) ** 2
            h = sin((lat2[i] - lat1[i]) / 2) ** 2 + across
            out[i] = 2 * atan2(sqrt(h), sqrt(1 - h))


class Mandelbrot(Benchmark):
    name, size, tolerance, outliers = "mandelbrot", 300, 0, 0.01

    def problem(n):
        return (problems.STEPS, np.zeros((n, n), np.int32)), problems.mandelbrot(n).answer

    @tack.kernel
    def escape(steps, out):
        n = len(out)
        for i, j in tack.ndindex(n, n):
            cx, cy = 3 * j / n - 2, 3 * i / n - 1.5
            x, y, count = 0.0, 0.0, 0
            while count < steps and x * x + y * y <= 4:
                x, y, count = x * x - y * y + cx, 2 * x * y + cy, count + 1
            out[i, j] = count

    def escape_numba(steps, out):
        n = len(out)
        for first in prange(THREADS):
            for i in range(first, n, THREADS):
                for j in range(n):
                    cx, cy = 3 * j / n - 2, 3 * i / n - 1.5
                    x, y, count = 0.0, 0.0, 0
                    while count < steps and x * x + y * y <= 4:
                        x, y, count = x * x - y * y + cx, 2 * x * y + cy, count + 1
                    out[i, j] = count


class Nbody(Benchmark):
    name, size = "nbody", 1500

    def problem(n):
        gravity = problems.nbody(n)
        p, masses = (x.astype(np.float64) for x in gravity.inputs)
        return (problems.SOFTENING, p, masses, 0 * p), gravity.answer

    @tack.kernel
    def accelerate(softening, p, masses, out):
        for i in range(len(p)):
            ax, ay, az = 0.0, 0.0, 0.0
            for j in range(len(p)):
                dx, dy, dz = p[j, 0] - p[i, 0], p[j, 1] - p[i, 1], p[j, 2] - p[i, 2]
                square = dx * dx + dy * dy + dz * dz + softening
                pull = masses[j] / (square * sqrt(square))
                ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az

    def accelerate_numba(softening, p, masses, out):
        x, y, z = p[:, 0].copy(), p[:, 1].copy(), p[:, 2].copy()
        for i in prange(len(p)):
            ax, ay, az = 0.0, 0.0, 0.0
            for j in range(len(p)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                square = dx * dx + dy * dy + dz * dz + softening
                pull = masses[j] / (square * sqrt(square))
                ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


class Particles(Benchmark):
    """A step of particles in (n, 3) arrays, which are drawn to the origin."""

    name, size = "particles", 500_000

    def problem(n):
        def answer():
            return p + 0.01 * (v - 0.01 * p / (np.linalg.norm(p, axis=1, keepdims=True) + 1))

        v, p = uniform((n, 3), (n, 3))
        return (0.01, v, p), answer

    @tack.kernel
    def push(dt, v, p):
        for i in range(len(p)):
            pull = dt / (sqrt(p[i, 0] ** 2 + p[i, 1] ** 2 + p[i, 2] ** 2) + 1)
            for axis in range(3):
                v[i, axis] -= pull * p[i, axis]
                p[i, axis] += dt * v[i, axis]

    def push_quadrants(dt, v, p):
        for i in range(p.shape[0]):
            pull = dt / (sqrt(p[i, 0] ** 2 + p[i, 1] ** 2 + p[i, 2] ** 2) + 1)
            for axis in qd.static(range(3)):
                v[i, axis] = v[i, axis] - pull * p[i, axis]
                p[i, axis] = p[i, axis] + dt * v[i, axis]

    def push_numba(dt, v, p):
        for i in prange(len(p)):
            pull = dt / (sqrt(p[i, 0] ** 2 + p[i, 1] ** 2 + p[i, 2] ** 2) + 1)
            for axis in range(3):
                v[i, axis] -= pull * p[i, axis]
                p[i, axis] += dt * v[i, axis]


class RayTracer(Benchmark):
    """Mirror spheres, each a centre and a radius, under a light above. Rays bounce three times."""

    name, size, tolerance, outliers = "ray_tracer", 300, 1e-6, 1e-3

    def problem(n):
        def answer():
            d = np.vstack([np.indices((n, n)).reshape(2, -1) / n - 0.5, np.ones(n * n)]).T
            d /= np.linalg.norm(d, axis=1, keepdims=True)
            origin, live, image = 0 * d, np.arange(n * n), np.zeros(n * n)
            for bounce in range(3):
                to = balls[:, :3] - origin[:, None]
                along = np.einsum("rsk,rk->rs", to, d)
                gap = along**2 - (to**2).sum(axis=2) + balls[:, 3] ** 2
                t = along - np.sqrt(np.abs(gap))
                t[(gap <= 0) | (t <= 1e-6)] = np.inf
                hits = np.isfinite(t.min(axis=1))
                t, d, live, ball = t[hits], d[hits], live[hits], balls[t[hits].argmin(axis=1)]
                origin = origin[hits] + t.min(axis=1, keepdims=True) * d
                normal = (origin - ball[:, :3]) / ball[:, 3:]
                image[live] += 0.5**bounce * (0.1 + np.maximum(normal[:, 1], 0))
                d = d - 2 * (d * normal).sum(axis=1, keepdims=True) * normal
            return image.reshape(n, n)

        balls = uniform((32, 4))[0] * [5, 5, 3, 0.4] + [-2.5, -2.5, 4, 0.2]
        return (balls, np.zeros((n, n))), answer

    @tack.kernel
    def trace(balls, image):
        n = len(image)
        for i, j in tack.ndindex(n, n):
            origin, d = tack.vec3(0.0), tack.vec3(i / n - 0.5, j / n - 0.5, 1.0).normalized()
            light, share = 0.0, 1.0
            for _ in range(3):
                nearest, hit = 1e30, -1
                for s in range(len(balls)):
                    to = tack.vec3(balls[s, 0], balls[s, 1], balls[s, 2]) - origin
                    along = to.dot(d)
                    gap = along * along - to.dot(to) + balls[s, 3] ** 2
                    if gap > 0:
                        t = along - sqrt(gap)
                        if 1e-6 < t < nearest:
                            nearest, hit = t, s
                if hit < 0:
                    break
                origin += nearest * d
                centre = tack.vec3(balls[hit, 0], balls[hit, 1], balls[hit, 2])
                normal = (origin - centre) / balls[hit, 3]
                light, share = light + share * (0.1 + max(normal.y, 0.0)), share / 2
                d -= 2 * d.dot(normal) * normal
            image[i, j] = light

    def trace_numba(balls, image):
        n = len(image)
        for i in prange(n):
            for j in range(n):
                dx, dy = i / n - 0.5, j / n - 0.5
                dz = 1 / sqrt(dx * dx + dy * dy + 1)
                dx, dy, x, y, z, light, share = dx * dz, dy * dz, 0.0, 0.0, 0.0, 0.0, 1.0
                for _ in range(3):
                    nearest, hit = 1e30, -1
                    for s in range(len(balls)):
                        tx, ty, tz = balls[s, 0] - x, balls[s, 1] - y, balls[s, 2] - z
                        along = tx * dx + ty * dy + tz * dz
                        gap = along * along - (tx * tx + ty * ty + tz * tz) + balls[s, 3] ** 2
                        if gap > 0:
                            t = along - sqrt(gap)
                            if 1e-6 < t < nearest:
                                nearest, hit = t, s
                    if hit < 0:
                        break
                    x, y, z, r = x + nearest * dx, y + nearest * dy, z + nearest * dz, balls[hit, 3]
                    nx, ny = (x - balls[hit, 0]) / r, (y - balls[hit, 1]) / r
                    nz = (z - balls[hit, 2]) / r
                    light, share = light + share * (0.1 + max(ny, 0.0)), share / 2
                    turn = 2 * (dx * nx + dy * ny + dz * nz)
                    dx, dy, dz = dx - turn * nx, dy - turn * ny, dz - turn * nz
                image[i, j] = light
