"""Derivatives of fields, and what flows are described by."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, empty, kernel
from tack.dataset.arguments.fields import called, field_with_basis
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields import value_math
from tack.dataset.fields.field import Field
from tack.dataset.fields.point_gradients import (
    central_differences,
    gradients_at_nodes,
    mean_corner_gradients,
)
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.on_boxes import differentiate_boxes, on_boxes
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.precision import for_differences, needs_for_lengths, scalar_with_lengths
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.averaging import float_type
from tack.dataset.views.cells import CellView
from tack.lang.types import shaped


class FlowQuantities(NamedTuple):
    divergence: Field
    vorticity: Field
    q_criterion: Field


def _gradient_needs(data: DataSet, field: str | Field, at: str) -> Needs:
    layers = isinstance(data.fields.resolve(field).space, Constant) + (at == "points")
    return Needs(layers) | needs_for_lengths(data.mesh)


@on_boxes(differentiate_boxes)
@on_pieces(Field, needs=_gradient_needs, batches=True)
@on_visible_cells
def gradients(data: DataSet, field: str | Field, *, at: str = "cells") -> Field:
    """Differentiate a field.

    The gradient is exact for linear fields on every shape. On a surface or a line it lies along
    the cells. A cell field is first averaged to the points. A cell that is flat but for rounding
    has NaN, and does not count at its points.

    Args:
        field: A field of numbers or vectors on points or cells, or its name.
        at: "cells" for the gradient in the middle of each cell, or "points" for the mean of the
            gradients that a point's cells have there. A grid uses central differences. Or "nodes"
            for each cell's own gradient at its nodes, in `L2` of the field's or the mesh's order.

    Returns:
        A field of three components. For vectors it has matrices, in which `[i, j]` is ∂uᵢ/∂xⱼ.

    Raises:
        ValueError: The field holds matrices or is on faces or edges, or `at` is no such choice.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((4,))
        >>> line.fields["u"] = [0.0, 1.0, 4.0, 9.0]
        >>> td.gradients(line, "u", at="points").numpy()[:, 0].tolist()
        [1.0, 2.0, 4.0, 5.0]
    """
    source = field_with_basis("gradients", data, field)
    one_of("at", at, ("cells", "points", "nodes"))
    if len(source.values.dtype.shape) > 1:
        raise ValueError(f"{called(field)} holds matrices: take the gradient of each component()")
    type = shaped((*source.values.dtype.shape, 3), scalar_with_lengths(data.mesh, source))
    if isinstance(source.space, Constant):
        source = projected(for_differences(source), H1(data))
    is_grid = data.topology.grid and data.topology.dimension
    is_linear = source.space == data.geometry.space == H1(data)
    if at == "points" and is_grid and is_linear:
        values = central_differences(data.mesh, source.values, type)
        if values is not None:
            return Field(H1(data), values)
    if at == "nodes":
        return gradients_at_nodes(source, type)
    in_cells = empty(data.num_cells, type, device=data.device)
    for_each(_cell_gradients, data, "cells", source, in_cells)
    if at == "cells":
        return Field(Constant(data), in_cells)
    return Field(H1(data), mean_corner_gradients(source, in_cells))


@on_pieces(FlowQuantities)
def flow_quantities(data: DataSet, gradient: str | Field) -> FlowQuantities:
    """The divergence, the vorticity and the Q-criterion of a flow.

    Args:
        gradient: The velocity's gradient as `gradients` gives it, or as nine components by rows, or
            its name.

    Returns:
        A named tuple of three fields in the gradient's space. They are `divergence`, `vorticity`,
            which is the curl, and `q_criterion`, which is positive where rotation outweighs strain.

    Raises:
        ValueError: The field does not have the shape of such a gradient.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((2, 2, 2))
        >>> box.fields["spin"] = np.cross([0, 0, 1], box.positions())
        >>> flow = td.flow_quantities(box, td.gradients(box, "spin"))
        >>> flow.vorticity.numpy().tolist(), flow.q_criterion.numpy().tolist()
        ([[0.0, 0.0, 2.0]], [1.0])
    """
    source = data.fields.resolve(gradient)
    if source.values.dtype.shape not in ((3, 3), (2, 3), (9,)):
        raise ValueError(
            f"flow_quantities needs a velocity's gradient, but {called(gradient)} holds "
            f"{source.values.dtype}: make it with gradients()"
        )
    scalar, space = float_type(source.values.dtype).scalar, source.space
    outputs = [
        empty(space.size, shaped(shape, scalar), device=data.device) for shape in ((), (3,), ())
    ]
    _flow(source.values, *outputs)
    return FlowQuantities(*(Field(space, values) for values in outputs))


@kernel
def _cell_gradients(cells: CellView, u: Any, out: Array) -> None:
    for c in cells:
        gradient = u.gradient(c)
        # Dividing by no extent gives infinities as well as NaN.
        out[c] = gradient + 0 * gradient.sum()


@kernel
def _flow(gradients: Array, divergence: Array, vorticity: Array, q: Array) -> None:
    for n in range(len(gradients)):
        gradient = float(gradients[n])
        divergence[n] = value_math.trace(gradient)
        vorticity[n] = value_math.curl(gradient)
        q[n] = value_math.q_criterion(gradient)
