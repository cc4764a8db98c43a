"""Pieces with their neighbours' cells around them, and moving fields and sets there and back."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from tack import Array, Device, empty, kernel
from tack.algorithms.ids import id_type
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import frozen, is_frozen
from tack.dataset.fields.boundary_values import BoundaryValues, with_nan
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Values
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.schema import Form, Schema, with_floats
from tack.dataset.pieces.transfer import ON, Payload, Transfer
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.masks import flagged
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i32, i64, u8
from tack.notices import warn

_SET_KINDS = {**ON, "faces": (Values, "faces", False)}


class Marks(NamedTuple):
    """What a halo knows of one of its meshes' points, or of its cells.

    Attributes:
        duplicates: The flags on the points or cells that another piece owns, or None.
        ids: Their global ids, unless the pieces have their own.
    """

    duplicates: AnyArray | None
    ids: AnyArray | None


class Halo(NamedTuple):
    """A grown mesh for each piece, and the transfers that fill those.

    Attributes:
        meshes: None for a piece that touches no other, and so is left as it is. Their nodes are
            None unless they are computed.
        inward: From the pieces to the meshes.
        back: From the meshes to the pieces.
        among: From the meshes to the other meshes' ghosts.
        has_whole_ids: Whether the marks' ids are to be used even if the pieces have their own.
    """

    meshes: Sequence[Mesh | None]
    marks: Sequence[dict[str, Marks]]
    inward: Transfer
    back: Transfer
    among: Transfer
    has_whole_ids: bool = False

    @staticmethod
    def one_way(inward: Transfer, marks: Sequence[dict[str, Marks]] = ()) -> Halo:
        """Meshes that only take values. Without marks they have no duplicates and no ids."""
        none = [dict.fromkeys(ON, Marks(None, None))] * len(inward.targets)
        return Halo(inward.targets, marks or none, inward, inward, inward, has_whole_ids=True)

    def filled(self, pieces: Sequence[DataSet], names: Collection[str] | None) -> list[Any]:
        """The meshes as datasets, with the pieces' values of these members, or of all."""
        return self._filled(*_schema_of(self.inward, pieces), names)

    def _filled(self, schema: Schema, whole: list[Any], names: Collection[str] | None) -> list[Any]:
        is_computed = all_reduce_max(self.inward.ends[0].comm, any(map(_has_nodes, self.meshes)))
        form = schema.geometry
        nodes = [mesh and mesh.nodes for mesh in self.meshes]
        if not is_computed:
            nodes = self.inward.blanks(form)
            positions = _in_form(form, [p and p.geometry for p in whole])
            self.inward.move([Payload(form.kind, positions, nodes)])
            if any(p and is_frozen(p.mesh.nodes) for p in whole):
                nodes = [*map(frozen, nodes)]
        outputs = [
            mesh and DataSet.of_mesh(Mesh(mesh.topology, its_nodes, mesh.num_points, form.kind[1]))
            for mesh, its_nodes in zip(self.meshes, nodes, strict=True)
        ]
        _move_members(self.inward, schema, whole, outputs, names)
        for on in ON:
            self._mark(on, schema, whole, outputs)
        return outputs

    def around(self, pieces: Sequence[DataSet], names: Collection[str] | None) -> list[DataSet]:
        """Each piece on its grown mesh, with these fields and sets, or with None all."""
        schema, whole = _schema_of(self.inward, pieces)
        floats = schema.lacking_integers(names)
        return [
            grown.named_as(piece) if grown else with_floats(piece, floats)
            for grown, piece in zip(self._filled(schema, whole, names), pieces, strict=True)
        ]

    def returned(self, grown: Sequence[DataSet], pieces: Sequence[DataSet]) -> list[DataSet]:
        """The reverse of `around`: each piece's mesh, with the members of its grown dataset."""
        schema, whole = _schema_of(self.back, grown)
        outputs = [w and piece.with_members({}) for w, piece in zip(whole, pieces, strict=True)]
        _move_members(self.back, schema, whole, outputs, None)
        return [output or each for output, each in zip(outputs, grown, strict=True)]

    def _mark(self, on: str, schema: Schema, pieces: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Give the outputs their ghost flags and global ids, on "points" or on "cells"."""
        hidden, ids = [None] * len(outputs), [marks[on].ids for marks in self.marks]
        flags = [p and p.ghosts.blanking(on) for p in pieces]
        if all_reduce_max(self.inward.ends[0].comm, any(each is not None for each in flags)):
            flags = [p and _or_zeros(f, p.mesh, on) for p, f in zip(pieces, flags, strict=True)]
            hidden = self.inward.moved(on, flags, u8)
        if schema.blocks and not schema.lacks_ids[on] and not self.has_whole_ids:
            ids = self.inward.moved(on, [p and getattr(p.global_ids, on) for p in pieces], i64)
        for k, output in enumerate(outputs):
            if output:
                setattr(output.ghosts, on, flags_with(hidden[k], self.marks[k][on].duplicates))
                setattr(output.global_ids, on, ids[k])


def flags_with(hiding: AnyArray | None, duplicates: AnyArray | None) -> AnyArray | None:
    """Both kinds of flags together. Either may be None."""
    if hiding is None or duplicates is None:
        return duplicates if hiding is None else hiding
    out = empty(len(hiding), u8, device=hiding.device)
    _combine(hiding, duplicates, out)
    return out


def _has_nodes(mesh: Mesh | None) -> bool:
    return bool(mesh and mesh.num_points and mesh.nodes is not None)


def _schema_of(transfer: Transfer, pieces: Sequence[DataSet]) -> tuple[Schema, list[Any]]:
    """The schema of the pieces in a transfer, and those pieces, with None for the others."""
    endpoints = transfer.ends[0]
    held: list[Any] = [mesh and piece for mesh, piece in zip(transfer.sources, pieces, strict=True)]
    return Schema.gathered(endpoints.comm, endpoints.numbers, held), held


def _move_members(
    transfer: Transfer,
    schema: Schema,
    pieces: Sequence[Any],
    outputs: Sequence[Any],
    names: Collection[str] | None,
) -> None:
    floats = schema.lacking_integers(names)
    pieces = [p and schema.completed(p, floats) for p in pieces]
    fields, boundaries, sets = {}, {}, {}
    for name in (name for name in schema.fields if names is None or name in names):
        form = schema.whole_form(name)
        values = _in_form(form, [p and p.fields[name] for p in pieces])
        fields[name] = Payload(form.kind, values, transfer.blanks(form))
        if name in schema.with_boundary:
            form = Form(_SET_KINDS["faces"], with_nan(form.dtype, Device("cpu")))
            values = [p and _boundary_of(p.fields[name]) for p in pieces]
            boundaries[name] = Payload(form.kind, values, transfer.blanks(form))
    kinds = _one_kind_each(schema, [*filter(None, pieces)], names)
    with_sides = {name for name in schema.with_sides if kinds.get(name) == "faces"}
    for name, on in kinds.items():
        form, marks = Form(_SET_KINDS[on], u8), Set.mask
        if name in with_sides:
            form, marks = Form((Values, "faces", True), i32), Set.signs
        masks = [p and marks(p.sets[name]) for p in pieces]
        sets[name] = Payload(form.kind, masks, transfer.blanks(form), is_union=True)
    transfer.move([*itertools.chain(fields.values(), boundaries.values(), sets.values())])
    for k, output in enumerate(outputs):
        for name, (kind, _, outs, _) in fields.items() if output else ():
            on_faces = boundaries.get(name)
            boundary = on_faces and BoundaryValues.among(on_faces.outs[k])
            space, units = kind[0](output, *kind[1:]), schema.units(name)
            output.fields[name] = Field(space, outs[k], boundary=boundary, units=units)
        for name, payload in sets.items() if output else ():
            if name in with_sides:
                output.sets[name] = Set.of_signs(output.mesh, payload.outs[k])
            else:
                ids = flagged(payload.outs[k])
                output.sets[name] = Set.unchecked(output.mesh, kinds[name], ids)


def _one_kind_each(
    schema: Schema, pieces: list[DataSet], names: Collection[str] | None
) -> dict[str, str]:
    """What each of these sets is on. A set that differs between the pieces is made into several.

    A side set may have faces of a solid and the cells of a shell, for example. Faces keep the name.
    """
    kinds = {name: on for name, on in schema.sets.items() if names is None or name in names}
    kinds |= {name: "faces" for name in kinds if (name, "faces") in schema.kinds_of_sets}
    for name, on in sorted(schema.kinds_of_sets):
        if kinds.get(name, on) == on:
            continue
        other = f"{name}_{on}"
        while other in schema.sets:
            other += f"_{on}"
        warn(f"the set {name!r} is of {kinds[name]} in some pieces, so its {on} become {other!r}")
        kinds[other] = on
        for piece in pieces:
            is_moved = piece.sets[name].on == on
            piece.sets[other] = piece.sets[name] if is_moved else Set(piece, on, [])
            piece.sets[name] = Set(piece, kinds[name], []) if is_moved else piece.sets[name]
    return kinds


def _boundary_of(field: Field) -> BoundaryValues:
    """A piece away from the boundary has no values, and still sends an element for each face."""
    if field.sparse_boundary is not None:
        return field.sparse_boundary
    topology = field.space.topology
    types = id_type(topology.num_faces), with_nan(field.values.dtype, topology.device)
    faces, stored = (empty(0, type, device=topology.device) for type in types)
    return BoundaryValues(faces, stored, topology.num_faces)


def _in_form(form: Form, fields: Sequence[Field | None]) -> list[Any]:
    return [f and projected(f, form.space_on(f.space.mesh)).values for f in fields]


def _or_zeros(flags: Array | None, mesh: Mesh, on: str) -> AnyArray:
    zeros = ConstantArray(mesh.count(on), 0, u8, device=mesh.topology.device)
    return zeros if flags is None else flags


@kernel
def _combine(hiding: Array, duplicates: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = hiding[i] | duplicates[i]
