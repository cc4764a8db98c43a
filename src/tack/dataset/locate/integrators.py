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
from tack.dataset.locate.cells import CellSearch
from tack.dataset.shapes.tables import with_tables
from tack.dataset.views.vectors import duals, frame, length
from tack.math import isfinite


class StreamStatus(enum.IntEnum):
    """Why a line of `streamlines` or `advect` ended. The numbers are those of VTK's tracer.

    Attributes:
        LEFT_MESH: The line reached the boundary.
        STARTED_OUTSIDE: No cell holds the line's seed.
        MET_NAN: The velocity ahead is not finite.
        OUT_OF_LENGTH: The line is `max_length` long.
        OUT_OF_STEPS: The line took all its `steps`.
        STALLED: The line no longer moves, or has slowed to a rounding error of its top speed.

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
"""What stands in place of a cell where a piece must first ask the others."""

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

    On a surface, lines follow the tangential velocity, and are kept on the surface.
    """

    IS_PIECE: ClassVar[bool] = False

    def __init__(self, locator: CellSearch, velocity: Field, method: type[Method]) -> None:
        data = locator.source.data
        self.locator, self.velocity, self.method = locator, locator.sampler(velocity), method
        self.geometry = locator.sampler(data.geometry) if locator.dimension < 3 else None

    @func
    def at(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any]:
        """The cell at a position, the position brought into it, and the velocity there.

        `moved` is the length of the step that led there, and so how far off a surface it may be.
        """
        cell, there, velocity, _ = self.nearest(position, hint, moved)
        return cell, there, velocity

    @func
    def nearest(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any, Any]:
        """What `at` gives, and the chosen cell's distance, even from past the cell's boundary."""
        is_lifted, scalar = self.geometry is not None, self.locator.dtype.scalar
        cell, place, distance = self.locator.nearest(
            position, hint, moved if is_lifted else 0.0, is_lifted
        )
        velocity = scalar(in_space(self.velocity.value(cell, place)))
        if self.geometry is not None and cell >= 0:
            position = self.geometry.value(cell, place)
            for cells in self.locator.views:
                if cells.dimension == 2 and self.locator.has_shape(cell, cells):
                    velocity -= velocity.dot(cells.normal(cell)) * cells.normal(cell)
        return cell, position, velocity, distance

    @func
    def step(
        self, start: Any, velocity: Any, cell: int, time: Any
    ) -> tuple[Any, Any, Any, Any, Any]:
        """One step of `time`.

        The result is 0 or the status that says why the step failed, then the cell, position and
        velocity at the step's end, and the size of its error.
        """
        method, slopes = self.method, local_array(self.locator.dtype, self.method.STAGES)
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
        """Whether another piece owns a cell."""
        return False

    @func
    def crossing_time(self, c: int, velocity: Any) -> Any:
        """About how long a cell takes to cross."""
        time = 0 * velocity.x
        for cells in self.locator.views:
            if cells.dimension and self.locator.has_shape(c, cells):
                if cells.is_fixed:
                    basis, relatives = cells.geometry.basis, cells.geometry.relatives(c)
                    axes = duals(frame(basis.derivatives(relatives, cells.MIDDLE)))
                    rates = tuple(abs(axes[k].dot(velocity)) for k in range(cells.dimension))
                    time = 1 / max(0.0, *rates)
                else:
                    measure, side = cells.scaled_measure(c)
                    time = side * abs(measure) ** (1 / cells.dimension) / length(velocity)
        return time
