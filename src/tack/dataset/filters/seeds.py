"""Positions at which to start streamlines."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array
from tack.algorithms.selection import take
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.numbers import count_in, not_negative
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Constant
from tack.dataset.filters.compute import magnitude
from tack.dataset.filters.draws import Candidates, drawn
from tack.dataset.filters.geometry import cell_geometry
from tack.dataset.filters.probe import probe
from tack.dataset.filters.project import project
from tack.dataset.filters.selections import extract_cells
from tack.dataset.filters.statistics import statistics
from tack.dataset.filters.subdivide import refine
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.sources.implicit import as_point

_MOST_SEEDS = 10**7

_INSIDE = "the centroid of the cell behind a face"

_MOST_FACES = 10**6
"""A patch that has a face for each seed is not refined past so many."""

_PLASTIC = 1.324717957244746
"""The root of x³ = x + 1. The multiples of its first two inverse powers fill a square evenly."""


def seeds_on_line(
    start: npt.ArrayLike, end: npt.ArrayLike, count: int = 100
) -> npt.NDArray[np.float64]:
    """Evenly spaced seeds on a straight line.

    Args:
        start: The first seed.
        end: The last seed.
        count: How many there are. A single seed is in the middle.

    Returns:
        Positions of the shape `(count, 3)`.

    Raises:
        ValueError: An end is not two or three finite numbers, or `count` is under 1.

    Examples:
        >>> import tack.dataset as td
        >>> td.seeds_on_line((0, 0), (0, 4), 3).tolist()
        [[0.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 4.0, 0.0]]
    """
    first, last = as_point("start", start), as_point("end", end)
    count = count_in("count", count, 1, _MOST_SEEDS)
    return np.linspace(first, last, count) if count > 1 else np.linspace(first, last, 3)[1:2]


def seeds_in_sphere(
    center: npt.ArrayLike, radius: float, count: int = 100
) -> npt.NDArray[np.float64]:
    """Seeds that fill a sphere evenly, and are the same at every call.

    Args:
        center: The sphere's centre. With only two coordinates, the seeds fill a disc at z = 0.
        radius: The sphere's radius.
        count: How many seeds there are.

    Returns:
        Positions of the shape `(count, 3)`.

    Raises:
        ValueError: `center` is not two or three finite numbers, `radius` is negative, or `count` is
            under 1.

    Examples:
        >>> import tack.dataset as td
        >>> seeds = td.seeds_in_sphere((0, 0, 0), 2, 800)
        >>> int((np.linalg.norm(seeds, axis=1) < 1).sum())
        100
    """
    middle, radius = as_point("center", center), not_negative("radius", radius)
    ranks = np.arange(count_in("count", count, 1, _MOST_SEEDS)) + 0.5
    dimension = np.size(center)
    if dimension == 2:
        turns, heights = ranks * (math.sqrt(5) - 1) / 2, 0 * ranks
    else:
        turns, heights = ranks / _PLASTIC, 2 * (ranks / _PLASTIC**2 % 1) - 1
    around = np.sqrt(1 - heights**2) * np.exp(2j * math.pi * turns)
    radii = radius * (ranks / len(ranks)) ** (1 / dimension)
    return np.asarray(middle + radii[:, None] * np.c_[around.real, around.imag, heights])


@collective
@on_leaves
def seeds_on_patch(
    data: AnyDataSet, where: str | Set | None = None, count: int = 100
) -> npt.NDArray[np.float64]:
    """Seeds that are spread by area over a patch, such as an inlet.

    They lie at the centroids of faces. Faces that are too large for one seed are refined first. A
    seed that a warped face leaves outside the mesh moves towards its cell's centroid.

    Args:
        where: A set of faces or of cells, or its name. With None, the seeds are spread over all the
            cells, such as those of a slice.
        count: How many seeds there are.

    Returns:
        Positions of the shape `(count, 3)`, on every rank. A patch with no area gives none.

    Raises:
        ValueError: `count` is under 1.

    Examples:
        >>> import tack.dataset as td
        >>> square = td.uniform_grid((2, 2))
        >>> square.sets["inlet"] = ("faces", td.Values(square, "faces").positions()[:, 0] == 0)
        >>> sorted(td.seeds_on_patch(square, "inlet", 2).round(5).tolist())
        [[0.0, 0.25, 0.0], [0.0, 0.75, 0.0]]
    """
    count = count_in("count", count, 1, _MOST_SEEDS)
    bare = _without_fields(data)
    bare.fields[_INSIDE] = cell_geometry(bare).centroid
    patch = bare if where is None else extract_cells(bare, where, fields=[_INSIDE])
    while True:
        sizes = statistics(patch, cell_geometry(patch).measure)
        if not 0 < sizes.sum < math.inf:
            return np.empty((0, 3))
        if sizes.max * count <= 1.001 * sizes.sum or sizes.n >= max(count, _MOST_FACES):
            break
        patch = refine(patch, fields=[_INSIDE])
    pieces: Any = generate_global_ids(patch)
    measures, centroids = cell_geometry(pieces)
    chosen = drawn(pieces, count, _cells, measures, None)
    seeds = _gathered(pieces, centroids, chosen)
    return (
        seeds if where is None else _moved_inside(bare, seeds, _gathered(pieces, _INSIDE, chosen))
    )


@takes_expressions
@on_leaves
def seeds_in_flow(
    data: AnyDataSet, velocity: str | Field, count: int = 100
) -> npt.NDArray[np.float64]:
    """Seeds at the centroids of cells, each about as likely as its size times its speed.

    Args:
        velocity: A vector field, or its name.
        count: How many seeds there are, unless fewer cells than that have any flow.

    Returns:
        Positions of the shape `(n, 3)`, on every rank.

    Raises:
        ValueError: `count` is under 1.

    Examples:
        >>> import tack.dataset as td
        >>> strip = td.uniform_grid((3, 2))
        >>> strip.fields["wind"] = [[0.0, 0.0], [1.0, 0.0]]
        >>> td.seeds_in_flow(strip, "wind").round(5).tolist()
        [[1.5, 0.5, 0.0]]
    """
    count = count_in("count", count, 1, _MOST_SEEDS)
    pieces: Any = generate_global_ids(data)
    speeds = project(pieces, magnitude(pieces, velocity), Constant(pieces))
    measures, centroids = cell_geometry(pieces)
    return _gathered(pieces, centroids, drawn(pieces, count, _cells, measures, speeds))


def _without_fields(data: AnyDataSet) -> Any:
    if isinstance(data, PartitionedDataSet):
        return data.with_pieces(map(_without_fields, data))
    check_dataset(data)
    return data.with_members({}, data.sets)


def _moved_inside(data: AnyDataSet, seeds: Any, targets: Any) -> npt.NDArray[np.float64]:
    """Seeds that no cell holds, moved by ever larger shares of the way to their targets."""
    moved = seeds.copy()
    for share in (1e-4, 1e-3, 1e-2, 0.05, 0.1, 0.15, 0.2, 0.25, 0.5, 1):
        is_outside = ~probe(data, moved, fields=[]).fields["valid"].numpy().astype(bool)
        if not is_outside.any():
            break
        moved[is_outside] = (seeds + share * (targets - seeds))[is_outside]
    return np.asarray(moved)


def _gathered(pieces: Any, field: Any, chosen: Any) -> npt.NDArray[np.float64]:
    """A field of positions at the chosen cells, in the order of their global ids."""
    found = [(np.empty(0), np.empty((0, 3))), *map_all_pieces(_chosen, pieces, field, chosen)]
    global_ids, positions = map(np.concatenate, zip(*found, strict=True))
    return np.asarray(positions[np.argsort(global_ids)])


def _cells(piece: DataSet, measures: Field, rates: Field | None) -> Candidates:
    return Candidates("cells", measures.values, None if rates is None else rates.values)


def _chosen(piece: DataSet, field: str | Field, ids: Array) -> tuple[Any, Any]:
    if not len(ids):
        return np.empty(0), np.empty((0, 3))
    positions = piece.fields.resolve(field).values
    return take(piece.global_ids.cells, ids).numpy(), take(positions, ids).numpy()
