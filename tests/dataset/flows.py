"""Unsteady flows whose paths are known."""

import inspect

import numpy as np

import tack
import tack.dataset as td
from tests.dataset.meshes import filled

SERIES_FUNCTIONS = [
    name
    for name in td.__all__
    if inspect.isfunction(function := getattr(td, name))
    and "series" in inspect.signature(function).parameters
]


def series_of(mesh, times, **functions):
    """Fields that are functions of the positions and the time. `mesh` may be a function of that."""

    def step(k):
        data = (mesh(times[k]) if callable(mesh) else mesh).with_members({})
        for name, function in functions.items():
            data.fields[name] = filled(td.H1(data), lambda p: function(p, times[k]))  # noqa: B023
        return data

    return td.Series(step, times)


def box(dtype=tack.f64, n=5):
    return td.uniform_grid((n, n, n), spacing=1 / (n - 1), dtype=dtype)


def spin_up(p, t):
    """A helix about the unit cube's axis. It is linear in space and time, so meshes hold it all."""
    return (1 + t) * np.cross([0, 0, 1], p - 0.5) + [0, 0, 0.1 * t]


def spun(seeds, start, end):
    """Where `spin_up` takes the seeds."""
    seeds, gain = np.asarray(seeds, float), (np.square(end) - np.square(start)) / 2
    turned = (seeds[..., 0] + 1j * seeds[..., 1] - 0.5 - 0.5j) * np.exp(1j * (end - start + gain))
    return np.stack([turned.real + 0.5, turned.imag + 0.5, seeds[..., 2] + 0.1 * gain], -1)


def in_cylinder(count, seed=0):
    radii, angles, z = np.random.default_rng(seed).uniform([0, 0, 0.3], [0.4, 7, 0.6], (count, 3)).T
    return np.c_[0.5 + radii * np.cos(angles), 0.5 + radii * np.sin(angles), z]


def double_gyre(p, t):
    """Of Shadden, Lekien and Marsden (2005), on [0, 2] × [0, 1]."""
    x, y, a = p[..., 0], p[..., 1], 0.25 * np.sin(0.2 * np.pi * t)
    f, slope = a * x * x + (1 - 2 * a) * x, 2 * a * x + 1 - 2 * a
    u, v = -np.sin(np.pi * f) * np.cos(np.pi * y), np.cos(np.pi * f) * np.sin(np.pi * y) * slope
    return 0.1 * np.pi * np.stack([u, v, 0 * x], -1)


def lines_of(lines, name=None):
    values = lines.positions() if name is None else lines.fields[name].numpy()
    return np.split(values, lines.topology.offsets.numpy()[1:-1])
