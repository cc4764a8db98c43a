"""Completing a symmetric model from its half or its sector."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, arange, empty, kernel
from tack.algorithms.ids import id_type
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.anatomy import keep_space
from tack.dataset.arguments.numbers import count_in, finite
from tack.dataset.fields.rotation import widened
from tack.dataset.filters.deform import transform
from tack.dataset.model.collective import AnyDataSet, D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.sources.implicit import Cylinder, Plane
from tack.lang.types import i64

_MOST_COPIES = 3600


@collective
@on_leaves
def reflect(
    data: D,
    origin: npt.ArrayLike,
    normal: npt.ArrayLike,
    *,
    keep_original: bool = True,
    vectors: Iterable[str] | None = None,
    fields: Iterable[str] | None = None,
) -> D | Any:
    """Add a mesh's mirror image in a plane.

    Vectors and tensors are reflected, and cells are rewound, as `transform` does it.

    Args:
        origin: A point on the plane.
        normal: The plane's normal.
        keep_original: With False, the result is the mirror image alone.
        vectors: The names of all the fields to turn, as in `transform`.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The mesh and then its image, which share no points: `merge_points` welds them. Pieces give
            pieces, with the same names of blocks.

    Raises:
        ValueError: `normal` is zero, or a vector is not two or three finite numbers.

    Examples:
        >>> import tack.dataset as td
        >>> half = td.point_cloud([[1, 0, 0]], {"u": [[3.0, 4.0, 0.0]]})
        >>> td.reflect(half, (0, 0, 0), (1, 0, 0)).fields["u"].numpy().tolist()
        [[3.0, 4.0, 0.0], [-3.0, 4.0, 0.0]]
    """
    plane = Plane(origin, normal)
    mirror = _about(plane.origin, np.eye(3) - 2 * np.outer(plane.normal, plane.normal))
    if not keep_original:
        return transform(data, mirror, vectors=vectors, fields=fields)
    return _copies(data, [np.eye(3, 4), mirror], vectors, fields)


@collective
@on_leaves
def rotated_copies(
    data: D,
    count: int,
    *,
    axis: npt.ArrayLike = (0, 0, 1),
    center: npt.ArrayLike = (0, 0, 0),
    angle: float | None = None,
    vectors: Iterable[str] | None = None,
    fields: Iterable[str] | None = None,
) -> D | Any:
    """Repeat a sector around an axis.

    Vectors and tensors turn with each copy, as they do in `transform`.

    Args:
        count: How many sectors the result has. The first is the given one.
        axis: The axis's direction. The copies follow the right-hand rule.
        center: A point on the axis.
        angle: The degrees from one sector to the next. By default the sectors fill the circle.
        vectors: The names of all the fields to turn, as in `transform`.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The sectors, which share no points: `merge_points` with a tolerance welds them. Pieces give
            pieces, with the same names of blocks.

    Raises:
        ValueError: `count` is not from 1 to 3,600, `axis` is zero, or `angle` is not finite.

    Examples:
        >>> import tack.dataset as td
        >>> td.rotated_copies(td.uniform_grid((2, 2)), 4).bounds.tolist()
        [[-1.0, -1.0, 0.0], [1.0, 1.0, 0.0]]
    """
    count, line = count_in("count", count, 1, _MOST_COPIES), Cylinder(center, axis, 0)
    step = 360 / count if angle is None else finite("angle", angle)
    turns = [_about(line.center, _rotation(line.axis, k * step)) for k in range(count)]
    return _copies(data, turns, vectors, fields)


def _rotation(axis: Sequence[float], degrees: float) -> npt.NDArray[Any]:
    """Rodrigues's formula. Quarter turns are exact."""
    cos, sin = math.cos(math.radians(degrees % 360)), math.sin(math.radians(degrees % 360))
    if degrees % 90 == 0:
        cos, sin = round(cos), round(sin)
    across = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + sin * across + (1 - cos) * across @ across)


def _about(point: Sequence[float], linear: npt.NDArray[Any]) -> npt.NDArray[Any]:
    return np.column_stack([linear, point - linear @ point])


def _copies(
    data: AnyDataSet,
    matrices: Sequence[npt.NDArray[Any]],
    vectors: Iterable[str] | None,
    fields: Iterable[str] | None,
) -> Any:
    """Each copy has global ids of its own, so that no seam depends on how positions round."""
    vectors, fields = (x if x is None or isinstance(x, str) else [*x] for x in (vectors, fields))
    given = as_pieces(data)
    # Pieces lose their ids if their motions differ, so all get the same.
    motions = (
        *dict.fromkeys(given.gather(lambda piece: piece.motions)),
        np.array(matrices).tobytes(),
    )
    source = generate_global_ids(given.with_pieces(_with_motions(p, motions) for p in given))
    stride = max([1, *source.gather(_id_limit)])
    moved = [transform(source, each, vectors=vectors, fields=fields) for each in matrices]
    alike = zip(*map(_with_common_types, zip(*moved, strict=True)), strict=True)
    pieces = [_renumbered(piece, k * stride) for k, own in enumerate(alike) for piece in own]
    joined = source.with_pieces(_with_motions(piece, motions) for piece in pieces)
    keep_space(joined, data)
    if isinstance(data, PartitionedDataSet):
        return joined
    return merge_pieces(joined).named_as(joined[0])


def _with_motions(piece: DataSet, motions: tuple[Any, ...]) -> DataSet:
    piece = copy.copy(piece)
    piece.motions = motions
    return piece


def _id_limit(piece: DataSet) -> int:
    held = piece.global_ids.points, piece.global_ids.cells
    return max((int(ids.max()) + 1 for ids in held if ids is not None and len(ids)), default=0)


def _with_common_types(copies: Sequence[DataSet]) -> list[DataSet]:
    """Fields in the xy plane have gained components, but only in the copies that leave it."""
    copies = [*map(copy.copy, copies)]
    for name in copies[0].fields:
        types = [each.fields[name].values.dtype for each in copies]
        widest = max(types, key=lambda type: (type.size, type.scalar.is_float))
        for each in (each for each, type in zip(copies, types, strict=True) if type != widest):
            widen = functools.partial(widened, shape=widest.shape)
            each.fields[name] = each.fields[name].transformed(widen)
    return copies


def _renumbered(piece: DataSet, offset: int) -> DataSet:
    """A grid's ids would place it in a larger grid, so it becomes an unstructured mesh."""
    if piece.topology.grid:
        cells = arange(piece.num_cells, dtype=id_type(piece.num_cells), device=piece.device)
        piece = take_cells(FieldSelection(piece), cells)
    for on in ("points", "cells"):
        if (ids := getattr(piece.global_ids, on)) is not None:
            _shift(ids, offset, shifted := empty(len(ids), i64, device=piece.device))
            setattr(piece.global_ids, on, shifted)
    return piece


@kernel
def _shift(ids: Array, offset: int, out: Array) -> None:
    """A ghost that has no owner keeps its -1."""
    for i in range(len(out)):
        out[i] = ids[i] + (offset if ids[i] >= 0 else 0)
