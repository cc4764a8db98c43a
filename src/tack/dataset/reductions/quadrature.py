"""Integrating an expression of fields of higher order where a Gauss rule samples it.

An expression is no polynomial of its operands' order. Its values at their nodes would give an error
norm that is far too small, since an interpolant is exact just there.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tack import Array, empty, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.fields.expressions import LazyField
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant, Space
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.groups import group_by_shape, ids_by_shape
from tack.dataset.views.launch import launch

_SAMPLES_AT_ONCE = 1 << 20


def taken_apart(data: AnyDataSet, field: Any) -> tuple[Any, ...]:
    """Such an expression's `Integrand` and then its fields, or nothing. It is collective.

    The fields can then go to faces, and to pieces with ghosts, as any others do.
    """
    if isinstance(field, LazyField):
        return (Integrand(field), *field.term.fields) if _count_operands(field) else ()
    if not (isinstance(field, PerPiece) and isinstance(data, PartitionedDataSet)):
        return ()
    counts = set(data.allgather([*map(_count_operands, field)]))
    if len(counts) != 1 or not (count := counts.pop()):
        return ()
    operands = (PerPiece((each.term.fields[k] for each in field), data) for k in range(count))
    return Integrand(field[0]) if len(field) else None, *operands


def _count_operands(field: Field | None) -> int:
    spaces = [each.space for each in field.term.fields] if isinstance(field, LazyField) else []
    have_bases = all(isinstance(space, H1 | L2 | Constant) for space in spaces)
    return len(spaces) if have_bases and max(map(_order, spaces), default=0) > 1 else 0


def _order(space: Space) -> int:
    return getattr(space, "order", 0)


class Integrand:
    """An expression, to be evaluated on any fields in the places of its own."""

    def __init__(self, expression: LazyField) -> None:
        self._expression = expression

    def integrals(self, operands: Sequence[Field], ids: Array | None, dimension: int) -> list[Any]:
        """Terms of the integral over some cells, by a rule that is exact for a product of two."""
        mesh, order = operands[0].space.mesh, 2 * max(_order(each.space) for each in operands) + 2
        scalar, terms = float_type(self._expression.values.dtype).scalar, []
        topology = mesh.topology
        groups = dict(ids_by_shape(topology)) if ids is None else group_by_shape(topology, ids)
        for shape, cells in groups.items():
            if shape.dimension == dimension and cells is not None:
                rule = mesh.rule(shape, order, scalar)
                step = _SAMPLES_AT_ONCE // len(rule.WEIGHTS) + 1
                for first in range(0, len(cells), step):
                    terms += self._over(cells[first : first + step], rule, operands)
        return terms

    def _over(self, cells: Array, rule: Any, operands: Sequence[Field]) -> list[Any]:
        mesh, size = operands[0].space.mesh, len(cells) * len(rule.WEIGHTS)
        stand_ins = dict(zip(self._expression.term.fields, operands, strict=True))

        def sampled(own: Field) -> Array:
            field = stand_ins[own]
            is_constant, dtype = isinstance(field.space, Constant), field.values.dtype
            out = empty(size, dtype if is_constant else float_type(dtype), device=cells.device)
            launch(_sample, mesh, "cells", field, rule, out, ids=cells)
            return out

        values = self._expression.of_arrays(sampled, size, cells.device).copy()
        return launch(_weigh, mesh, "cells", rule, values, ids=cells)


@kernel(lanes=1)
def _sample(cells: Any, u: Any, rule: Any, out: Array) -> None:
    for i in range(len(cells)):
        for q in range(len(rule.WEIGHTS)):
            out[i * len(rule.WEIGHTS) + q] = u.value(cells[i], rule.POINTS[q])


@kernel(lanes=1)
def _weigh(cells: Any, rule: Any, values: AnyArray) -> Any:
    total = 0.0
    for i in range(len(cells)):
        for q in range(len(rule.WEIGHTS)):
            share = abs(cells.jacobian(cells[i], rule.POINTS[q]).determinant()) * rule.WEIGHTS[q]
            if share != 0:
                total += share * float(values[i * len(rule.WEIGHTS) + q])
    return total
