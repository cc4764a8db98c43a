"""For each piece, a cloud of all pieces' points that are near it, whatever cells they have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tack import Array, concat
from tack.algorithms import sort_by_key
from tack.algorithms.selection import take
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.clouds import with_vertex_fields_on_points
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.model.schema import Form
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.pieces.addresses import mark_foreign, places_among
from tack.dataset.pieces.boxes import boxes_of, by_box, widened
from tack.dataset.pieces.halo import Halo, Marks
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import Messages
from tack.dataset.pieces.transfer import Plan, Transfer
from tack.dataset.sources.grids import vertices
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.views.mesh import Mesh
from tack.lang.types import u8


def clouds_near(
    data: PartitionedDataSet, pieces: Sequence[DataSet], reach: float, names: Sequence[str]
) -> list[DataSet]:
    """For each piece, all points within `reach` of its box, with these members of `pieces`."""
    selections = [with_vertex_fields_on_points(FieldSelection(piece, names)) for piece in pieces]
    return NearbyPoints(data, reach).clouds(selections)


class NearbyPoints:
    """For each piece, a cloud of the points within `reach` of its box.

    A cloud has every point once, in the whole's order. Other pieces' points are flagged.

    Attributes:
        keys, addresses: For each cloud, its points' numbers in that order, and where they are.
    """

    def __init__(self, data: PartitionedDataSet, reach: float) -> None:
        self.seams = seams = layout_of(data).seams
        boxes, messages = widened(boxes_of(data), reach), Messages()
        for cells, piece, keys in zip(seams.pieces, data, seams.order("points"), strict=True):
            own = flagged(Equals(mark_foreign(cells.owners, cells.number), 0))
            near = by_box(take(piece.mesh.points, own), boxes)
            chosen = {other: take(own, which) for other, which in near.items()} | {
                cells.number: own
            }
            for other, ids in chosen.items():
                messages[cells.number, other] = take(keys, ids), take(cells.owners, ids)
        clouds = [
            sort_by_key(*map(concat, zip(*came.values(), strict=True)))
            for came in seams.endpoints.deliver(messages)
        ]
        self.keys, self.addresses = ([cloud[k] for cloud in clouds] for k in range(2))
        self._meshes = [Mesh(vertices(len(a), a.device), None, len(a)) for a in self.addresses]
        self._pieces = [piece.mesh for piece in data]

    def clouds(self, selections: Sequence[FieldSelection]) -> list[DataSet]:
        """The clouds as datasets, with the members that are on points. A warning names the rest."""
        marks = [
            {"points": Marks(mark_foreign(addresses, number), keys), "cells": Marks(None, None)}
            for keys, addresses, number in zip(
                self.keys, self.addresses, self.seams.endpoints.numbers, strict=True
            )
        ]
        halo = Halo.one_way(self.from_pieces(self._meshes, self.addresses), marks)
        return halo.filled([*map(_points_alone, selections)], None)

    def from_pieces(self, targets: Sequence[Mesh], addresses: Sequence[Array]) -> Transfer:
        endpoints = self.seams.endpoints
        plan = Plan.fetching(endpoints, endpoints, addresses)
        return Transfer((endpoints, endpoints), self._pieces, targets, lambda _: plan, 0)

    def among(self) -> Transfer:
        """The transfer from the clouds to the other clouds."""
        return self._from_clouds(self._meshes, self._plan(self.addresses).between_others())

    def back(self) -> Transfer:
        """The transfer from the clouds to the pieces."""
        return self._from_clouds(self._pieces, self._plan(self.seams.owners("points")))

    def _plan(self, wanted: Sequence[Array]) -> Plan:
        endpoints, sizes = self.seams.endpoints, [mesh.num_points for mesh in self._pieces]
        places = [*map(places_among, self.addresses, endpoints.numbers, sizes)]
        return Plan.fetching(endpoints, endpoints, wanted, places)

    def _from_clouds(self, targets: Sequence[Mesh], plan: Plan) -> Transfer:
        return Transfer((self.seams.endpoints,) * 2, self._meshes, targets, lambda _: plan, 0)


def with_values_of(transfer: Transfer, data: PartitionedDataSet) -> list[DataSet]:
    """Copies of the pieces whose points have the positions and values that a transfer brings."""
    schema, outputs = data.schema(), data.completed_pieces()

    def replaced(fields: Sequence[Field], form: Form) -> Iterator[tuple[DataSet, Field]]:
        """A field of higher order keeps its other nodes' values."""
        values = transfer.moved("points", [field.values for field in fields], form.dtype)
        for piece, field, at_points in zip(outputs, fields, values, strict=True):
            rest = field.values[len(at_points) :].astype(at_points.dtype)
            yield piece, Field(field.space, concat([at_points, rest]))

    for piece, new in replaced([piece.geometry for piece in outputs], schema.geometry):
        piece.geometry = new
    for name in schema.fields:
        if (form := schema.form(name)).kind[0] is H1 and name not in schema.lacking:
            for piece, new in replaced([piece.fields[name] for piece in outputs], form):
                piece.fields[name] = new
    for name in (name for name, on in schema.sets.items() if on == "points"):
        masks = transfer.moved("points", [piece.sets[name].mask() for piece in outputs], u8)
        for piece, mask in zip(outputs, masks, strict=True):
            piece.sets[name] = Set(piece, "points", mask)
    return outputs


def _points_alone(selection: FieldSelection) -> DataSet:
    data = selection.data
    origins = Origins(None, None, Relation.SAMPLED)
    return selection.map_onto(vertices(data.num_points, data.device), origins, data.mesh.points)
