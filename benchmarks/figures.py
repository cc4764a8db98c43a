"""A slice of a million triangles in a Matplotlib figure, against Matplotlib's own `tripcolor`.

Both sides start from the mesh, and end with a file of the default size that has a colour bar.
"""

import io
from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

POINTS = 709

PLACES = np.random.default_rng(0).uniform(0.05, 0.95, (200, 2))
"""Where the figure's colours are checked."""


def cases() -> dict[str, Case]:
    def pair(title: str, size: Any, target: float | None, meter: Any = meters.once) -> Case:
        entries = {
            label: Entry(framework, f"{__name__}:by_{framework}", problem, size, meter)
            for label, framework in (("Tack", "tack"), ("tripcolor", "matplotlib"))
        }
        return Case(title, entries, {"tripcolor": target}, "B" if meter is file_size else "s")

    smooth = "a field on points, against Gouraud shading"
    return {
        "figure_png": pair("a field on cells, to PNG at 100 dpi", ("png", 100, "flat"), 10),
        "figure_print": pair("the same at 300 dpi", ("png", 300, "flat"), 10),
        "figure_pdf": pair("the same to PDF", ("pdf", 300, "flat"), 10),
        "figure_smooth": pair(f"{smooth}, to PDF at 300 dpi", ("pdf", 300, "gouraud"), None),
        "figure_bytes": pair("that PDF's size", ("pdf", 300, "gouraud"), None, file_size),
    }


def file_size(solution: meters.Solution) -> tuple[float, Any]:
    _, content = made = solution.warm_trial.run()
    return len(content), solution.warm_trial.result(made)


def problem(format: str, dpi: int, shading: str) -> Problem:
    """A grid of jittered points, with each square in two triangles."""
    rng, steps = np.random.default_rng(1), np.linspace(0, 1, POINTS)
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    points += rng.uniform(-0.2, 0.2, points.shape) / POINTS
    first = np.arange(POINTS**2).reshape(POINTS, POINTS)[:-1, :-1].reshape(-1, 1)
    triangles = (first + np.array([0, 1, POINTS + 1, 0, POINTS + 1, POINTS])).reshape(-1, 3)
    values = _waves(points[triangles].mean(axis=1) if shading == "flat" else points)

    def answer() -> np.ndarray:
        from matplotlib import colormaps

        return 1 + colormaps["viridis"](_waves(PLACES) / 2 + 0.5)[:, :3]

    return Problem((points, triangles, values, format, dpi, shading), answer, tolerance=0.02)


def by_tack(points: Any, triangles: Any, values: Any, format: str, dpi: int, _: str) -> Trial:
    import tack.dataset as td

    count = len(triangles)
    cells = td.UnstructuredTopology(np.full(count, 5), 3 * np.arange(count + 1), triangles.ravel())
    data = td.DataSet(cells, points, {"u": values})
    return _trial(lambda ax: data.plot(ax, color="u"), format, dpi)


def by_matplotlib(
    points: Any, triangles: Any, values: Any, format: str, dpi: int, shading: str
) -> Trial:
    from matplotlib.tri import Triangulation

    mesh = Triangulation(*points.T, triangles)

    def draw(ax: Any) -> None:
        ax.figure.colorbar(ax.tripcolor(mesh, values, shading=shading), label="u")
        ax.set(aspect="equal", xlim=(0, 1), ylim=(0, 1))

    return _trial(draw, format, dpi)


def _waves(points: np.ndarray) -> np.ndarray:
    return np.sin(14 * points[:, 0]) * np.cos(9 * points[:, 1])


def _trial(draw: Any, format: str, dpi: int) -> Trial:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def run() -> tuple[Any, bytes]:
        draw(ax := Figure(dpi=dpi).subplots())
        ax.figure.savefig(file := io.BytesIO(), format=format)
        return ax, file.getvalue()

    def colors(made: tuple[Any, bytes]) -> np.ndarray:
        ax, _ = made
        (canvas := FigureCanvasAgg(ax.figure)).draw()
        x, y = ax.transData.transform(PLACES).astype(int).T
        return 1 + np.asarray(canvas.buffer_rgba())[::-1][y, x, :3] / 255

    return Trial(run, colors)
