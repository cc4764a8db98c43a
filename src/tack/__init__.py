"""Tack compiles Python functions into parallel kernels, and does visualization with them.

>>> @tack.kernel
... def dot(x, y):
...     total = 0.0
...     for i in range(len(x)):
...         total += x[i] * y[i]
...     return total
>>> dot(tack.array([1.0, 2.0]), tack.array([3.0, 4.0]))
11.0
"""

import importlib
from typing import TYPE_CHECKING, TypeAlias

from tack import math
from tack.arrays.array import Array, copyto
from tack.arrays.creation import (
    arange,
    array,
    concat,
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from tack.arrays.sharing import array_from_ptr, from_dlpack
from tack.arrays.textures import texture3d
from tack.lang.compaction import block_compress
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.errors import CompileError, UnsupportedError
from tack.lang.intrinsics import (
    atomic_add,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xor,
    barrier,
    bitcast,
    block_max,
    block_min,
    block_sum,
    group_id,
    local_array,
    ndindex,
    select,
    serial,
    shared,
    shared_like,
    thread_id,
)
from tack.lang.tensors import Matrix, Vector, identity, mat, mat2, mat3, mat4, vec, vec2, vec3, vec4
from tack.runtime.devices import (
    Device,
    device,
    device_count,
    get_default_device,
    release_memory,
    set_default_device,
    sync,
)
from tack.runtime.kernel import inspect_kernel as inspect
from tack.runtime.kernel import kernel
from tack.runtime.profiling import Profile, profile
from tack.runtime.settings import set_debug

if TYPE_CHECKING:
    from tack import algorithms as algorithms
    from tack import arrays as arrays
    from tack import dataset as dataset
    from tack import interop as interop
    from tack import io as io
    from tack import live as live
    from tack import random as random
    from tack import rendering as rendering

    # To a type checker a kernel's numbers are Python's, so `x: tack.f32` and `tack.u8(x)` pass.
    bool_: TypeAlias = bool
    i8: TypeAlias = int
    u8: TypeAlias = int
    i16: TypeAlias = int
    u16: TypeAlias = int
    i32: TypeAlias = int
    u32: TypeAlias = int
    i64: TypeAlias = int
    u64: TypeAlias = int
    f32: TypeAlias = float
    f64: TypeAlias = float
    c64: TypeAlias = complex
    c128: TypeAlias = complex
else:
    from tack.lang.types import bool_, c64, c128, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64

    _HIGHER_LAYERS = ("algorithms", "dataset", "interop", "io", "live", "random", "rendering")

    def __getattr__(name: str) -> object:
        """The higher layers are imported when they are first used."""
        if name in _HIGHER_LAYERS:
            return importlib.import_module(f"tack.{name}")
        raise AttributeError(f"module 'tack' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "arrays", *_HIGHER_LAYERS]


__all__ = [
    "Array",
    "CompileError",
    "Device",
    "Matrix",
    "Profile",
    "UnsupportedError",
    "Vector",
    "arange",
    "array",
    "array_from_ptr",
    "atomic_add",
    "atomic_cas",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xor",
    "barrier",
    "bitcast",
    "block_compress",
    "block_max",
    "block_min",
    "block_sum",
    "bool_",
    "c64",
    "c128",
    "concat",
    "constant",
    "copyto",
    "device",
    "device_class",
    "device_count",
    "empty",
    "empty_like",
    "f32",
    "f64",
    "from_dlpack",
    "full",
    "full_like",
    "func",
    "get_default_device",
    "group_id",
    "i8",
    "i16",
    "i32",
    "i64",
    "identity",
    "inspect",
    "kernel",
    "local_array",
    "mat",
    "mat2",
    "mat3",
    "mat4",
    "math",
    "ndindex",
    "ones",
    "ones_like",
    "profile",
    "release_memory",
    "select",
    "serial",
    "set_debug",
    "set_default_device",
    "shared",
    "shared_like",
    "sync",
    "texture3d",
    "thread_id",
    "u8",
    "u16",
    "u32",
    "u64",
    "vec",
    "vec2",
    "vec3",
    "vec4",
    "zeros",
    "zeros_like",
]
