"""The Metal Shading Language. It has no f64, and must be compiled with fast math off.

A kernel's arrays are addresses in its one bound structure. So there can be more of them than Metal
has binding slots, and they may overlap, which bound buffers may not.
"""

from __future__ import annotations

import math

from tack.codegen.c.dialect import Dialect

_ATOMICS = {
    **{(op, "u32"): f"atomic_fetch_{op}_explicit" for op in ("add", "or", "xor", "min", "max")},
    **{(op, "i32"): f"atomic_fetch_{op}_explicit" for op in ("min", "max")},
    ("exchange", "u32"): "atomic_exchange_explicit",
}

_TYPES = """\
#include <metal_stdlib>
using namespace metal;
#pragma METAL fp contract(off)
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef float f32;
typedef atomic_int atomic_i32; typedef atomic_uint atomic_u32;
#define f32_bits(x) as_type<u32>((f32)(x))
#define bits_f32(x) as_type<f32>((u32)(x))
#define hypot hypot_f32
static inline f32 hypot_f32(f32 a, f32 b) {
    if (isinf(a) || isinf(b)) return INFINITY;
    const f32 size = fmax(fabs(a), fabs(b));
    const int shift = size > 1e15f ? -70 : size < 1e-15f ? 100 : 0;
    a = ldexp(a, shift);
    b = ldexp(b, shift);
    return ldexp(sqrt(fma(a, a, b * b)), -shift);
}
"""

_UPDATE = """\
static inline {type} atomic_{op}_native({space} {type}* at, {type} value) {{
    return {native}(({space} atomic_{type}*)at, value, memory_order_relaxed);
}}
"""

# Metal's own may fail although the word is as expected. Float atomics are made of this one, since
# not all Apple silicon has them.
_COMPARE_AND_SWAP = """\
static inline u32 atomic_cas_native({space} u32* at, u32 expected, u32 value) {{
    u32 seen = expected;
    while (!atomic_compare_exchange_weak_explicit(({space} atomic_u32*)at, &seen, value,
           memory_order_relaxed, memory_order_relaxed) && seen == expected) {{}}
    return seen;
}}
"""


def _atomics_in(space: str) -> str:
    updates = (
        _UPDATE.format(op=op, type=type, native=native, space=space)
        for (op, type), native in _ATOMICS.items()
    )
    return "".join([*updates, _COMPARE_AND_SWAP.format(space=space)])


_SPACES = "device constant thread threadgroup threadgroup_imageblock ray_data object_data"
_STAGES = "kernel vertex fragment visible"

METAL = Dialect(
    preamble=_TYPES + _atomics_in("device") + _atomics_in("threadgroup"),
    keywords=frozenset(f"{_SPACES} {_STAGES} half bfloat metal mem_flags".split()),
    kernel="[[max_total_threads_per_threadgroup({threads})]] kernel void",
    function="static inline",
    table="constant",
    shared="threadgroup",
    in_global="device ",
    in_shared="threadgroup ",
    in_private="thread ",
    restrict="",
    thread_id="tack_member",
    group_id="tack_group",
    barrier="threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)",
    unroll="",
    f32_suffix="",
    popcount=("popcount", "popcount"),
    atomics={(op, type): f"atomic_{op}_native" for op, type in (*_ATOMICS, ("cas", "u32"))},
    offset_bits=0,
    most_parameter_bytes=math.inf,
    signature="constant {} [[buffer(0)]], u32 tack_member [[thread_position_in_threadgroup]], "
    "u32 tack_group [[threadgroup_position_in_grid]]",
    lacks=frozenset(("cbrt", "erf", "erfc", "expm1", "gamma", "lgamma", "log1p")),
)
