"""A field: a space, and an array with one element for each of its values."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, Device, array
from tack.algorithms.inputs import check_real
from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.computed import ComputedArray
from tack.arrays.inputs import numbers
from tack.dataset.fields.boundary_values import BoundaryValues, with_nan
from tack.dataset.fields.operators import Operators
from tack.dataset.fields.spaces import Constant, Space, Values
from tack.dataset.views.launch import Viewed
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType, ScalarType, TensorType, f32, f64, shaped
from tack.notices import warn
from tack.runtime.devices import backend_of


class Field(Viewed, Operators):
    """Numbers, vectors or matrices on a mesh.

    Operators and comparisons work by component, with fields and with numbers. Their result is lazy:
    one kernel computes it where it is read, and assigning it to `data.fields` stores it.

    Args:
        space: Where the values sit, such as `H1(data)` for points or `Constant(data)` for cells.
        values: `(n,)`, `(n, k)` or `(n, rows, columns)`. On a grid the first axes may instead be
            the grid's, as `(nz, ny, nx)`. A Tack array is shared, and anything else is copied.
        boundary: For a field on cells, its values on boundary faces. It is a dictionary
            from sets of faces to one value, or to one for each member in rising order. Or it is a
            field on the faces, in which NaN stands for no value.
        units: Text such as "K" or "m s-1", for colour bars and tables. Filters that carry the field
            keep it. What is computed from a field has none, and nothing is ever converted.

    >>> import tack.dataset as td
    >>> space = td.H1(td.uniform_grid((3, 2)))
    >>> td.Field(space, space.positions()[:, :2])
    Field(vec2(f32) on H1(6 points))
    """

    _units = ""

    def __init__(self, space: Space, values: Any, *, boundary: Any = None, units: str = "") -> None:
        if not isinstance(units, str):
            raise TypeError(f'units are text, such as "m s-1", not {units!r}')
        if not isinstance(space, Space):
            advice = ": make a Field for each piece, in a list" if isinstance(space, tuple) else ""
            raise TypeError(
                f"space must be a space such as H1(data), not {type(space).__name__}{advice}"
            )
        self._space, self._units = space, units
        self._values = as_elements(values, space.size, _grid_shape(space), space.topology.device)
        if self._values is None:
            raise ValueError(
                f"a field on {space.size:,} {space.entities} needs a value for each, "
                f"but these values have the shape {tuple(np.shape(values))}"
            )
        self.sparse_boundary = None if boundary is None else self._checked_boundary(boundary)

    @property
    def space(self) -> Space:
        """Where the values sit."""
        return self._space

    @property
    def values(self) -> Any:
        """A one-dimensional array on the mesh's device, stored or computed."""
        return self._values

    @property
    def units(self) -> str:
        """The units of the values, or "" if they are not known."""
        return self._units

    def with_units(self, units: str) -> Field:
        """The same values, said to be in these units."""
        return Field(self._space, self._values, boundary=self.sparse_boundary, units=units)

    @property
    def boundary(self) -> Field | None:
        """The boundary values, if it has any, as floats on the faces that are NaN elsewhere."""
        if self.sparse_boundary is None:
            return None
        return Field(Values(self._space.mesh, "faces"), self.sparse_boundary, units=self.units)

    def numpy(self) -> npt.NDArray[Any]:
        """A copy of the values on the host."""
        return np.asarray(self._values)

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        return np.asarray(self._values, dtype)

    def __repr__(self) -> str:
        return f"Field({self.values.dtype} on {self._space!r}{self.boundary_text()})"

    def _repr_html_(self) -> str:
        ends = {"least": self._values.min, "greatest": self._values.max} if self._space.size else {}
        return html_table(repr(self), [(name, str(end())) for name, end in ends.items()])

    def _apply(self, name: str, *operands: Any) -> Any:
        from tack.dataset.fields.expressions import apply

        return apply(name, *operands)

    def boundary_text(self) -> str:
        """The words that a description adds for boundary values and units, if there are any."""
        count = 0 if self.sparse_boundary is None else len(self.sparse_boundary.faces)
        return f" and {count:,} boundary faces" * bool(count) + f", in {self.units}" * bool(
            self.units
        )

    def transformed(self, function: Callable[[Any], Any], space: Space | None = None) -> Field:
        """A function of an array, applied to the values and to the boundary values.

        Args:
            space: The field's space on another mesh, which must number its faces alike.
        """
        space, boundary = space or self._space, self.sparse_boundary
        if boundary is not None:
            faces = boundary.faces.to_device(space.topology.device)
            boundary = BoundaryValues(faces, function(self.stored_boundary_values()), len(boundary))
        return Field(space, function(self._values), boundary=boundary, units=self.units)

    def astype(self, dtype: ElementType) -> Field:
        """The field with its values in another type."""
        values = self._values.astype(dtype)
        return Field(self._space, values, boundary=self.sparse_boundary, units=self.units)

    def stored_boundary_values(self) -> Array:
        """The boundary values that there are, in the field's own type."""
        assert self.sparse_boundary is not None
        stored, dtype = self.sparse_boundary.stored, self._values.dtype
        return stored if stored.dtype == dtype else stored.astype(dtype)

    def _checked_boundary(self, given: Any) -> BoundaryValues | None:
        mesh, dtype = self._space.mesh, with_nan(self._values.dtype, self._values.device)
        if not isinstance(self._space, Constant):
            raise ValueError(
                f"only a field on cells has boundary values, not one on {self._space.entities}"
            )
        if isinstance(given, Mapping):
            found = BoundaryValues.on_patches(given, mesh, dtype) if given else None
        elif isinstance(given, Field):
            if given.space != Values(mesh, "faces") or given.values.dtype.shape != dtype.shape:
                raise ValueError(f"boundary must be {dtype} on this mesh's faces, not {given!r}")
            found = BoundaryValues.among(given.values)
        elif isinstance(given, BoundaryValues):
            found = given
        else:
            raise TypeError(
                "boundary must be a dictionary from sets of faces to values, or a field on faces, "
                f"not {type(given).__name__}"
            )
        if found is None or not len(found.faces):
            return None
        return found if found.dtype == dtype else found.holding(found.stored.astype(dtype))

    def view(self, entities: Any) -> Any:
        """The field as a kernel that visits these entities gets it."""
        return self._space.view(self._values, entities)


def with_units_shown(name: str, units: str) -> str:
    """What a colour bar, an axis or a column is called. The units "1" are a pure number's."""
    return name if units in ("", "1") else f"{name} [{units}]".lstrip()


def html_table(caption: str, rows: list[tuple[str, str]]) -> str:
    cells = (f"<tr><th>{html.escape(a)}</th><td>{html.escape(b)}</td></tr>" for a, b in rows)
    return f"<p><b>{html.escape(caption)}</b></p><table>{''.join(cells)}</table>"


def moved(name: str, values: Any, device: Device) -> Any:
    """Values on another device, as f32 if it has no f64."""
    if values.dtype.scalar is not f64 or backend_of(device).supports_f64:
        return values.to_device(device)
    warn(f"the device {device} has no f64, so {name} is narrowed to f32")
    if isinstance(values, UniformCoordinates):
        return values.transformed(np.eye(3), 0, f32, device)
    if isinstance(values, CartesianProduct):
        axes = (values.x, values.y, values.z)
        return CartesianProduct(*(array(axis, f32).to_device(device) for axis in axes))
    return array(values, shaped(values.dtype.shape, f32)).to_device(device)


def widest_float(device: Device) -> ScalarType:
    return f64 if backend_of(device).supports_f64 else f32


def _from_host(values: Any, device: Device) -> Array:
    """Python's floats keep all their digits, which map coordinates and times need."""
    given = numbers(values)
    is_wide = given.dtype == np.float64 and not hasattr(values, "dtype")
    if is_wide:
        return array(given, widest_float(device), device=device)
    return array(values, device=device)


def as_elements(values: Any, count: int, grid: tuple[int, ...], device: Device) -> Any:
    """`values` as a device's array of `count` elements, or None if their shape does not fit."""
    values = values.values if isinstance(values, Field) else values
    if not isinstance(values, Array | ComputedArray):
        values = _from_host(values, device)
    check_real("a mesh's values", values)
    if values.device != device:
        raise ValueError(
            f"the values are on {values.device} and the mesh on {device}: use to_device()"
        )
    if isinstance(values, ComputedArray):
        return values if len(values) == count else None
    if values.shape == (count,) and values.dtype.shape != (1,):
        return values
    components = _components(values.shape, count, grid)
    if components is None or len(components := components + values.dtype.shape) > 2:
        return None
    scalar = values.dtype.scalar
    scalars = values.view(scalar)
    if components in ((), (1,)):
        return scalars.reshape(count)
    return scalars.reshape(count, *components).view(TensorType(components, scalar))


def fits(shape: tuple[int, ...], space: Space) -> bool:
    """Whether this shape has a number, a vector or a matrix for each place in a space."""
    components = _components(shape, space.size, _grid_shape(space))
    return components is not None and len(components) <= 2


def _components(
    shape: tuple[int, ...], count: int, grid: tuple[int, ...]
) -> tuple[int, ...] | None:
    """The axes after those that count the elements, or None if no axes do that."""
    if grid and shape[: len(grid)] == grid:
        return shape[len(grid) :]
    return shape[1:] if shape[:1] == (count,) else None


def as_labels(noun: str, given: Any, mesh: Mesh, on: str, dtype: ScalarType) -> Any:
    """One integer of `dtype` for each of a mesh's "points" or "cells". None stays None."""
    if given is None:
        return None
    count = mesh.count(on)
    labels = as_elements(given, count, (), mesh.topology.device)
    if labels is None or labels.dtype.shape or (labels.dtype.is_float and count):
        raise ValueError(f"{noun} are one integer for each of the {count:,} {on}")
    return labels if labels.dtype is dtype else labels.astype(dtype)


def _grid_shape(space: Space) -> tuple[int, ...]:
    """The shape that a NumPy array of a grid's values has: slowest axis first."""
    is_plain = space.entities in ("points", "cells")
    return space.topology.array_shape(space.entities) if is_plain else ()
