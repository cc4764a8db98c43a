"""One explicit Runge–Kutta step through a mesh's velocity field."""

from __future__ import annotations

import enum
import functools
from fractions import Fraction
from typing import Any, ClassVar

from tack import constant, device_class, func, local_array
from tack.dataset.arguments.fields import in_space
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.field import Field
from tack.dataset.locate.cells import CellLocator
from tack.dataset.shapes.tables import with_tables
from tack.dataset.views.vectors import duals, frame, length
from tack.math import isfinite


class StreamStatus(enum.IntEnum):
    """Why a line of `streamlines` or `advect` ended. The numbers are those of VTK's tracer.

    Attributes:
        LEFT_MESH: It reached the boundary.
        STARTED_OUTSIDE: No cell holds its seed.
        MET_NAN: The velocity ahead is not finite.
        OUT_OF_LENGTH: It is `max_length` long.
        OUT_OF_STEPS: It took all its `steps`.
        STALLED: It no longer moves, or has slowed to a rounding error of its highest speed.

    Examples:
        >>> import tack.dataset as td
        >>> td.StreamStatus(5).name
        'OUT_OF_STEPS'
    """

    LEFT_MESH = 1
    STARTED_OUTSIDE = 2
    MET_NAN = 3
    OUT_OF_LENGTH = 4
    OUT_OF_STEPS = 5
    STALLED = 6


UNKNOWN = constant(-2)
"""In place of a cell, where a piece must first ask the others."""

WAITING, LEAVING = constant(254), constant(255)
"""The statuses of a line that needs such an answer, and of one that has entered another piece."""

_TABLEAUX = {
    "euler": (["1"], None),
    "rk4": (["1/2", "0 1/2", "0 0 1", "1/6 1/3 1/3 1/6"], None),
    # The pair of Cash and Karp (1990).
    "rk45": (
        [
            *("1/5", "3/40 9/40", "3/10 -9/10 6/5", "-11/54 5/2 -70/27 35/27"),
            "1631/55296 175/512 575/13824 44275/110592 253/4096",
            "37/378 0 250/621 125/594 0 512/1771",
        ],
        "2825/27648 0 18575/48384 13525/55296 277/14336 1/4",
    ),
}
"""The weights of the slopes so far in each stage and then in the step, and in a rougher step."""


@device_class
class Method:
    """A Runge–Kutta method's Butcher tableau, as constants.

    Attributes:
        WEIGHTS: A row of `STAGES` for each stage. The last stage is the step's end.
        ERROR: The weights of the difference from the rougher step, if the method is adaptive.
    """

    STAGES: ClassVar[int]
    WEIGHTS: ClassVar[Any]
    ERROR: ClassVar[Any]


@functools.cache
def method_named(name: str) -> type[Method]:
    texts, rougher = _TABLEAUX[one_of("integrator", name, _TABLEAUX)]

    def numbers(text: str) -> list[Fraction]:
        return [*map(Fraction, text.split()), *[Fraction()] * len(texts)][: len(texts)]

    error = rougher and [
        float(a - b) for a, b in zip(numbers(texts[-1]), numbers(rougher), strict=True)
    ]
    weights = [float(weight) for text in texts for weight in numbers(text)]
    return with_tables(Method, name, STAGES=len(texts), WEIGHTS=weights, ERROR=error)


@device_class
class Flow:
    """A velocity field that kernels can step through.

    On a surface, lines follow the part of the velocity that lies in it, and are kept on it.
    """

    IS_PIECE: ClassVar[bool] = False

    def __init__(self, locator: CellLocator, velocity: Field, method: type[Method]) -> None:
        data = locator._source.data
        self.locator, self.velocity, self.method = locator, locator.sampler(velocity), method
        self.geometry = locator.sampler(data.geometry) if locator._dimension < 3 else None

    @func
    def at(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any]:
        """The cell at a position, the position brought into it, and the velocity there.

        `moved` is the length of the step that led there, and so how far off a surface it may be.
        """
        cell, there, velocity, _ = self.nearest(position, hint, moved)
        return cell, there, velocity

    @func
    def nearest(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any, Any]:
        """The same, and the distance by which the locator chose the cell, even if past its rim."""
        is_lifted, scalar = self.geometry is not None, self.locator._dtype.scalar
        cell, place, distance = self.locator._nearest(
            position, hint, moved if is_lifted else 0.0, is_lifted
        )
        velocity = scalar(in_space(self.velocity.value(cell, place)))
        if self.geometry is not None and cell >= 0:
            position = self.geometry.value(cell, place)
            for cells in self.locator._views:
                if cells.dimension == 2 and self._is_among(cells, cell):
                    velocity -= velocity.dot(cells.normal(cell)) * cells.normal(cell)
        return cell, position, velocity, distance

    @func
    def step(
        self, start: Any, velocity: Any, cell: int, time: Any
    ) -> tuple[Any, Any, Any, Any, Any]:
        """One step of `time`.

        It gives 0 or the status that says why it failed, then its end's cell, position and
        velocity, and the size of its error.
        """
        method, slopes = self.method, local_array(self.locator._dtype, self.method.STAGES)
        end, error = start, start * 0
        if self.IS_PIECE and self.is_foreign(cell):
            return LEAVING, cell, end, velocity, error.x
        for stage in range(method.STAGES):
            slopes[stage], slope = velocity, start * 0
            for k in range(stage + 1):
                slope += method.WEIGHTS[stage * method.STAGES + k] * slopes[k]
            if method.ERROR is not None:
                error += method.ERROR[stage] * velocity
            cell, end, velocity = self.at(start + time * slope, cell, length(time * slope))
            if cell < 0 or not all(isfinite(velocity)):
                status: int = StreamStatus.LEFT_MESH if cell < 0 else StreamStatus.MET_NAN
                status = WAITING if self.IS_PIECE and cell == UNKNOWN else status
                return status, cell, end, velocity, error.x
        return 0, cell, end, velocity, length(time * error)

    @func
    def is_foreign(self, cell: int) -> Any:
        """Whether another piece owns it."""
        return False

    @func
    def crossing_time(self, c: int, velocity: Any) -> Any:
        """About how long a cell takes to cross."""
        time = 0 * velocity.x
        for cells in self.locator._views:
            if cells.dimension and self._is_among(cells, c):
                if cells.is_fixed:
                    rates = duals(
                        frame(
                            cells.geometry.basis.derivatives(
                                cells.geometry.relatives(c), cells.MIDDLE
                            )
                        )
                    )
                    time = 1 / max(
                        0.0, *(abs(rates[k].dot(velocity)) for k in range(cells.dimension))
                    )
                else:
                    measure, side = cells.scaled_measure(c)
                    time = side * abs(measure) ** (1 / cells.dimension) / length(velocity)
        return time

    @func
    def _is_among(self, cells: Any, c: int) -> Any:
        return self.locator._types is None or self.locator._types[c] == cells.code
