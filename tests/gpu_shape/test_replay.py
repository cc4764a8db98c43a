"""The replay's warp operations and bit operations, against NumPy."""

import numpy as np
import pytest

from tack.runtime.backends.cuda import CudaBackend
from tests.gpu_shape import ptx
from tests.gpu_shape.replay import Memory, Workgroup
from tests.gpus import start_or_skip

pytestmark = pytest.mark.backends("cuda")

THREADS, START = 64, 2**40
X = np.random.default_rng(0).integers(0, 2**32, 8 * THREADS, np.uint32)
A, B, T = X[:THREADS], X[THREADS : 2 * THREADS], np.arange(THREADS)
LANE = T % 32


def replay(body):
    """The requests, and the `r` that each thread ends with."""
    start_or_skip("cuda")
    source = f"""extern "C" __global__ void k(unsigned* x) {{
        unsigned t = threadIdx.x, a = x[t], b = x[64 + t], r = 0; {body}; x[448 + t] = r; }}"""
    entry, data = (
        ptx.Entry(CudaBackend.compiler_for("sm_90").disassemble(source, "k", ""), "k"),
        X.copy(),
    )
    memory = Memory(entry, THREADS, START.to_bytes(8, "little"), lambda _: (START, data.view("u1")))
    return Workgroup(entry, memory, 0, 1, THREADS).run(), data[448:]


def assembly(text):
    return f'asm("{text};" : "=r"(r) : "r"(a), "r"(b))'


RESULTS = {
    "r = __shfl_sync(~0u, a, 5, 16)": A[T // 16 * 16 + 5],
    "r = __shfl_up_sync(~0u, a, 3)": A[T - 3 * (LANE >= 3)],
    "r = __shfl_down_sync(~0u, a, 3)": A[T + 3 * (LANE < 29)],
    "r = __shfl_xor_sync(~0u, ~0ull << 32 & (long long)a << 32 | b, 6) >> 32": A[T ^ 6],
    "r = __ballot_sync(~0u, a & 1)": np.packbits(A & 1, bitorder="little").view("u4")[T // 32],
    "if (t & 1) r = __shfl_xor_sync(0xAAAAAAAA, a, 2)": A[T ^ 2] * (T & 1),
    "__shared__ unsigned s[64]; s[t] = a; __syncwarp(); r = s[t ^ 1]": A[T ^ 1],
    "__shared__ unsigned s[64]; if (b & 1) s[t] = a / b; else s[t] = a % b;"
    "__syncthreads(); r = s[63 - t]": np.where(B & 1, A // B, A % B)[::-1],
    "uint4 v = ((uint4*)x)[t]; r = v.x ^ v.w": X[:256:4] ^ X[3:256:4],
    "atomicMax(x + 200, a); __syncthreads(); r = ((volatile unsigned*)x)[200]": max(*A, X[200]),
    "r = __byte_perm(a, b, 0x4501)": A.byteswap() >> 16 | B.byteswap() & 0xFFFF0000,
    "r = __funnelshift_l(a, b, 7) + __clz(1 << t % 32)": (B << 7 | A >> 25) + 31 - LANE,
    assembly("lop3.b32 %0, %1, %2, 255, 0x6A"): A & B ^ 255,
    assembly("bfe.s32 %0, %1, 8, 8"): (A >> 8).astype("i1").astype("u4"),
    assembly("bfi.b32 %0, %1, %2, 8, 4"): B & 0xFFFFF0FF | (A & 15) << 8,
}


@pytest.mark.parametrize("body", RESULTS)
def test_the_replay_computes_what_cuda_does(body):
    assert (replay(body)[1] == RESULTS[body]).all()


@pytest.mark.parametrize(
    ("body", "sectors", "is_streaming"),
    [
        ("uint4 v = ((uint4*)x)[t]; r = v.x ^ v.y ^ v.z ^ v.w", 4, True),
        ("uint4 v = ((uint4*)x)[2 * t]; r = v.x ^ v.y ^ v.z ^ v.w", 8, True),
        ("r = x[(__shfl_xor_sync(~0u, a, 1) > 0) * 8 + t]", 4, False),
        ("__shared__ int s; if (!t) s = a > 0; __syncthreads(); r = x[8 * s + t]", 4, False),
        (
            "__shared__ int s; if (!t) s = atomicAdd(x + 200, 1) > 0;"
            "__syncthreads(); r = x[8 * s + t]",
            4,
            True,
        ),
    ],
)
def test_the_last_load_is_measured(body, sectors, is_streaming):
    loads = [request for request in replay(body)[0] if request.instruction.name == "ld"]
    assert loads[-1][2:] == (sectors, is_streaming)
