"""Cells with no measure, whose missing values must not spoil an integral or a flux."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tack import Array, func, kernel, zeros
from tack.algorithms import count_nonzero
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import HIDDEN_CELL
from tack.dataset.output.blanking import projected_from_visible
from tack.dataset.topology.masks import Equals, flagged, mask_of_rows
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch
from tack.lang.types import u8
from tack.math import isfinite

Terms = Callable[..., list[tuple[int, Any]]]


def past_degenerate_cells(terms: Terms) -> Terms:
    """A decorator for what gives an integral's terms, from a dataset, a field and a set.

    Degenerate cells are sought, and `skip_nan` is passed on, only once a term is not finite. So
    other integrals cost no more.
    """

    @functools.wraps(terms)
    def guarded(
        data: DataSet, field: Any, where: Any, skip_nan: bool, *others: Any
    ) -> list[tuple[int, Any]]:
        found = terms(data, field, where, False, *others)
        if field is None or all(np.isfinite(term).all() for _, term in found):
            return found
        source = data.fields.resolve(field)
        filled = filled_in_degenerate_cells(data, source)
        if filled is source and not skip_nan:
            return found
        # A dimension whose cells are all skipped must not give way to a lower one.
        zeros = [(dimension, np.zeros(np.shape(term))) for dimension, term in found]
        return zeros + terms(data, filled, where, skip_nan, *others)

    return guarded


def filled_in_degenerate_cells(data: DataSet, field: Field) -> Field:
    """The field, with numbers for the missing values that only cells with no measure have.

    Such a cell may cover its neighbour's outer face, so it takes its neighbours' cell values.
    """
    space = field.space
    if not (isinstance(space, H1 | L2 | Constant) and field.values.dtype.scalar.is_float):
        return field
    flags, sound = zeros(data.num_cells, u8, device=data.device), data.with_members({})
    launch(_hide_degenerate, data.mesh, "cells", flags)
    sound.ghosts.cells = flags
    if not count_nonzero(flags):
        return field
    at_points = None
    if isinstance(space, Constant):
        at_points = projected_from_visible(sound, Field(space, field.values), H1(sound)).values
    is_sound = mask_of_rows(space.cell_dofs(), flagged(Equals(flags, 0)), space.size)
    _fill(is_sound, data.topology.cell_points, at_points, values := field.values.copy())
    return Field(space, values, boundary=field.sparse_boundary)


@func
def _is_finite(value: Any) -> bool:
    return all(isfinite(x) for x in numbers_in(value))


@kernel(lanes=1)
def _hide_degenerate(cells: CellView, flags: Array) -> None:
    """Degenerate cells have no gradient, not even of their own positions."""
    for c in cells:
        if not isfinite(cells.differentiate(c, cells.geometry, None).sum()):
            flags[c] = HIDDEN_CELL


@kernel(lanes=1)
def _fill(is_sound: Array, corners: RaggedArray, at_points: Array | None, values: Array) -> None:
    for i in range(len(values)):
        if not is_sound[i] and not _is_finite(values[i]):
            total, count = values.dtype(0), 0
            if at_points is not None:
                for j in range(corners.count(i)):
                    if _is_finite(at_points[corners.item(i, j)]):
                        total, count = total + at_points[corners.item(i, j)], count + 1
            values[i] = total / max(count, 1)
