"""Arrays that are not in C order: strided, reversed, transposed, or the fields of records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack.compiler.signature import Records, Spec, array_spec
from tack.lang.tensors import MAX_COMPONENTS
from tack.lang.types import TYPES_BY_NAME, ElementType, shaped

SMALL = 2**31
"""An array with fewer scalars than this can be addressed with 32-bit offsets."""

SCALARS = {scalar.dtype: scalar for scalar in TYPES_BY_NAME.values()}


class Layout(NamedTuple):
    """Where an array's elements are. `address` is the first one's, and `strides` are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: Sequence[int]
    writable: bool
    device: str

    def span(self, itemsize: int) -> tuple[int, int]:
        """The lowest address, and the bytes from there to the end of the highest element."""
        if 0 in self.shape:
            return self.address, 0
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return self.address + sum(x for x in reaches if x < 0), sum(map(abs, reaches)) + itemsize

    @property
    def repeats(self) -> bool:
        """Whether several indices lead to one element, as after `np.broadcast_to`."""
        return 0 not in self.shape and any(
            n > 1 and not stride for n, stride in zip(self.shape, self.strides, strict=True)
        )


def describe_strided(element: ElementType, layout: Layout, flat: list[Any], step: int = 0) -> Spec:
    """A stride from one element to the next, or of `step` bytes, is compiled in."""
    strides = [stride * (n > 1) for n, stride in zip(layout.shape, layout.strides, strict=True)]
    scalar_size = element.scalar.stored.itemsize
    unit = math.gcd(scalar_size, layout.address, *strides)
    low, nbytes = layout.span(element.itemsize)
    flat += (low, nbytes, *layout.shape, (layout.address - low) // unit)
    flat += [stride // unit for stride in strides]
    known = tuple(x // unit if x == (step or element.itemsize) else None for x in strides)
    return array_spec(
        element,
        len(strides),
        layout.writable and not layout.repeats,
        nbytes < SMALL * unit,
        layout.device,
        known,
        unit if unit < scalar_size else 0,
    )


def describe_dtype(dtype: np.dtype[Any], layout: Layout, flat: list[Any], step: int = 0) -> Spec:
    """An array of any NumPy type. A structured one is an object with an array for each field."""
    if dtype.names:
        fields = [dtype.fields[name][:2] for name in dtype.names]  # type: ignore[index]
        if sum(type.itemsize for type, _ in fields) > _covered(fields):
            return ("refused", TypeError, "has fields that overlap: pass one field, as a[name]")
        members = (
            describe_dtype(
                type, layout._replace(address=layout.address + at), flat, step or dtype.itemsize
            )
            for type, at in fields
        )
        return ("object", Records, dtype.names, *members)
    scalar = SCALARS.get(dtype.base)
    is_small = len(dtype.shape) <= 2 and 0 < math.prod(dtype.shape) <= MAX_COMPONENTS
    if not (scalar and is_small) or (dtype.shape and scalar.is_complex):
        return refusal_of(dtype)
    return describe_strided(shaped(dtype.shape, scalar), layout, flat, step)


def _covered(fields: list[tuple[Any, ...]]) -> int:
    """How many bytes of a record belong to some field."""
    total = end = 0
    for start, stop in sorted((at, at + type.itemsize) for type, at in fields):
        total, end = total + max(stop - max(start, end), 0), max(end, stop)
    return total


def refusal_of(dtype: np.dtype[Any]) -> Spec:
    nearest = {"f": "f4" if dtype.itemsize < 8 else "f8", "c": "c16", "m": "i8", "M": "i8"}
    native = dtype.newbyteorder("=")
    usable = native if native in SCALARS else nearest.get(dtype.kind)
    advice = "pass an array of numbers"
    if usable:
        advice = f"make b = a.astype(np.{np.dtype(usable)}) and pass b, which also gets the results"
    return ("refused", TypeError, f"holds {dtype}, which kernels do not have: {advice}")
