"""Degree elevation: a file's values as those of a space of order 2, whose nodes its cells may lack.

Linear and serendipity cells have no hierarchical mode on the edges, faces and interiors where they
have no node. That fixes the value there from those on the sub-entity's boundary (Gordon and Hall's
blending), so the complete cell has the same polynomial.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tack.dataset import H1, L2
from tack.dataset.shapes import Shape
from tack.dataset.shapes.reference import SubEntity
from tack.interop.host.interpolation import CellGroup
from tack.interop.host.ragged import HostArray, table_of
from tack.notices import warn


class _Blend(NamedTuple):
    """Each of the `targets` is a weighted sum over a row of `terms`, which starts with a corner."""

    targets: HostArray
    terms: HostArray
    weights: list[float]


class Elevation:
    """Call it with a value for each given node, for the values of a field in `space`.

    Args:
        points: The given nodes that are the mesh's points.
        curved: The cells that have further nodes.
    """

    def __init__(self, space: H1 | L2, points: HostArray, curved: Iterable[CellGroup]) -> None:
        dofs = space.cell_dofs()
        self._offsets, self._dofs = np.asarray(dofs.offsets), np.asarray(dofs.values)
        self._sources = np.full(space.size, -1)
        self._sources[: len(points)] = points
        self._take_nodes([*curved])
        self._blends = [*self._blend_the_rest(space)] if (self._sources < 0).any() else []

    def __call__(self, given: HostArray) -> HostArray:
        values: HostArray = given[self._sources]
        for targets, terms, weights in self._blends:
            total = first = values[terms[:, 0]]
            # Integers are labels as often as amounts, so they take a corner's value.
            if values.dtype.kind == "f":
                with np.errstate(invalid="ignore", over="ignore"):
                    for column, weight in zip(terms.T[1:], weights[1:], strict=True):
                        total = total + weight * (values[column].astype(float) - first)
            values[targets] = total
        return values

    def _take_nodes(self, curved: list[CellGroup]) -> None:
        taken, lost = [], [np.empty(0, int)]
        for shape, cells, nodes, given in curved:
            dofs = self._dofs_of(shape, cells)[:, getattr(given, "nodes", range(nodes.shape[1]))]
            self._sources[dofs] = nodes
            taken.append((dofs, nodes))
        lost += [nodes[self._sources[dofs] != nodes] for dofs, nodes in taken]
        if any(map(len, lost)) and (count := len(np.setdiff1d(np.hstack(lost), self._sources))):
            warn(f"{count:,} nodes are on an edge or a face that has another, and are left out")

    def _blend_the_rest(self, space: H1 | L2) -> Iterator[_Blend]:
        """Edges come before the faces that need them, and faces before interiors."""
        types, is_known = np.asarray(space.topology.types), self._sources >= 0
        tables = {
            shape: self._dofs_of(shape, np.flatnonzero(types == shape.code))
            for shape in space.topology.shapes
        }
        entities = [(shape, n, entity) for shape in tables for n, entity in enumerate(shape.nodes)]
        for shape, n, entity in sorted(entities, key=lambda each: len(each[2])):
            if len(rows := np.flatnonzero(~is_known[tables[shape][:, n]])):
                targets, weights = tables[shape][rows, n], blending_weights(shape, entity)
                is_known[targets] = True
                yield _Blend(
                    targets, tables[shape][rows[:, None], list(weights)], [*weights.values()]
                )

    def _dofs_of(self, shape: Shape, cells: HostArray) -> HostArray:
        return table_of(self._offsets, self._dofs, cells, len(shape.nodes))


def blending_weights(shape: Shape, entity: SubEntity) -> dict[int, float]:
    """The weights of a sub-entity's boundary nodes: 1/2, -1/4 or 1/8, by dimensions down."""
    return {
        n: -((-0.5) ** (len(entity).bit_length() - len(other).bit_length()))
        for n, other in enumerate(shape.nodes)
        if set(other) < set(entity)
    }
