"""A cell field's values on some of its faces, such as those of a finite-volume solver's walls."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tack import Array, Device, concat, empty, func, kernel, zeros
from tack.algorithms import argsort
from tack.algorithms.ids import id_type
from tack.algorithms.search import count_under
from tack.algorithms.selection import take
from tack.arrays import Transform
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.frozen import WriteOnce, frozen
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.sets import Set
from tack.dataset.topology.averaging import mean_over
from tack.dataset.topology.base import Topology
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.links import transposed
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import PermutedRows, RaggedArray
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType, f32, f64, shaped
from tack.math import isnan
from tack.runtime.devices import backend_of


class BoundaryValues(WriteOnce, ComputedArray):
    """An element for each of a mesh's faces. Only a few are stored, and the others are NaN.

    Attributes:
        faces: The faces that have a value, in rising order. Fields often share this array.
        stored: Those faces' values, as floats even for a field of integers or truth values.
    """

    def __init__(self, faces: Array, stored: Array, num_faces: int) -> None:
        self.faces, self.stored = frozen(faces), frozen(stored)
        super().__init__(num_faces, stored.dtype, stored.device)

    @staticmethod
    def among(values: AnyArray) -> BoundaryValues:
        """The values that are not NaN, in an array with an element for each face."""
        if isinstance(values, BoundaryValues):
            return values
        faces = flagged(Transform(values, _is_number))
        return BoundaryValues(faces, take(values, faces), len(values))

    @staticmethod
    def on_patches(patches: Mapping[Set, Any], mesh: Mesh, dtype: ElementType) -> BoundaryValues:
        """Boundary values from one value for each set of faces, or one for each member."""
        values = [_patch_values(*each, mesh, dtype) for each in patches.items()]
        faces = concat([patch.ids for patch in patches])
        order = argsort(faces)
        faces = take(faces, order)
        if (face := _repeated(faces)) >= 0:
            raise ValueError(f"boundary has two values for face {face}: its sets must not overlap")
        return BoundaryValues(faces, take(concat(values), order), mesh.count("faces"))

    def holding(self, stored: Array) -> BoundaryValues:
        """Other values on the same faces."""
        return BoundaryValues(self.faces, stored, len(self))

    def places(self) -> Array:
        """For each face, 1 more than its place in `stored`, or 0."""
        places = zeros(len(self), id_type(len(self.faces)), device=self.device)
        _number(self.faces, places)
        return places

    def overwrite(self, out: Array) -> None:
        """Put the values in an array that has an element for each face."""
        _put(self.faces, self.stored, out)

    def overwrite_points(self, topology: Topology, out: Array) -> None:
        """Give each point of these faces their mean there, in an array on the points."""
        links = transposed(PermutedRows(topology.faces, self.faces), topology.num_points)
        _overwrite_linked(links, mean_over(links, self.stored), out)

    @func
    def element(self, index: int) -> Any:
        place = count_under(self.faces, index)
        if place < len(self.faces) and self.faces[place] == index:
            return self.stored[place]
        return self.stored.dtype(math.nan)


def with_nan(dtype: ElementType, device: Device) -> ElementType:
    """A float type that holds the values of this one, as far as a device has one."""
    is_wide = dtype.scalar is f64 or (dtype.scalar.is_integer and dtype.scalar.bits >= 32)
    return shaped(dtype.shape, f64 if is_wide and backend_of(device).supports_f64 else f32)


def faces_of_any(boundaries: Sequence[BoundaryValues]) -> Array:
    """The faces that have a value in any of these."""
    first, *others = boundaries
    if all(each.faces is first.faces for each in others):
        return first.faces
    is_chosen = first.places()
    for each in others:
        _number(each.faces, is_chosen)
    return frozen(flagged(is_chosen))


def on_faces(values: AnyArray, boundary: BoundaryValues | None, faces: Faces, ids: Array) -> Array:
    """A cell field on some faces: each one's boundary value, or else that of its cell."""
    if boundary is not None and boundary.faces is ids and boundary.dtype == values.dtype:
        return boundary.stored
    out = empty(len(ids), values.dtype, device=ids.device)
    _on_faces(values, boundary, faces, ids, out)
    return out


def _patch_values(patch: Set, given: Any, mesh: Mesh, dtype: ElementType) -> Array:
    if not (isinstance(patch, Set) and patch.on == "faces" and patch.mesh.is_like(mesh)):
        raise ValueError(
            f"the keys of boundary must be sets of this mesh's faces, such as data.sets['wall'], "
            f"not {patch!r}"
        )
    shape, wanted = tuple(np.shape(given)), (len(patch), *dtype.shape)
    if shape + getattr(getattr(given, "dtype", None), "shape", ()) not in ((), dtype.shape, wanted):
        raise ValueError(
            f"boundary needs one {dtype} for {patch!r}, or one for each face, "
            f"not values of the shape {shape}"
        )
    out = empty(len(patch), dtype, device=mesh.topology.device)
    out[:] = given
    return out


@func
def _is_number(value: Any) -> bool:
    return not all(isnan(x) for x in numbers_in(value))


@kernel
def _repeated(ids: Array) -> int:
    """An id that follows itself, or -1."""
    found = ids.dtype(-1)
    for i in range(1, len(ids)):
        found = max(found, ids[i] if ids[i] == ids[i - 1] else -1)
    return found  # type: ignore[no-any-return]


@kernel(lanes=1)
def _number(ids: Array, places: Array) -> None:
    for i in range(len(ids)):
        places[ids[i]] = i + 1


@kernel(lanes=1)
def _put(ids: Array, values: Array, out: Array) -> None:
    for i in range(len(ids)):
        out[ids[i]] = values[i]


@kernel(lanes=1)
def _overwrite_linked(links: RaggedArray, values: Array, out: Array) -> None:
    for p in range(len(links)):
        if links.count(p):
            out[p] = values[p]


@kernel(lanes=1)
def overwrite_with_numbers(values: AnyArray, out: Array) -> None:
    """Put these values in `out`, except those that are NaN."""
    for i in range(len(out)):
        if _is_number(values[i]):
            out[i] = values[i]


@kernel(lanes=1)
def _on_faces(
    values: Array, boundary: BoundaryValues | None, faces: Faces, ids: Array, out: Array
) -> None:
    for i in range(len(ids)):
        out[i] = values[faces.side(ids[i], 0)[0]]
        if boundary is not None and _is_number(boundary[ids[i]]):
            out[i] = boundary[ids[i]]
