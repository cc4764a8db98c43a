"""Turning vectors and tensors with their mesh.

A turn is linear in a value's components, whatever they stand for. So the host works out one matrix
for each field, and one kernel multiplies the values by it.
"""

from __future__ import annotations

import math
import re
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from tack import Array, empty, kernel, vec
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.topology.averaging import float_type
from tack.dataset.views.vectors import length, unit
from tack.lang.types import shaped

Matrix: TypeAlias = npt.NDArray[np.float64]

_LAYOUTS = {
    (2,): "x y",
    (3,): "x y z",
    (4,): "xx yy zz xy",
    (6,): "xx yy zz xy yz xz",
    (9,): "xx xy xz yx yy yz zx zy zz",
    (2, 2): "xx xy yx yy",
    (3, 3): "xx xy xz yx yy yz zx zy zz",
}
"""What the components stand for, by a value's shape."""

_SYMMETRIC = (4,), (6,)
_IN_SPACE = {(2,): (3,), (4,): (6,), (2, 2): (3, 3)}
"""The shape that a value needs once it has left the xy plane."""

_ROUNDING = 1e-14

# Each pattern is searched for in a name's `_words`.
_NO_DIRECTION = re.compile(
    r"^(?!.*grad).*(rgba?|colou?rs?|\b(t|tex|texture) ?coord\w*|eigenvalues|principal.* values)\b"
    r"|^(?!.*(grad|dir|vec|axis|axes|\d|max|min|mid)).*\bprincipals?\b"
)
_TENSOR = re.compile(r"stress|strain|sigma|epsilon|tensor")
_NORMAL = re.compile(r"normals?( vectors?)?$")
_AXIAL = re.compile(r"\b(vorticity|vort|curl|omega)\b")


def can_turn(values: AnyArray) -> bool:
    return values.dtype.shape in _LAYOUTS


def seems_directed(name: str, values: AnyArray) -> bool:
    """Whether a field is taken for vectors or tensors when nobody has said."""
    words = _words(name)
    if values.dtype.shape == (4,) and not _TENSOR.search(words):
        return False  # Four components may as well be a quaternion, weights or a colour.
    return can_turn(values) and values.dtype.scalar.is_float and not _NO_DIRECTION.search(words)


def turned(name: str, values: AnyArray, linear: Matrix) -> AnyArray:
    """A field's values on a mesh that a 3×3 matrix has mapped."""
    shape, rotation = values.dtype.shape, _rotation_in(linear)
    handedness = np.sign(np.linalg.det(rotation))
    if shape in ((2,), (3,)) and _AXIAL.search(_words(name)):
        return _mapped(values, handedness * rotation)
    if shape in ((2,), (3,)) and _NORMAL.search(_words(name)):
        # The cofactors are a multiple of the inverse transpose, which a flattening matrix lacks.
        rows = linear / (abs(linear).max() or 1)
        cofactors = handedness * np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]])
        cofactors /= np.linalg.norm(cofactors, 2) or 1
        if abs(cofactors - rotation).max() > _ROUNDING:
            normals = _mapped(values, cofactors)
            if normals is not values:
                _restore_lengths(values, normals)
            return normals
    return _mapped(values, rotation)


def widened(values: AnyArray, shape: tuple[int, ...]) -> AnyArray:
    """Values that have not turned, as floats of the shape that turning gave to others."""
    if shape == values.dtype.shape:
        return values.astype(float_type(values.dtype))
    return _mapped(values, np.eye(3), in_space=True)


def _words(name: str) -> str:
    """`cellNormals_2` gives "cell normals"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.removesuffix("_cells"))
    return " ".join(words).lower()


def _rotation_in(linear: Matrix) -> Matrix:
    """The nearest rotation or reflection, which is the polar decomposition's orthogonal factor."""
    left, stretches, right = np.linalg.svd(linear)
    # Along the directions that the matrix flattens, any would do: choose the least turn.
    if (is_flat := stretches <= _ROUNDING * stretches[0]).any():
        first, _, second = np.linalg.svd(left[:, is_flat].T @ right[is_flat].T)
        left[:, is_flat] = left[:, is_flat] @ first @ second
    return np.asarray(left @ right)


def _mapped(values: AnyArray, matrix: Matrix, *, in_space: bool = False) -> AnyArray:
    """`matrix @ v` of vectors, and `matrix @ t @ matrix.T` of tensors."""
    shape = values.dtype.shape
    leaves_plane = in_space or abs(matrix[2, :2]).max() > _ROUNDING
    new_shape = _IN_SPACE.get(shape, shape) if leaves_plane else shape
    old, new = _basis(shape), _basis(new_shape)
    action = matrix if len(old) == 3 else np.kron(matrix, matrix)
    weights = (new / new.sum(axis=0)).T @ action @ old
    weights[abs(weights) < _ROUNDING] = 0
    if new_shape == shape and abs(weights - np.eye(len(weights))).max() < _ROUNDING:
        return values
    scalar = float_type(values.dtype).scalar
    out = empty(len(values), shaped(new_shape, scalar), device=values.device)
    flat = out.view(scalar).reshape(len(out), math.prod(new_shape)).view(vec(len(weights), scalar))
    _multiply(tuple(map(tuple, weights.tolist())), values, flat)
    return out


def _basis(shape: tuple[int, ...]) -> Matrix:
    """A column for each component: its unit vector, or the nine entries of its unit tensor."""
    columns = []
    for axes in _LAYOUTS[shape].split():
        element = np.zeros((3,) * len(axes))
        element[tuple(map("xyz".index, axes))] = 1
        columns.append((np.maximum(element, element.T) if shape in _SYMMETRIC else element).ravel())
    return np.transpose(columns)


@kernel
def _multiply(weights: Any, values: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = weights @ out.dtype.scalar([*numbers_in(values[i])])


@kernel
def _restore_lengths(old: Array, new: Array) -> None:
    for i in range(len(new)):
        if any(new[i] != 0):
            new[i] = unit(new[i]) * length(new.dtype.scalar(old[i]))
