"""The fields and sets that pieces have among them, and whether they agree on each."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from tack import Array, Device, full
from tack.arrays import ConstantArray
from tack.dataset.fields.boundary_values import with_nan
from tack.dataset.fields.components import component_named
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Space
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import chosen_among
from tack.dataset.ranks import allgather
from tack.lang.types import ElementType, f32, f64, shaped
from tack.runtime.devices import backend_of


class Form(NamedTuple):
    """A field, but for its mesh and its values. `kind` is its space's class, and then options."""

    kind: tuple[Any, ...]
    dtype: ElementType

    @staticmethod
    def of(field: Field) -> Form:
        return Form(field.space.kind, field.values.dtype)

    @property
    def is_nodal(self) -> bool:
        return self.kind[0] in (H1, L2)

    def space_on(self, data: Any) -> Space:
        return self.kind[0](data, *self.kind[1:])  # type: ignore[no-any-return]


def type_on(dtype: ElementType, device: Device) -> ElementType:
    is_too_wide = dtype.scalar is f64 and not backend_of(device).supports_f64
    return shaped(dtype.shape, f32) if is_too_wide else dtype


def missing(count: int, dtype: ElementType, device: Device) -> Array:
    """NaN, or for integers 0, in as much of a type as a device has."""
    value = math.nan if dtype.scalar.is_float else 0
    return full(count, value, type_on(dtype, device), device=device)


def with_floats(piece: DataSet, names: Collection[str]) -> DataSet:
    """A copy in which those of these fields that hold integers hold floats."""
    piece = copy.copy(piece)
    for name, field in [*piece.fields.items()] if names else ():
        if name in names and not field.values.dtype.scalar.is_float:
            piece.fields[name] = field.astype(with_nan(field.values.dtype, piece.device))
    return piece


def _with_nan(dtype: ElementType) -> ElementType:
    """The type that is meant, which a device may narrow."""
    return with_nan(dtype, Device("cpu"))


class _Holder(NamedTuple):
    """The first piece that has a field in some form. Without f64, its f32 may stand for that."""

    piece: int
    words: str
    lacks_f64: bool


class Schema:
    """The members of some pieces. A piece with no points decides only fields that no other has.

    Attributes:
        sets: What each set is on.
        with_boundary: The fields that have boundary values in some piece.
        with_sides: The sets that have sides in some piece.
        kinds_of_sets: Each set's name with all that it is on, in any piece.
        lacking: The fields that some piece does not have.
        lacks_ids: For "points" and "cells", whether any piece has no global ids for them.
        blocks: The highest dimension among the pieces of each name.
    """

    def __init__(self) -> None:
        self._fields: dict[str, dict[Form, _Holder]] = {}
        self._of_empty: dict[str, Form] = {}
        self._common: set[str] | None = None
        self._geometry: set[Form] = set()
        self.sets: dict[str, str] = {}
        self.with_boundary: set[str] = set()
        self.with_sides: set[str] = set()
        self.kinds_of_sets: set[tuple[str, str]] = set()
        self.lacks_ids = {"points": False, "cells": False}
        self.blocks: dict[str, int] = {}
        self.are_fixed = True

    @staticmethod
    def gathered(comm: Any, numbers: range, pieces: Iterable[DataSet | None]) -> Schema:
        """The schema of all ranks' pieces, which have these numbers. None stands for no piece."""
        own, whole = Schema(), Schema()
        for number, piece in zip(numbers, pieces, strict=True):
            if piece is not None:
                own._add(number, piece)
        for other in allgather(comm, [own]):
            for name, forms in other._fields.items():
                for form, holder in forms.items():
                    whole._fields.setdefault(name, {}).setdefault(form, holder)
            whole._of_empty = other._of_empty | whole._of_empty
            whole.sets = whole.sets | other.sets | whole.sets
            whole._geometry |= other._geometry
            whole.with_boundary |= other.with_boundary
            whole.with_sides |= other.with_sides
            whole.kinds_of_sets |= other.kinds_of_sets
            whole.lacks_ids = {on: x or other.lacks_ids[on] for on, x in whole.lacks_ids.items()}
            whole.are_fixed &= other.are_fixed
            for name, dimension in other.blocks.items():
                whole.blocks[name] = max(dimension, whole.blocks.get(name, 0))
            if other._common is not None:
                whole._keep_common(other._common)
        return whole

    @property
    def fields(self) -> list[str]:
        return list(self._fields | self._of_empty)

    @property
    def lacking(self) -> set[str]:
        return set() if self._common is None else {*self.fields} - self._common

    @property
    def dimension(self) -> int:
        return max(self.blocks.values(), default=0)

    @property
    def geometry(self) -> Form:
        return self._widest(self._geometry or {Form((H1, 1), shaped((3,), f32))})

    def __contains__(self, name: object) -> bool:
        """Whether the name is that of a field, or a component of one."""
        return self.owner(name) in self._fields or self.owner(name) in self._of_empty

    def owner(self, name: Any) -> Any:
        """For the name of a component, such as `disp_x`, its field's. Any other name is its own."""
        fields = self.fields
        found = component_named(
            name, lambda n: self._first_form(n).dtype.shape if n in fields else None
        )
        return found[0] if found and name not in fields else name

    def form(self, name: str) -> Form:
        """The form that holds every piece's values."""
        if (owner := self.owner(name)) != name:
            return (whole := self.form(owner))._replace(dtype=whole.dtype.scalar)
        if name not in self._fields:
            return self._of_empty[name]
        (first, holder), *others = self._fields[name].items()
        for form, other in others:
            if not _agree(first, holder, form, other):
                raise ValueError(
                    f"the field {name!r} is {holder.words} in piece {holder.piece}, but "
                    f"{other.words} in piece {other.piece}: convert one, or delete the field"
                )
        return self._widest(self._fields[name])

    def chosen(self, names: str | Iterable[str] | None) -> list[str]:
        """What a filter's `fields=` stands for. The pieces must agree on each."""
        chosen = chosen_among(names, [*self.fields, *self.sets], self)
        self.check(chosen)
        return chosen

    def lacking_integers(self, names: Collection[str] | None) -> list[str]:
        """The integer fields that some piece lacks, among these names or with None among all."""
        return [
            name
            for name in sorted(self.lacking)
            if (names is None or name in names) and not self._first_form(name).dtype.scalar.is_float
        ]

    def whole_form(self, name: str) -> Form:
        """A field's form when the pieces are put together."""
        form = self.form(name)
        return form._replace(dtype=_with_nan(form.dtype)) if name in self.lacking else form

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self._fields:
                self.form(name)

    def completed(self, piece: DataSet, floats: Collection[str] = ()) -> DataSet:
        """A copy of a piece, with NaN for a float field that it lacks, and nothing for a set.

        The integer fields that are named in `floats` become float fields first.
        """
        piece = with_floats(piece, floats)
        for name in self.fields:
            form = self._first_form(name)
            form = form._replace(dtype=_with_nan(form.dtype)) if name in floats else form
            if not piece.num_points or (name not in piece.fields and form.dtype.scalar.is_float):
                piece.fields[name] = _missing_field(form, piece)
        for name in self.sets.keys() - piece.sets:
            piece.sets[name] = Set(piece, self.sets[name], [])
        return piece

    def _first_form(self, name: str) -> Form:
        return next(iter(self._fields.get(name) or [self._of_empty[name]]))

    def _add(self, number: int, piece: DataSet) -> None:
        self.sets = self.sets | {name: each.on for name, each in piece.sets.items()} | self.sets
        if not piece.num_points:
            self._of_empty = {n: Form.of(f) for n, f in piece.fields.items()} | self._of_empty
            return
        lacks_f64 = not backend_of(piece.device).supports_f64
        for name, field in piece.fields.items():
            holder = _Holder(number, f"{field.values.dtype} on {field.space.entities}", lacks_f64)
            self._fields.setdefault(name, {}).setdefault(Form.of(field), holder)
        self.with_boundary |= {n for n, f in piece.fields.items() if f.sparse_boundary is not None}
        self.with_sides |= {n for n, each in piece.sets.items() if each.sides is not None}
        self.kinds_of_sets |= {(name, each.on) for name, each in piece.sets.items()}
        self._keep_common({*piece.fields})
        self._geometry.add(Form((H1, piece.mesh.order), piece.mesh.nodes.dtype))
        self.are_fixed &= all(shape.is_fixed for shape in piece.topology.shapes)
        dimension = piece.topology.dimension if piece.num_cells else 0
        self.blocks[piece.name] = max(dimension, self.blocks.get(piece.name, 0))
        for on in ("points", "cells"):
            self.lacks_ids[on] |= not piece.global_ids.has(on)

    def _keep_common(self, names: set[str]) -> None:
        self._common = names if self._common is None else self._common & names

    def _widest(self, forms: Iterable[Form]) -> Form:
        form = max(forms, key=lambda form: form.dtype.scalar.bits)
        if not form.is_nodal:
            return form
        order = max(each.kind[1] for each in forms) if self.are_fixed else 1
        return form._replace(kind=(form.kind[0], order))


def _agree(one: Form, holder: _Holder, other: Form, other_holder: _Holder) -> bool:
    """Whether two forms fit one field. A field can be raised to a higher order."""
    is_narrowed = {one.dtype.scalar, other.dtype.scalar} == {f32, f64} and (
        (holder if one.dtype.scalar is f32 else other_holder).lacks_f64
    )
    return (
        (one.kind[0] is other.kind[0] if one.is_nodal else one.kind == other.kind)
        and one.dtype.shape == other.dtype.shape
        and (one.dtype.scalar is other.dtype.scalar or is_narrowed)
    )


def _missing_field(form: Form, piece: DataSet) -> Field:
    if form.is_nodal and not all(shape.is_fixed for shape in piece.topology.shapes):
        form = form._replace(kind=(form.kind[0], 1))
    space, dtype = form.space_on(piece), type_on(form.dtype, piece.device)
    value = math.nan if dtype.scalar.is_float else 0
    return Field(space, ConstantArray(space.size, value, dtype, device=piece.device))
