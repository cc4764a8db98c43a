"""Filters and pictures on a GPU, against the same call on all of the host's cores.

    python -m benchmarks.gpu_meshes [--device cuda] [--kernels] [CASE ...]

It prints Markdown. Every call gets a new dataset over the same arrays, so whatever it derives is
counted. The exit status is 1 if the two devices' results differ.
"""

from __future__ import annotations

import argparse
import collections
import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tack
import tack.dataset as td
from benchmarks.meshes import JOBS, LEVEL, mesh_of, tack_maker
from tack.rendering import Image, Scene
from tack.runtime.backends.gpu.launcher import Launcher

ROUNDS = 5

_mesh_of = functools.lru_cache(1)(mesh_of)


class Case(NamedTuple):
    """`source` takes the cells along a side, and gives a function that gives the job's input."""

    source: Callable[[int], Callable[[], Any]]
    side: int
    job: Callable[[Any], Any]


def cells(kind: str, side: int) -> Callable[[], Any]:
    mesh = _mesh_of(kind, side)
    return tack_maker(mesh, mesh.on_points)


def grid(side: int, stretch: int = 1) -> Callable[[], Any]:
    shape = (side * stretch**2 + 1, side // stretch + 1, side // stretch + 1)
    z, y, x = np.ogrid[tuple(slice(-0.5, 0.5, n * 1j) for n in shape[::-1])]
    u = 255 * np.exp(-2 * (x * x + y * y + z * z)) + 10 * np.sin(60 * x) + 18 * np.sin(30 * y)
    data = td.uniform_grid(shape)
    data.fields["u"] = np.float32(u).ravel()
    return lambda: data


def surface_scene(side: int) -> Callable[[], Any]:
    scene = Scene().add(td.contour(grid(side)(), "u", LEVEL), color="tan")
    return lambda: scene


def volume_scene(side: int) -> Callable[[], Any]:
    scene = Scene().add_volume(grid(side)(), "u", opacity=[0, 0.5], thickness=44, color_bar=False)
    return lambda: scene


def _filter(name: str) -> Callable[[Any], Any]:
    return functools.partial(JOBS[name].ours, td)


def _frame(scene: Scene) -> Image:
    return scene.render(size=(1024, 1024))


_FILTERS = ("contour", "slice", "clip", "threshold", "surface", "gradients", "volumes")
CASES = {
    **{
        f"{kind}-{name}": Case(functools.partial(cells, kind), side, _filter(name))
        for kind, side in (("hexahedra", 272), ("tetrahedra", 120))
        for name in _FILTERS
    },
    "grid-contour": Case(grid, 512, _filter("contour")),
    "long-grid-contour": Case(functools.partial(grid, stretch=5), 164, _filter("contour")),
    "surface-frame": Case(surface_scene, 384, _frame),
    "volume-frame": Case(volume_scene, 256, _frame),
}


def summary(result: Any) -> Any:
    if isinstance(result, td.DataSet):
        return [result.num_cells, result.num_points, td.integrate(result, "u")]
    return np.abs(result.numpy()).mean(dtype=float)


def measure(case: Case, side: int) -> tuple[float, Any, Callable[[], Any]]:
    """The median seconds on the default device, a summary of the result, and the call."""
    make, times = case.source(side), []
    for _ in range(1 + ROUNDS):
        result, data = None, make()
        tack.sync()
        start = time.perf_counter()
        result = case.job(data)
        tack.sync()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), summary(result), functools.partial(case.job, make())


class KernelClock:
    """Times each launch by waiting for it, while `times` is a dictionary."""

    def __init__(self) -> None:
        self.times: dict[str, list[float]] | None = None
        launch = Launcher.launch

        def timed(launcher: Launcher, *arguments: Any) -> Any:
            if self.times is None:
                return launch(launcher, *arguments)
            tack.sync()
            start = time.perf_counter()
            result = launch(launcher, *arguments)
            tack.sync()
            self.times[launcher.layout.name].append(time.perf_counter() - start)
            return result

        Launcher.launch = timed

    def slowest(self, call: Callable[[], Any]) -> str:
        self.times = times = collections.defaultdict(list)
        call()
        self.times = None
        ranked = sorted(times.items(), key=lambda item: -sum(item[1]))
        parts = [f"{name} {len(each)}× {1e3 * sum(each):.2f}" for name, each in ranked[:10]]
        return f"{sum(map(len, times.values()))} launches: {', '.join(parts)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--kernels", action="store_true", help="list the slowest kernels, in ms")
    parser.add_argument("--small", action="store_true", help="only to check that it all runs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no case is called {min(unknown)}: see --help")
    clock, failures = KernelClock() if options.kernels else None, 0
    print("| Case | Cells | GPU, ms | CPU, ms | Ratio | |\n|---|---:|---:|---:|---:|---|")
    for name in options.names or CASES:
        case = CASES[name]
        side = 10 if options.small else case.side
        with tack.device(options.device):
            ours, found, call = measure(case, side)
            remark = clock.slowest(call) if clock else ""
        theirs, expected, _ = measure(case, side)
        if not np.allclose(found, expected, rtol=1e-3):
            remark, failures = f"WRONG: {found}, and on the CPU {expected}", failures + 1
        figures = f"{1e3 * ours:,.2f} | {1e3 * theirs:,.2f} | {theirs / ours:.1f}"
        print(f"| {name} | {side}³ | {figures} | {remark} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
