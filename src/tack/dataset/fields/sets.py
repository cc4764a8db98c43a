"""Named choices of points, cells or faces."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import numpy.typing as npt

from tack import Array, array, empty, kernel, zeros
from tack.algorithms import compress
from tack.algorithms.selection import take
from tack.arrays.base import BaseArray
from tack.arrays.frozen import WriteOnce, frozen
from tack.arrays.reductions import extent
from tack.dataset.fields.spaces import H1, HasMesh, Space, mesh_of
from tack.dataset.topology.ids import as_ids
from tack.dataset.topology.masks import Equals, flagged, mask_of
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i32, u8


class Set(WriteOnce):
    """Some of a mesh's "points", "cells" or "faces".

    Args:
        data: The dataset that they belong to.
        on: "points", "cells" or "faces".
        ids: Their ids, in any order, or a mask with a truth value for each of the mesh's: an array
            or a field. A Tack array of `u8` is a mask too, and so is a 0 or a 1 for each of more
            than two. A mask of points may have a value for each node.
        sides: For a set of faces that faces one way, as a solver's side set does, the side of each
            id that its normal leaves: 0 or 1. A face that is given twice takes the lower side.

    Attributes:
        ids: A read-only array on the mesh's device: in rising order, each once.
        sides: The side of each of `ids`, or None.

    >>> import tack.dataset as td
    >>> td.Set(td.uniform_grid((4, 2)), "cells", [2, 0, 2]).numpy().tolist()
    [0, 2]
    """

    def __init__(self, data: HasMesh | Mesh, on: str, ids: Any, *, sides: Any = None) -> None:
        mesh = mesh_of(data, "Set")
        if on not in ("points", "cells", "faces"):
            raise ValueError(f"on must be 'points', 'cells' or 'faces', not {on!r}")
        self.mesh, self.on = mesh, on
        mask = _given_mask(ids, on, mesh) if sides is None else None
        self.ids = frozen(flagged(_mask_of_given_ids(ids, on, mesh) if mask is None else mask))
        self.sides = None if sides is None else frozen(self._checked_sides(ids, sides))

    @classmethod
    def unchecked(cls, mesh: Mesh, on: str, ids: Array, sides: Array | None = None) -> Self:
        """A set of ids that are known to be in range, rising and distinct."""
        chosen = cls.__new__(cls)
        chosen.mesh, chosen.on, chosen.ids, chosen.sides = mesh, on, frozen(ids), frozen(sides)
        return chosen

    @classmethod
    def of_signs(cls, mesh: Mesh, signs: Array) -> Self:
        """The set of faces whose `signs` these are."""
        ids = flagged(signs)
        sides = empty(len(ids), u8, device=ids.device)
        _find_sides(signs, ids, sides)
        return cls.unchecked(mesh, "faces", ids, sides)

    def on_mesh(self, mesh: Mesh) -> Self:
        """The same members of a mesh that numbers them alike, on any device."""
        device = mesh.topology.device
        sides = None if self.sides is None else self.sides.to_device(device)
        return self.unchecked(mesh, self.on, self.ids.to_device(device), sides)

    def _checked_sides(self, ids: Any, sides: Any) -> Array:
        if self.on != "faces":
            raise ValueError(f"only faces have sides, and this set is of {self.on}")
        device = self.ids.device
        ids, sides = as_ids("ids", ids, device), as_ids("sides", sides, device)
        if len(sides) != len(ids) or (len(ids) and not {*extent(sides)} <= {0, 1}):
            raise ValueError(f"sides must be 0 or 1 for each of the {len(ids):,} ids")
        is_first = mask_of(compress(Equals(sides, 0), ids), self.mesh.count("faces"))
        return Equals(take(is_first, self.ids), 0).copy()

    def __len__(self) -> int:
        return len(self.ids)

    def numpy(self) -> npt.NDArray[Any]:
        """A copy of the ids on the host."""
        return self.ids.numpy()

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        return np.asarray(self.ids, dtype)

    def __repr__(self) -> str:
        return f"Set({len(self):,} {self.on})"

    def mask(self) -> Array:
        """A flag for each of the mesh's points, cells or faces, which is 1 for a member."""
        return mask_of(self.ids, self.mesh.count(self.on))

    def signs(self) -> Array:
        """For each face 0, or for a member 1 on side 0 and -1 on side 1: an oriented field."""
        signs = zeros(self.mesh.count("faces"), i32, device=self.ids.device)
        _put_signs(self.ids, self.sides, signs)
        return signs


def _given_mask(given: Any, on: str, mesh: Mesh) -> Any:
    """The mask that a user gave, or None if they gave ids."""
    count, space = mesh.count(on), getattr(given, "space", None)
    values = _values_of(given)
    is_sized = values.shape == (count,) or (on == "points" and _is_on_nodes(values, mesh))
    is_truth = values.dtype is u8 or values.dtype == np.bool_
    # Among more than two, so many zeros and ones would be the same two ids over and over.
    may_be_mask = is_sized and (count > 2 or isinstance(space, Space))
    if not (is_truth or (may_be_mask and _is_binary(values, mesh))):
        return None
    if isinstance(space, Space) and ("points" if isinstance(space, H1) else space.entities) != on:
        raise ValueError(f"a mask of {on} is needed, not a field on {space.entities}")
    if not is_sized:
        raise ValueError(f"a mask needs a value for each of {count:,} {on}, not {values.shape}")
    return array(values, device=mesh.topology.device)[:count]


def _mask_of_given_ids(given: Any, on: str, mesh: Mesh) -> Array:
    ids, count = as_ids("ids", _values_of(given), mesh.topology.device), mesh.count(on)
    for extreme in extent(ids) if len(ids) else ():
        if not 0 <= extreme < count:
            raise ValueError(f"ids holds {extreme:,}, but the mesh has {count:,} {on}")
    return mask_of(ids, count)


def _values_of(given: Any) -> Any:
    values = given.values if isinstance(getattr(given, "space", None), Space) else given
    if isinstance(values, BaseArray):
        return values
    return np.asarray(list(values) if isinstance(values, set) else values)


def _is_on_nodes(values: Any, mesh: Mesh) -> bool:
    """Whether there is a value for each node of a higher order, of which the points come first."""
    return (
        len(values.shape) == 1
        and len(values) > mesh.num_points
        and all(shape.is_fixed for shape in mesh.topology.shapes)
        and len(values) == H1(mesh, max(mesh.order, 2)).size
    )


def _is_binary(values: Any, mesh: Mesh) -> bool:
    return not len(values) or {*extent(as_ids("ids", values, mesh.topology.device))} <= {0, 1}


@kernel(lanes=1)
def _put_signs(ids: Array, sides: Array | None, signs: Array) -> None:
    for i in range(len(ids)):
        signs[ids[i]] = -1 if sides is not None and sides[i] else 1


@kernel(lanes=1)
def _find_sides(signs: Array, ids: Array, sides: Array) -> None:
    for i in range(len(ids)):
        sides[i] = signs[ids[i]] < 0
