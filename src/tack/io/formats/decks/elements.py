"""From a deck's elements, which may lack some of their nodes, to a mesh."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tack.dataset import shapes
from tack.dataset.shapes import Shape
from tack.interop.host.elevation import blending_weights
from tack.interop.host.importing import HostMesh
from tack.interop.host.ragged import HostArray, offsets_of
from tack.io.errors import BadFileError
from tack.io.formats.decks.numbering import ABSENT

_QUADRATIC_CODES = {
    shapes.LINE: {3: 21},
    shapes.TRIANGLE: {6: 22},
    shapes.QUAD: {8: 23, 9: 28},
    shapes.TETRAHEDRON: {10: 24},
    shapes.HEXAHEDRON: {20: 25, 27: 29},
    shapes.WEDGE: {15: 26, 18: 32},
    shapes.PYRAMID: {13: 27},
}
"""VTK's codes, by the number of nodes."""


class Elements(NamedTuple):
    """Elements of one shape.

    Attributes:
        cells: The place of each among the mesh's cells.
        nodes: A row for each, in VTK's order. A node that is left out is `ABSENT`.
    """

    shape: Shape
    cells: HostArray
    nodes: HostArray


def check_nodes(shape: Shape, ids: HostArray, numbers: HostArray, nodes: HostArray) -> None:
    """Refuse elements that lack a corner, or name a node that is not there.

    `numbers` are the nodes as the deck has them, with 0 for none, and `nodes` are their places.
    """
    is_absent = nodes == ABSENT
    if not is_absent.any():
        return
    if len(unknown := np.argwhere(is_absent & (numbers != 0))):
        row, column = unknown[0]
        raise BadFileError(
            f"element {ids[row]} has the node {numbers[row, column]}, which the deck does not "
            "define: it is cut short, or only a part of a model"
        )
    # A spring may be tied to the ground, and a network's inlet starts nowhere.
    corners = is_absent[:, : len(shape.corners)]
    if (is_bad := is_absent.all(1) if shape is shapes.LINE else corners.any(1)).any():
        raise BadFileError(f"element {ids[is_bad][0]} lacks a corner, or is cut short")


def mesh_of(
    points: HostArray, node_ids: HostArray, groups: Sequence[Elements], element_ids: HostArray
) -> HostMesh:
    """The mesh, with the deck's numbers as the fields `node_id` and `element_id`."""
    if not len(element_ids):
        raise BadFileError("it has no elements: it is cut short, or only a part of a model")
    groups = [each for group in groups for each in _by_size(group) if len(each.cells)]
    points = _supply_nodes(points, groups)
    types, sizes = np.zeros(len(element_ids), np.uint8), np.zeros(len(element_ids), np.int64)
    for shape, cells, nodes in groups:
        sizes[cells] = size = nodes.shape[1]
        types[cells] = _QUADRATIC_CODES.get(shape, {}).get(size, shape.code)
    offsets = offsets_of(sizes)
    connectivity = np.empty(offsets[-1], np.int64)
    for _, cells, nodes in groups:
        connectivity[offsets[cells, None] + np.arange(nodes.shape[1])] = nodes
    return HostMesh(
        points,
        types,
        offsets,
        connectivity,
        point_arrays={"node_id": np.pad(node_ids, (0, len(points) - len(node_ids)))},
        cell_arrays={"element_id": element_ids},
    )


def _by_size(group: Elements) -> Iterator[Elements]:
    """Give each element the smallest type of cell that holds all its nodes."""
    shape, cells, nodes = group
    if (is_there := nodes != ABSENT).all():
        yield group
    elif shape is shapes.LINE:
        counts = is_there.sum(1)
        yield Elements(shapes.VERTEX, cells[counts == 1], nodes[counts == 1].max(1, keepdims=True))
        along = nodes[counts == 2][:, [0, *range(2, nodes.shape[1]), 1]]
        yield Elements(shape, cells[counts == 2], along[along != ABSENT].reshape(-1, 2))
        yield Elements(shape, cells[counts == 3], nodes[counts == 3])
    else:
        sizes = np.array([len(shape.corners), *_QUADRATIC_CODES[shape]])
        fitting = sizes[np.searchsorted(sizes, nodes.shape[1] - is_there[:, ::-1].argmax(1))]
        for size in np.unique(fitting):
            yield Elements(shape, cells[fitting == size], nodes[fitting == size, :size])


def _supply_nodes(points: HostArray, groups: Sequence[Elements]) -> HostArray:
    """Fill in the absent nodes of quadratic elements, and give the points with the new ones.

    An element takes the node that a neighbour has on that edge or face, or else a new node
    that leaves its own geometry unchanged. Edges come before the faces that need them.
    """
    if not any((group.nodes == ABSENT).any() for group in groups):
        return points
    for corners in (2, 4, 8):
        columns = [
            (group, n, entity)
            for group in groups
            for n, entity in enumerate(group.shape.nodes[: group.nodes.shape[1]])
            if len(entity) == corners
        ]
        if not columns:
            continue
        keys = np.vstack([np.sort(group.nodes[:, list(entity)]) for group, _, entity in columns])
        distinct, entities = np.unique(keys, axis=0, return_inverse=True)
        shared = np.full(len(distinct), ABSENT)
        np.maximum.at(shared, entities, np.hstack([group.nodes[:, n] for group, n, _ in columns]))
        is_new = shared == ABSENT
        shared[is_new] = len(points) + np.arange(is_new.sum())
        points = np.pad(points, ((0, is_new.sum()), (0, 0)))
        ends = np.cumsum([len(group.cells) for group, _, _ in columns])
        for (group, n, entity), own in zip(columns, np.split(entities, ends[:-1]), strict=True):
            weights, nodes = blending_weights(group.shape, entity), group.nodes
            nodes[:, n] = np.where(nodes[:, n] == ABSENT, shared[own], nodes[:, n])
            new = nodes[is_new[own]]
            points[new[:, n]] = sum(weight * points[new[:, k]] for k, weight in weights.items())
    return points
