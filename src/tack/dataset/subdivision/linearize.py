"""Subdividing cells of higher order until linear ones can stand for them, and only where they must.

Each round measures the new leaves, halves those that stray too far, and splits their neighbours to
match. Whether a leaf is halved depends on its own root alone, so pieces need one layer of ghosts.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tack import Array, empty, kernel, vec2, zeros
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs, Total, is_known, known_max
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.subdivision.errors import OUT_OF_REACH, Cut, measure
from tack.dataset.subdivision.leaves import DROP, HALVE, KEEP, Leaves, Splitting, highest_order
from tack.dataset.subdivision.refinement import check_count
from tack.dataset.topology.groups import DIMENSIONS, groups_of
from tack.dataset.topology.masks import Equals, flagged
from tack.lang.types import f32, u8
from tack.math import ceil, exp2, log2
from tack.notices import warn

TOLERANCE = 0.01
"""What `tolerance=None` aims at."""

_DRAWN_TOLERANCE = 0.002
"""The same for geometry that `is_drawn`, which then strays by a pixel or so."""

CELL_BUDGET = 1_000_000
"""With `tolerance=None`, no round but the first makes more cells than this."""

_BYTES_PER_CELL = 128
"""Less than a round takes at its peak for each new flat or solid cell, even with no fields."""

_ADVICE = (
    "for a coarser subdivision of the cells of higher order, raise the tolerance, "
    "or carry fewer such fields with fields="
)


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 1e-6 <= as_number("tolerance", tolerance) < math.inf:
        raise ValueError(
            f"tolerance is a fraction of a field's range, from 1e-6, not {tolerance!r}"
        )


def has_higher_order(data: DataSet) -> bool:
    """Whether the geometry or any field is above order 1."""
    return highest_order(data) > 1


def linearized(
    data: DataSet, tolerance: float | None, cut: Cut | None = None, *, is_drawn: bool = False
) -> DataSet:
    """Linear cells on which each field and the geometry stray by at most that share of its range.

    Cells that the `cut` has no use for are dropped on the way. With no tolerance, the subdivision
    also stops at `CELL_BUDGET`, and a warning gives the error that is left.
    """
    with _naming_subdivision():
        (last,) = deque(_rounds(data, tolerance, cut, is_drawn), maxlen=1)
        if tolerance is None and last.error > TOLERANCE:
            warn(
                f"cells of higher order are subdivided to within {last.error:.1%} of the fields' "
                f"ranges, since {TOLERANCE:.0%} would take over {CELL_BUDGET:,} cells: "
                "in Python, pass tolerance= to go further"
            )
        return last.leaves.finished()


def needs_for_linearizing(
    data: DataSet, tolerance: float | None, cut: Cut | None = None, *, is_drawn: bool = False
) -> Needs:
    """What `linearized` needs: the fields' ranges, and then one round's measures at a time."""
    maxima: dict[Any, Any] = {
        ("range", name): _extremes(field) for name, field in _higher_fields(data).items()
    }
    if not maxima:
        return Needs()
    if all(map(is_known, maxima)):
        with _naming_subdivision():
            for each in _rounds(data, tolerance, cut, is_drawn):
                maxima |= each.measures
                if not all(map(is_known, each.measures)):
                    break
    return Needs(ghost_layers=1, maxima=maxima, is_provisional=True)


class _Round(NamedTuple):
    """Leaves that have been measured.

    Attributes:
        measures: By topic, this piece's numbers on which all pieces must agree to go on alike.
        error: The most that any piece's leaves stray, as a share of a range.
    """

    leaves: Leaves
    measures: dict[Any, Any]
    error: float


class _Survey(NamedTuple):
    """What a piece's errors say of its next splittings.

    Attributes:
        worst, next_worst: The worst errors that will not do, or 0: now, and at most after halving.
        least, next_least: How many leaves halving makes, and halving twice, with no neighbours.
        expected: How many leaves it will take to meet the aim.
    """

    worst: float
    next_worst: float
    least: int
    next_least: int
    expected: float
    dropped: int


def _rounds(
    data: DataSet, tolerance: float | None, cut: Cut | None, is_drawn: bool
) -> Iterator[_Round]:
    """The leaves before each splitting, and after the last."""
    aim, budget = tolerance or TOLERANCE, CELL_BUDGET if tolerance is None else math.inf
    leaves, errors = Leaves.of(data), zeros(data.num_cells, vec2(f32), device=data.device)
    fields = {name: (field, _range(name, field)) for name, field in _higher_fields(data).items()}
    if is_drawn and tolerance is None and None in fields:
        fields[None] = data.geometry, fields[None][1] * _DRAWN_TOLERANCE / TOLERANCE
    is_near = cut is not None and not cut.keeps_cells
    for depth in itertools.count():
        _measure_new_leaves(leaves, depth, fields, cut, aim, errors)
        wishes, survey = _surveyed(leaves, errors, aim, is_near)
        if tolerance is not None:
            _check_room(survey.expected, data)
        if survey.dropped:
            leaves, parents = Splitting(leaves, wishes, halves=False).done()
            errors, wishes = take(errors, parents), take(wishes, parents)
        is_planned = survey.worst and not (depth and survey.least > budget)
        splitting = Splitting(leaves, wishes) if is_planned else None
        counts = splitting.num_owned if splitting else survey.least, survey.next_least
        measures = {("errors", depth): survey[:2], Total(f"leaves {depth}"): np.array(counts)}
        (error, next_error), (count, next_count) = map(known_max, measures, measures.values())
        yield _Round(leaves, measures, error)
        if not error or (depth and count > budget):
            return
        if splitting:
            leaves, parents = splitting.done()
        if not next_error or (next_error < math.inf and next_count > budget and not is_near):
            yield _Round(leaves, {}, next_error)
            return
        if splitting:
            errors = take(errors, parents)


def _measure_new_leaves(
    leaves: Leaves,
    depth: int,
    fields: dict[str | None, tuple[Field, float]],
    cut: Cut | None,
    aim: float,
    errors: Array,
) -> None:
    """The leaves whose parents strayed too far get errors of their own."""
    new = None
    if depth:
        is_new = empty(len(errors), u8, device=errors.device)
        _reset_errors(errors, aim, is_new)
        new = flagged(Equals(is_new, 1))
    groups = groups_of(leaves.data.topology, new)
    if cut:
        size = fields[cut.name][1] if cut.name in fields else 0.0
        measure(leaves, groups, depth, leaves.source.fields[cut.name], size, cut, errors)
    for name, (field, size) in fields.items():
        if size and not (cut and name == cut.name):
            measure(leaves, groups, depth, field, size, None, errors)


def _surveyed(leaves: Leaves, errors: Array, aim: float, is_near: bool) -> tuple[Array, _Survey]:
    """What is wanted of each leaf, and in all."""
    topology, is_owned = leaves.data.topology, leaves.data.ghosts.is_owned("cells")
    wishes = empty(len(errors), u8, device=errors.device)
    return wishes, _Survey(*_survey(errors, topology.types, is_owned, aim, int(is_near), wishes))


@contextmanager
def _naming_subdivision() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise MemoryError(f"{error}: {_ADVICE}") from None


def _check_room(count: float, data: DataSet) -> None:
    """Ask now for the least memory that the last round takes, so as to fail before the work."""
    check_count(count, _ADVICE)
    if count > CELL_BUDGET:
        empty((int(count), _BYTES_PER_CELL), u8, device=data.device)


def _higher_fields(data: DataSet) -> dict[str | None, Field]:
    named = ((None, data.geometry), *data.fields.items())
    return {name: field for name, field in named if getattr(field.space, "order", 1) > 1}


def _extremes(field: Field) -> Any:
    """The lowest values negated, and the highest, so that both are maxima."""
    return finite_range(field.values) * [[-1], [1]]


def _range(name: str | None, field: Field) -> float:
    """The widest of a field's components' ranges, or 0 if that is mere rounding."""
    lowest, highest = known_max(("range", name), _extremes(field)) * [[-1], [1]]
    size, type = float(np.fmax.reduce(highest - lowest, initial=0)), field.values.dtype.scalar
    eps = np.finfo(type.dtype).eps if type.is_float else 0
    noise = eps * np.fmax.reduce(abs(highest), initial=0)
    return size if size > 1e3 * noise else 0.0


@kernel
def _reset_errors(errors: Array, aim: float, is_new: Array) -> None:
    """A leaf comes with its parent's errors. One that is known to do counts as exact."""
    for c in range(len(errors)):
        own, bound = errors[c]
        is_new[c] = own > aim and bound > aim
        errors[c] = 0.0


@kernel(lanes=1)
def _survey(
    errors: Array, types: AnyArray, is_owned: AnyArray | None, aim: float, lost: int, wishes: Array
) -> Any:
    """Each halving leaves about a quarter of the error. Near a level, a dimension is `lost`."""
    worst, next_worst, least, next_least, expected, dropped = 0.0, 0.0, 0, 0, 0.0, 0
    for c in range(len(errors)):
        (error, bound), dimension = errors[c], DIMENSIONS[types[c]]
        wishes[c] = DROP if error == OUT_OF_REACH else HALVE if error > aim else KEEP
        is_halved, is_halved_twice = error > aim, error > aim and bound > aim
        worst = max(worst, error if is_halved else 0.0)
        next_worst = max(next_worst, bound if is_halved_twice else 0.0)
        if error != OUT_OF_REACH and (is_owned is None or is_owned[c]):
            least += 1 << dimension * is_halved
            next_least += 1 << dimension * (int(is_halved) + is_halved_twice)
        expected += exp2((dimension - lost) * ceil(log2(error / aim) / 2)) if is_halved else 0.0
        dropped += error == OUT_OF_REACH
    return worst, next_worst, least, next_least, expected, dropped
