"""A thousand boxes of 16³ cells, each with an array of its own, against one grid of 160³."""

import itertools
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

JOBS = "contour", "slice", "integrate", "statistics", "histogram", "probe", "gradients"
CENTRE, RADIUS = np.array([0.5, 0.48, 0.51]), 0.3

LAYOUTS = {"one level": [range(10)], "two levels": [range(8), range(4, 12)]}
"""For each level, its boxes' numbers along each axis. The second level fills the middle eighth."""


def cases() -> dict[str, Case]:
    found = {}
    for job, on, layout in itertools.product(JOBS, ("cells", "points"), LAYOUTS):
        entries = {
            label: Entry("tack", f"{__name__}:trial", problem, (job, on, each))
            for label, each in (("Tack", layout), ("baseline", "grid"))
        }
        name = f"amr_{job}_{on}_{layout.replace(' ', '_')}"
        found[name] = Case(f"{job}, on {on}, {layout}", entries, {"baseline": 2})
    return found


def problem(job: str, on: str, layout: str) -> Problem:
    """The field is the squared distance from a centre, so the answers are known."""
    answers = {
        "contour": 4 * np.pi * RADIUS**2,
        "slice": np.sqrt(14) / 3,
        "integrate": 1 / 4 + ((CENTRE - 0.5) ** 2).sum(),
        "statistics": (np.maximum(CENTRE, 1 - CENTRE) ** 2).sum(),
        "histogram": 1,
        "probe": ((_positions() - CENTRE) ** 2).sum(axis=1).mean(),
        "gradients": 1 + 4 * ((CENTRE - 0.5) ** 2).sum(),
    }
    # In the cells on its boundary, a plain grid finds only half of a cell field's slope.
    return Problem((job, on, layout), lambda: answers[job], 3e-2 if job == "gradients" else 1e-2)


def trial(job: str, on: str, layout: str) -> Trial:
    data, positions = _data(on, layout), tack.array(_positions(), tack.vec3(tack.f64))
    count = td.statistics(data, "u").n
    trials = {
        "contour": Trial(lambda: td.contour(data, "u", RADIUS**2), td.integrate),
        "slice": Trial(lambda: td.slice_plane(data, (0.5, 0.5, 0.5), (1, 2, 3)), td.integrate),
        "integrate": Trial(lambda: td.integrate(data, "u")),
        "statistics": Trial(lambda: td.statistics(data, "u"), lambda found: found.max),
        "histogram": Trial(lambda: td.histogram(data, "u"), lambda h: h.counts.sum() / count),
        "probe": Trial(lambda: td.probe(data, positions), lambda p: p.fields["u"].numpy().mean()),
        "gradients": Trial(
            lambda: td.gradients(data, "u"), lambda g: td.integrate(data, td.dot(data, g, g))
        ),
    }
    return trials[job]


def _positions() -> Any:
    return np.random.default_rng(0).random((100_000, 3))


def _values(on: str, lower: Any, cells: int, spacing: float) -> Any:
    steps = np.arange(cells) + 0.5 if on == "cells" else np.arange(cells + 1)
    x, y, z = (((a + steps) * spacing - c) ** 2 for a, c in zip(lower, CENTRE, strict=True))
    return x + y[:, None] + z[:, None, None]


def _data(on: str, layout: str) -> Any:
    if layout == "grid":
        grid = td.uniform_grid([161] * 3, spacing=1 / 160, dtype=tack.f64)
        grid.fields["u"] = _values(on, (0, 0, 0), 160, 1 / 160)
        return grid
    spacing = 1 / (16 * len(LAYOUTS[layout][0]))
    boxes = [
        (level, lower, lower + 15, {"u": _values(on, lower, 16, spacing / 2**level)})
        for level, numbers in enumerate(LAYOUTS[layout])
        for lower in 16 * np.array([*itertools.product(numbers, repeat=3)])[:, ::-1]
    ]
    return td.amr(boxes, spacing=spacing)
