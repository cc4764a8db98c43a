"""Moving a mesh's points."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
import numpy.typing as npt

from tack import Array, empty, kernel, vec3
from tack.arrays import UniformCoordinates
from tack.dataset.arguments.anatomy import turn_space
from tack.dataset.arguments.fields import check_vector, field_with_basis, in_space
from tack.dataset.arguments.numbers import finite, not_negative
from tack.dataset.fields.field import Field
from tack.dataset.fields.rotation import can_turn, seems_directed, turned
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.filters.orient import mirrored
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary, chosen_among
from tack.dataset.model.needs import Needs
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.coordinates import (
    Box,
    finite_box,
    is_far,
    needs_for_box,
    needs_for_positions,
    position_type,
    whole_box,
)
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.blanking import on_visible_cells, projected_from_visible
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.output.take import unshared
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import ElementType, f32

F = TypeVar("F", bound=Callable[..., Any])

_DISPLACEMENT = Temporary("the displacement")


def _warp_needs(data: DataSet, field: str | Field, scale: float) -> Needs:
    is_on_cells = isinstance(data.fields.resolve(field).space, Constant)
    moved = _displaced(_displacement(data, field, scale, [])[2], data.mesh.nodes.dtype)
    return Needs(is_on_cells, is_provisional=is_on_cells) | needs_for_box(finite_range(moved))


@on_pieces(DataSet, needs=_warp_needs)
def warp(
    data: DataSet, field: str | Field, scale: float = 1.0, *, fields: Iterable[str] | None = None
) -> DataSet:
    """Move each point by a multiple of a field.

    A higher order curves the cells, a discontinuous one separates them, and one on cells is
    first averaged to the points.

    Args:
        field: The displacement, or its name: vectors of two or three components, or numbers, which
            move the points along z.
        scale: The factor on the displacement.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The moved mesh. A grid becomes a curvilinear one. Positions that f32 would blur are f64.

    Raises:
        ValueError: The field has another width, `scale` is not finite, or the positions need an f64
            that the device lacks.

    Examples:
        >>> import tack.dataset as td
        >>> square = td.uniform_grid((2, 2))
        >>> td.warp(square, square.geometry, 0.5).bounds[1].tolist()
        [1.5, 1.5, 0.0]
    """
    data, space, operands = _displacement(data, field, scale, fields)
    moved = _displaced(operands, data.mesh.nodes.dtype)
    if (type := position_type(data, whole_box(finite_range(moved)))) != moved.dtype:
        moved = _displaced(operands, type)
    data.geometry = Field(space, moved)
    scale = operands[-1]
    data.motions += (scale,) if scale else ()
    return data


def _turning_space(function: F) -> F:
    """A decorator: pieces, and the whole that they are in, each have metadata of their own."""

    @functools.wraps(function)
    def turning(data: Any, matrix: npt.ArrayLike, **options: Any) -> Any:
        output = function(data, matrix, **options)
        for each in (output, *(output if isinstance(output, PartitionedDataSet) else ())):
            turn_space(each.metadata, np.asarray(matrix, float)[:3, :3])
        return output

    return cast(F, turning)


@_turning_space
@on_pieces(DataSet, keeps_points=True, needs=needs_for_positions)
def transform(
    data: DataSet,
    matrix: npt.ArrayLike,
    *,
    vectors: Iterable[str] | None = None,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Move each point `p` to `matrix @ p`, and turn vectors and tensors with the mesh.

    Vectors and tensors follow the rotation or reflection that is nearest to the matrix, so they
    keep their size, and scaling or shifting the mesh leaves them as they are. Float fields in any
    space are read by their shape:

    | Shape | Read as |
    |---|---|
    | 2 or 3 components | A vector |
    | 6 components | A symmetric tensor: XX, YY, ZZ, XY, YZ, XZ |
    | 9 components, 2×2 or 3×3 | A tensor, by rows |
    | 4 components, if named as a stress, strain or tensor | A symmetric tensor: XX, YY, ZZ, XY |

    If the xy plane is tilted, 2 components become 3, 4 become 6, and 2×2 becomes 3×3. Other shapes
    and integers do not change. The words of a field's name, in any case, make three exceptions:

    | Name | The field |
    |---|---|
    | Ends in `normal` or `normals` | Stays normal to its surface under any stretch or shear |
    | Has `vorticity` or `curl` | Is an axial vector, which a reflection also reverses |
    | Has `RGB`, `RGBA`, `color`, `TCoords`, `eigenvalues` or the like | Does not change |

    A scan's `metadata["space"]` follows a flip of axes, as from LPS to RAS. Other turns drop it.

    Args:
        matrix: A 3×3 matrix, or one that also shifts by its last column: 3×4, or 4×4 with the last
            row 0 0 0 1.
        vectors: The names of all the fields to turn, in place of that guess. With `[]`, none turns.
            Integers that are named here become floats if they turn.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The moved mesh. A uniform grid stays one, and positions that f32 would blur are f64.
            Mirrored solids and flat cells are rewound, so that a flux keeps its sign. So are the
            lines of a mesh that lies in a plane of z and is mirrored within it. Polylines and grids
            of one dimension are paths, and keep their direction.

    Raises:
        KeyError: There is no field of a name in `vectors`.
        ValueError: The matrix has another form or is not finite, a field in `vectors` has none of
            those shapes, or the positions need an f64 that the device lacks.

    Examples:
        >>> import tack.dataset as td
        >>> td.transform(td.uniform_grid((2, 2, 2)), np.diag([2, 1, -3])).bounds.tolist()
        [[0.0, 0.0, -3.0], [2.0, 1.0, 0.0]]
        >>> wind = td.point_cloud([[0, 0, 0]], {"u": [[3.0, 4.0, 0.0]]})
        >>> td.transform(wind, np.diag([10, -10, 10])).fields["u"].numpy().tolist()
        [[3.0, -4.0, 0.0]]
    """
    given = np.asarray(matrix, float)
    is_affine = given.shape in ((3, 3), (3, 4)) or (
        given.shape == (4, 4) and given[3].tolist() == [0, 0, 0, 1]
    )
    if not (is_affine and np.isfinite(given).all()):
        raise ValueError(
            f"matrix must be 3×3, or 4×4 with the last row 0 0 0 1, not {given.tolist()}"
        )
    linear, shift = given[:3, :3], given[:3, 3:].sum(axis=1)
    directed = _directed_fields(data, vectors)
    names = chosen_among(fields, [*data.fields, *data.sets], data.fields)
    data, nodes, box = copy.copy(data), data.mesh.nodes, finite_box(data)
    whole = whole_box(box)
    is_exact = not shift.any() and set(abs(linear).sum(axis=1)) | set(abs(linear).flat) <= {0, 1}
    type = nodes.dtype if is_exact else position_type(data, _mapped_box(whole, linear, shift))
    # A component that is carried alone is taken from the turned field.
    for name in directed & {*map(data.fields.owner_of, names)}:
        turn = functools.partial(turned, name, linear=linear)
        data.fields[name] = data.fields[name].transformed(turn)
    data = FieldSelection(data, names).as_dataset()
    if isinstance(nodes, UniformCoordinates):
        moved: Any = nodes.transformed(linear, shift, type.scalar, data.device)
    else:
        data = _as_curvilinear(data)
        # Turning a far mesh about its own middle keeps the digits of a result near the origin.
        is_centred = type.scalar is f32 and not is_exact and is_far(whole)
        pivot = whole.mean(axis=0).astype(np.float32) if is_centred else np.zeros(3)
        before, after = (tuple(x.tolist()) for x in (pivot, linear @ pivot + shift))
        moved = empty(len(nodes), type, device=data.device)
        _apply_matrix(data.mesh.nodes, tuple(map(tuple, linear.tolist())), before, after, moved)
    data.geometry = Field(data.geometry.space, moved)
    data.motions += (given.tobytes(),) if (given != np.eye(*given.shape)).any() else ()
    dimensions = _mirrored_dimensions(linear, whole)
    return mirrored(FieldSelection(data), dimensions) if dimensions else data


@on_pieces(DataSet, needs=needs_for_positions)
@on_visible_cells
def shrink(data: DataSet, factor: float, *, fields: Iterable[str] | None = None) -> DataSet:
    """Separate the cells, and scale each about the mean of its corners.

    Args:
        factor: 1 keeps a cell's size, and 0 leaves a point.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The same cells, each with points of its own.

    Raises:
        ValueError: `factor` is negative or not finite.

    Examples:
        >>> import tack.dataset as td
        >>> td.integrate(td.shrink(td.uniform_grid((3, 3)), 0.5))
        1.0
    """
    factor = not_negative("factor", factor)
    selection, type = FieldSelection(data, fields), position_type(data, whole_box(finite_box(data)))
    apart = unshared(selection)
    space, nodes = apart.geometry.space, apart.geometry.values
    nodes = nodes if nodes.dtype == type else nodes.astype(type)
    moved = empty(space.size, type, device=data.device)
    _shrink(apart.topology.cell_points, space.cell_dofs(), nodes, factor, moved)
    apart.geometry = Field(space, moved)
    return apart


def _directed_fields(data: DataSet, vectors: Iterable[str] | None) -> set[str]:
    """The names that `transform`'s `vectors=` stands for."""
    if vectors is None:
        return {name for name, field in data.fields.items() if seems_directed(name, field.values)}
    names = chosen_among(vectors, [*data.fields])
    for name in names:
        if not can_turn(values := data.fields[name].values):
            raise ValueError(
                f"vectors names {name!r}, which holds {values.dtype}: only 2, 3, 4, 6 or 9 "
                "components, or 2×2 or 3×3 matrices, can be turned"
            )
    return set(names)


def _mapped_box(box: Box, linear: npt.NDArray[Any], shift: npt.NDArray[Any]) -> Box:
    middle, half = linear @ box.mean(axis=0) + shift, abs(linear) @ (box[1] - box[0]) / 2
    return np.array([middle - half, middle + half])


def _mirrored_dimensions(linear: npt.NDArray[Any], box: Box) -> list[int]:
    """The dimensions whose cells a matrix turns around. Lines have sides only in a plane of z."""
    is_in_plane = box[0, 2] == box[1, 2] and abs(linear[2, :2]).max() <= 1e-12 * abs(linear).max()
    lines = [1] if is_in_plane and np.linalg.slogdet(linear[:2, :2]).sign < 0 else []
    return lines + ([2, 3] if np.linalg.slogdet(linear).sign < 0 else [])


def _displacement(
    data: DataSet, field: str | Field, scale: float, fields: Iterable[str] | None
) -> tuple[DataSet, H1, tuple[Any, Any, float]]:
    """A mesh that can move, the space of its positions, and what `_displaced` takes."""
    source = field_with_basis("warp", data, field)
    if source.values.dtype.shape:
        check_vector("warp", source, field)
    scale = finite("scale", scale)
    data = FieldSelection(data, fields).as_dataset()
    data.fields[_DISPLACEMENT] = source
    data = unshared(FieldSelection(data)) if isinstance(source.space, L2) else _as_curvilinear(data)
    source = data.fields.pop(_DISPLACEMENT)
    space = H1(data, max(data.mesh.order, getattr(source.space, "order", 1)))
    moves = projected_from_visible(data, source, space).values
    return data, space, (space.device_positions(), moves, scale)


def _displaced(operands: tuple[Any, Any, float], type: ElementType) -> Array:
    moved = empty(len(operands[0]), type, device=operands[0].device)
    _displace(*operands, moved)
    return moved


def _as_curvilinear(data: DataSet) -> DataSet:
    """A grid whose points are about to move freely needs quads or hexahedra for its cells."""
    grid = data.topology.grid
    if not (grid and grid.is_aligned):
        return data
    free = grid.variant(data.device, is_aligned=False, is_mirrored=grid.is_mirrored)
    return FieldSelection(data).map_onto(free, Origins(None, None, Relation.REARRANGED))


@kernel
def _displace(positions: Array, moves: Array, scale: float, out: Array) -> None:
    for p in range(len(out)):
        move = in_space(moves[p]) if len(moves.dtype.shape) else vec3(0.0, 0.0, float(moves[p]))
        out[p] = out.dtype.scalar(positions[p]) + scale * move


@kernel
def _apply_matrix(positions: Array, linear: Any, before: Any, after: Any, out: Array) -> None:
    """`before` is a point that goes to `after`."""
    for p in range(len(out)):
        out[p] = linear @ (out.dtype.scalar(positions[p]) - before) + after


@kernel(lanes=1)
def _shrink(
    corners: RaggedArray, dofs: RaggedArray, nodes: Array, factor: float, out: Array
) -> None:
    for c in range(len(corners)):
        first, relative = nodes[corners.item(c, 0)], nodes.dtype(0)
        for j in range(corners.count(c)):
            relative += nodes[corners.item(c, j)] - first
        middle = first + relative / corners.count(c)
        for n in range(dofs.count(c)):
            out[dofs.item(c, n)] = middle + factor * (nodes[dofs.item(c, n)] - middle)
