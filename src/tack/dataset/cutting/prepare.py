"""Bringing any dataset and field to what the cutters take: linear values on points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tack.dataset.arguments.fields import is_implicit, scalar_field
from tack.dataset.fields.evaluation import evaluate_function
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.precision import for_means, needs_f64
from tack.dataset.output.blanking import projected_from_visible, without_hidden
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import unshared
from tack.dataset.subdivision.errors import Cut
from tack.dataset.subdivision.linearize import (
    check_tolerance,
    has_higher_order,
    linearized,
    needs_for_linearizing,
)
from tack.dataset.topology.averaging import float_type
from tack.lang.types import ScalarType, f64

_CUT = Temporary("the field being cut")


class Prepared(NamedTuple):
    """A linear mesh that is ready to be cut.

    Attributes:
        values: Those of the field being cut, at its points.
        names: Those under which that field is carried.
        type: The float type that it has in the output.
    """

    selection: FieldSelection
    values: Any
    names: list[str]
    type: ScalarType


def prepare(
    user: str,
    selection: FieldSelection,
    by: Any,
    levels: Sequence[float],
    tolerance: float | None,
    *,
    keeps_cells: bool,
) -> Prepared:
    """Average a cell field, part the cells of a discontinuous one, and subdivide curved ones.

    Args:
        user: The filter's name, for errors.
        by: A field, its name, or an implicit function.
        keeps_cells: Whether cells that no level crosses are wanted.
    """
    data, names, is_wide = _with_cut_field(user, selection, by, tolerance)
    if has_higher_order(data):
        data = linearized(data, tolerance, _cut(by, levels, keeps_cells))
        if is_implicit(by):
            data.fields[_CUT] = evaluate_function(by, H1(data))
    values = data.fields.pop(_CUT).values
    type = f64 if is_wide else float_type(values.dtype).scalar
    return Prepared(FieldSelection(data), values, names, type)


def needs_for_preparing(
    user: str,
    selection: FieldSelection,
    by: Any,
    levels: Sequence[float],
    tolerance: float | None,
    *,
    keeps_cells: bool,
) -> Needs:
    """What `prepare` needs for the same arguments."""
    source = None if is_implicit(by) else scalar_field(user, selection.data, by)
    needs = Needs(source is not None and isinstance(source.space, Constant))
    order = 1 if source is None else getattr(source.space, "order", 1)
    if not (has_higher_order(selection.as_dataset()) or order > 1):
        return needs
    data = _with_cut_field(user, selection, by, tolerance)[0]
    return needs | needs_for_linearizing(data, tolerance, _cut(by, levels, keeps_cells))


def _cut(by: Any, levels: Sequence[float], keeps_cells: bool) -> Cut | None:
    """A field that is clipped must be near linear everywhere, and a function only at its level."""
    if is_implicit(by):
        return Cut(_CUT, levels, keeps_cells, by)
    return None if keeps_cells else Cut(_CUT, levels, keeps_cells)


def _with_cut_field(
    user: str, selection: FieldSelection, by: Any, tolerance: float | None
) -> tuple[DataSet, list[str], bool]:
    """A dataset with a continuous field to cut, that field's names, and whether it needs f64."""
    check_tolerance(tolerance)
    data, names, is_wide = selection.as_dataset(), [], False
    if is_implicit(by):
        order = max(data.mesh.order, 2) if has_higher_order(data) else 1
        data.fields[_CUT] = evaluate_function(by, H1(data, order))
    else:
        source = scalar_field(user, selection.data, by)
        names = [name for name, field in selection.fields.items() if field.values is source.values]
        is_wide = needs_f64(source)
        if not isinstance(source.space, H1 | L2):
            source = projected_from_visible(selection.data, for_means(source), H1(selection.data))
        data.fields[_CUT] = source
    if has_higher_order(data):
        # Hidden values must not widen the ranges that the tolerance is a fraction of.
        data = without_hidden(FieldSelection(data)).data
    if isinstance(data.fields[_CUT].space, L2):
        data = unshared(FieldSelection(data))
    return data, names, is_wide
