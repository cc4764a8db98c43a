"""The layouts of views. NumPy works them out, on an array at an address that is never read."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from tack.arrays.dlpack import DeviceView
from tack.arrays.inputs import position
from tack.runtime.layouts import Layout

_NOWHERE = 2**40


def in_c_order(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides = [itemsize]
    for extent in shape[:0:-1]:
        strides.insert(0, strides[0] * extent)
    return tuple(strides[: len(shape)])


def is_in_c_order(layout: Layout, itemsize: int) -> bool:
    pairs = zip(layout.strides, in_c_order(layout.shape, itemsize), strict=True)
    return 0 in layout.shape or all(
        a == b or n == 1 for n, (a, b) in zip(layout.shape, pairs, strict=True)
    )


def indexed(layout: Layout, index: Any) -> Layout:
    """That of the view that integers, slices, None and `...` select."""
    keys = index if isinstance(index, tuple) else (index,)
    count = sum(key is not None and key is not ... for key in keys)
    if count > len(layout.shape):
        raise IndexError(f"{count} indices for an array of {len(layout.shape)} dimension(s)")
    axis = 0
    for key in keys:
        if not (key is None or key is ... or isinstance(key, slice)):
            position(key, axis, layout.shape)
        axis += len(layout.shape) - count if key is ... else key is not None
    has_gap = any(key is ... for key in keys)
    return _layout_of(_ghost(layout)[keys if has_gap else (*keys, ...)], layout)


def transposed(layout: Layout, axes: tuple[Any, ...]) -> Layout:
    return _layout_of(_ghost(layout).transpose(*axes), layout)


def _ghost(layout: Layout) -> DeviceView:
    interface = {
        "shape": layout.shape,
        "strides": tuple(layout.strides),
        "typestr": "|u1",
        "data": (_NOWHERE, True),
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface)).view(DeviceView)


def _layout_of(ghost: Any, whole: Layout) -> Layout:
    moved = ghost.ctypes.data - _NOWHERE if ghost.size else 0
    return whole._replace(address=whole.address + moved, shape=ghost.shape, strides=ghost.strides)
