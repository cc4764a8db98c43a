"""Particles in arrays, between the launches that advance them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from tack import Array, concat, empty, full, func, vec, zeros
from tack.algorithms.selection import take
from tack.dataset.locate.cells import Located
from tack.dataset.model.dataset import DataSet
from tack.lang.types import ElementType, i32, i64, u8


class Particle(NamedTuple):
    """One particle, in a kernel.

    Attributes:
        number: What tells it from all others.
        values: What is integrated: the position, and then the state of the user's physics.
        residual: What rounding has taken off those, which the next step adds (Kahan, 1965).
        elapsed: The time since it started, or in an unsteady flow since the interval did.
        steps: How many steps it has taken, or -1 before the flow at its seed is known.
        length: The distance that it has come.
        planned: The time of its next step as the last one suggests, or 0.
        fastest: Its highest speed so far.
        status: A `StreamStatus`, or 0 while it runs.
    """

    number: Any
    values: Any
    residual: Any
    elapsed: Any
    steps: Any
    length: Any
    planned: Any
    fastest: Any
    status: Any


class Site(NamedTuple):
    """Where a position is in the mesh, in a kernel, and the flow's velocity there."""

    cell: Any
    place: Any
    position: Any
    velocity: Any


class Sites(NamedTuple):
    """Where particles are, or where they have been, with their places in their cells."""

    numbers: Array
    values: Array
    elapsed: Array
    steps: Array
    cells: Array
    simplices: Array
    coordinates: Array
    velocities: Array

    def blank(self, count: int) -> Sites:
        """Room for so many like these. None is filled, as its number of -1 says."""
        device = self.numbers.device
        others = (empty(count, column.dtype, device=device) for column in self[1:])
        return Sites(full(count, -1, i64, device=device), *others)

    @property
    def located(self) -> Located:
        return Located(None, self.cells, self.simplices, self.coordinates, None)

    @func
    def put(self, index: int, p: Particle, site: Site) -> None:
        self.numbers[index], self.values[index] = p.number, p.values
        self.elapsed[index], self.steps[index], self.cells[index] = p.elapsed, p.steps, site.cell
        self.simplices[index], self.coordinates[index] = site.place
        self.velocities[index] = site.velocity


class Particles(NamedTuple):
    """All that is kept of some particles.

    Attributes:
        progress: Each one's `length`, `planned` and `fastest`.
        pauses: Among pieces, the step that was broken off, or zeros. Otherwise there are none.
        wanted: Among pieces, the position that a particle waits for, its weight and its `moved`.
    """

    sites: Sites
    residuals: Array
    progress: Array
    status: Array
    pauses: Any = None
    wanted: Any = None

    @staticmethod
    def seeded(numbers: Array, values: Array, elapsed: float = 0.0) -> Particles:
        count, scalar, device = len(numbers), values.dtype.scalar, values.device

        def column(value: float, dtype: ElementType) -> Array:
            return full(count, value, dtype, device=device)

        vectors = [column(0, vec(3, scalar)) for _ in range(3)]
        unknown = column(-1, i64), column(-1, i64), column(0, i64)
        sites = Sites(numbers, values, column(elapsed, scalar), *unknown, vectors[0], vectors[1])
        return Particles(sites, column(0, values.dtype), vectors[2], column(0, u8))

    @staticmethod
    def none(like: DataSet, num_values: int) -> Particles:
        """No particles, in a dataset's precision and on its device."""
        types = i64, vec(num_values, like.mesh.nodes.dtype.scalar)
        return Particles.seeded(*(empty(0, type, device=like.device) for type in types))  # type: ignore[arg-type]

    def with_pauses(self, width: int) -> Particles:
        count, scalar, device = self.size, self.progress.dtype.scalar, self.status.device
        pauses, wanted = (zeros(count, vec(n, scalar), device=device) for n in (width, 5))
        return self._replace(pauses=pauses, wanted=wanted)

    @property
    def size(self) -> int:
        return len(self.status)

    @func
    def get(self, n: int) -> Particle:
        sites = self.sites
        length, planned, fastest = self.progress[n]
        own = sites.numbers[n], sites.values[n], self.residuals[n], sites.elapsed[n], sites.steps[n]
        return Particle(*own, length, planned, fastest, i32(0))

    @func
    def put(self, n: int, p: Particle, site: Site) -> None:
        self.sites.put(n, p, site)
        self.residuals[n] = p.residual
        self.progress[n], self.status[n] = [p.length, p.planned, p.fastest], p.status


@func
def is_known(number: int) -> bool:
    return number >= 0


@func
def position_of(values: Any) -> Any:
    return values[:3]


T = TypeVar("T", bound=tuple[Any, ...])
"""A table: columns in a nest of named tuples and dicts."""


def chosen(table: T, ids: Array) -> T:
    """Some of the rows, in this order."""
    return by_column(lambda column: take(column, ids), table)  # type: ignore[no-any-return]


def joined(tables: Sequence[T]) -> T:
    """The rows of all, in the first one's precision, since devices may differ in that."""

    def join(first: Array, *others: Array) -> Array:
        scalar = first.dtype.scalar
        filled = [
            x if x.dtype.scalar is scalar else x.astype(scalar) for x in (first, *others) if len(x)
        ]
        return concat(filled) if len(filled) > 1 else filled[0] if filled else first

    return by_column(join, *tables)  # type: ignore[no-any-return]


def by_column(function: Callable[..., Any], *tables: Any) -> Any:
    if isinstance(tables[0], tuple):
        columns = zip(*tables, strict=True)
        return tables[0]._make(by_column(function, *each) for each in columns)  # type: ignore[attr-defined]
    if isinstance(tables[0], dict):
        return {name: function(*(each[name] for each in tables)) for name in tables[0]}
    return None if tables[0] is None else function(*tables)
