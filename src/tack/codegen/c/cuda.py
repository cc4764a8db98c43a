"""CUDA C as NVRTC and hipRTC take it, with no headers. Their options must turn off fusing."""

from __future__ import annotations

from dataclasses import replace

from tack.codegen.c.dialect import Dialect, Subgroups

_PREAMBLE = """\
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#define f32_bits(x) __float_as_uint(x)
#define bits_f32(x) __uint_as_float(x)
#define f64_bits(x) ((u64)__double_as_longlong(x))
#define bits_f64(x) __longlong_as_double((i64)(x))
"""

_ON_BITS = {
    "add": "atomicAdd",
    "or": "atomicOr",
    "xor": "atomicXor",
    "exchange": "atomicExch",
    "cas": "atomicCAS",
}

CUDA = Dialect(
    preamble=_PREAMBLE,
    keywords=frozenset(("blockDim", "gridDim", "warpSize")),
    kernel='extern "C" __global__ void __launch_bounds__({threads})',
    function="static __device__ inline",
    table="static __device__ const",
    shared="__shared__",
    in_global="",
    in_shared="",
    restrict="__restrict__",
    thread_id="threadIdx.x",
    group_id="blockIdx.x",
    barrier="__syncthreads()",
    unroll="#pragma unroll {}",
    f32_suffix="f",
    popcount=("__popc", "__popcll"),
    atomics={
        **{(op, type): name for op, name in _ON_BITS.items() for type in ("u32", "u64")},
        **{("add", type): "atomicAdd" for type in ("f32", "f64")},
        **{
            (op, type): f"atomic{op.title()}"
            for op in ("min", "max")
            for type in ("i32", "u32", "i64", "u64")
        },
    },
    offset_bits=0,
    most_parameter_bytes=4096,
    subgroups=Subgroups("__shfl_sync(~0u, {}, {})", "__ballot_sync(~0u, {})", "__syncwarp()"),
    volatile_is_atomic=True,
    alignment=16,
)

HIP = replace(
    CUDA,
    keywords=CUDA.keywords | {"launch_bounds_impl0", "launch_bounds_impl1"},
    alignment=0,
    # A wavefront has 32 or 64 lanes, which run in step.
    subgroups=Subgroups(
        "__shfl({}, {}, 32)",
        "(u32)(__ballot({}) >> (__lane_id() & 32))",
        '__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"); __builtin_amdgcn_wave_barrier(); '
        '__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront")',
    ),
)
