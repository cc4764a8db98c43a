"""OpenCL C 1.2, for OpenCL itself and for Level Zero."""

from __future__ import annotations

from dataclasses import replace

from tack.codegen.c.dialect import Dialect

_PREAMBLE = """\
#pragma OPENCL FP_CONTRACT OFF
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef float f32;
#define f32_bits as_uint
#define bits_f32 as_float
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define f64_bits as_ulong
#define bits_f64 as_double
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
"""

_QUALIFIERS = "global local constant private generic kernel read_only write_only read_write uniform"
_TYPES = "half quad complex imaginary pipe vec_step"

OPENCL = Dialect(
    preamble=_PREAMBLE,
    keywords=frozenset(f"{_QUALIFIERS} {_TYPES} printf".split()),
    kernel="__kernel __attribute__((reqd_work_group_size({threads}, 1, 1))) void",
    function="static inline",
    table="__constant",
    shared="__local",
    in_global="__global ",
    in_shared="__local ",
    restrict="restrict",
    thread_id="get_local_id(0)",
    group_id="get_group_id(0)",
    barrier="barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    unroll="",
    f32_suffix="",
    popcount=("popcount", "popcount"),
    atomics={
        **{(op, "u32"): f"atomic_{op}" for op in ("add", "or", "xor", "min", "max")},
        **{(op, "i32"): f"atomic_{op}" for op in ("min", "max")},
        ("exchange", "u32"): "atomic_xchg",
        ("cas", "u32"): "atomic_cmpxchg",
        ("add", "u64"): "atom_add",
        ("exchange", "u64"): "atom_xchg",
        ("cas", "u64"): "atom_cmpxchg",
    },
    offset_bits=40,
    most_parameter_bytes=1024,
)

LEVEL_ZERO = replace(OPENCL, offset_bits=0)
"""Level Zero has real pointers."""
