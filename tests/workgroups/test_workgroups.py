"""Kernels written the way GPU programmers write them, against NumPy."""

import numpy as np
import pytest

import tack
from tack.lang.types import SCALAR_TYPES
from tests.support import load

TILE = tack.constant(64)


@pytest.mark.quick
def test_ids_count_through_consecutive_iterations(workgroup_backend):
    @tack.kernel
    def ids(out):
        for i in range(3, 3 + len(out)):
            out[i - 3] = [tack.group_id(), tack.thread_id()]

    out = tack.empty(1024, tack.vec2(tack.i32))
    ids(out)
    assert out.numpy().tolist() == [list(divmod(i, 256)) for i in range(1024)]


def test_a_group_runs_across_the_rows_of_ndindex(workgroup_backend):
    @tack.kernel(workgroup_size=12)
    def sums(x, out):
        for i, j, k in tack.ndindex(*x.shape):
            out[i, j, k] = tack.block_sum(x[i, j, k])

    x = np.arange(3 * 4 * 5, dtype=np.int32).reshape(3, 4, 5) ** 2
    out = tack.empty(x.shape, tack.i32)
    sums(tack.array(x), out)
    assert out.numpy().ravel().tolist() == x.reshape(-1, 12).sum(1).repeat(12).tolist()


@pytest.mark.quick
def test_tree_reduction_with_a_loop_around_barriers(workgroup_backend):
    @tack.kernel
    def partial_sums(x, out):
        tile = tack.shared(tack.i32, 256)
        for i in range(len(x)):
            t = tack.thread_id()
            tile[t] = x[i]
            tack.barrier()
            stride = 128
            while stride > 0:
                if t < stride:
                    tile[t] += tile[t + stride]
                tack.barrier()
                stride //= 2
            if t != 0:
                continue
            out[tack.group_id()] = tile[0]

    x = np.random.default_rng(1).integers(-1000, 1000, 256 * 300, dtype=np.int32)
    out = tack.empty(300, tack.i32)
    partial_sums(tack.array(x), out)
    assert out.numpy().tolist() == x.reshape(-1, 256).sum(1).tolist()


def test_scan_in_a_helper_with_its_own_shared_memory(workgroup_backend):
    @tack.func
    def block_scan(value):
        tile, t, reach = tack.shared(tack.i32, TILE), tack.thread_id(), 1
        tile[t] = value
        while reach < TILE:
            tack.barrier()
            earlier = tile[t - reach] if t >= reach else 0
            tack.barrier()
            tile[t] += earlier
            reach *= 2
        return tile[t]

    @tack.kernel(workgroup_size=TILE)
    def twice(x):
        for i in range(len(x)):
            x[i] = block_scan(block_scan(x[i]))

    values = np.random.default_rng(2).integers(0, 9, (7, TILE), dtype=np.int32)
    x = tack.array(values.ravel())
    twice(x)
    assert x.numpy().tolist() == values.cumsum(1).cumsum(1).ravel().tolist()


def test_tiled_forces_with_shared_vectors(workgroup_backend):
    @tack.kernel(workgroup_size=TILE)
    def forces(x, out):
        for i in range(len(x)):
            tile = tack.shared(tack.vec3(), TILE)
            force = tack.vec3(0.0)
            for start in range(0, len(x), TILE):
                tile[tack.thread_id()] = x[start + tack.thread_id()]
                tack.barrier()
                for j in range(TILE):
                    d = tile[j] - x[i]
                    force += d / (d.norm_sqr() + 0.1)
                tack.barrier()
            out[i] = force

    x = np.random.default_rng(3).random((5 * TILE, 3), dtype=np.float32)
    out = tack.empty(len(x), tack.vec3())
    forces(tack.array(x, tack.vec3()), out)
    d = x[None].astype(float) - x[:, None]
    expected = (d / ((d * d).sum(-1, keepdims=True) + 0.1)).sum(1)
    np.testing.assert_allclose(out.numpy(), expected, atol=1e-3)


def test_shared_memory_starts_zeroed_and_takes_atomics(workgroup_backend):
    @tack.kernel
    def histograms(keys, out):
        for i in range(len(keys)):
            bins = tack.shared(tack.u32, 16)
            tack.atomic_add(bins, keys[i], 1)
            tack.barrier()
            if tack.thread_id() < 16:
                out[tack.group_id(), tack.thread_id()] = bins[tack.thread_id()]

    keys = np.random.default_rng(4).integers(0, 16, (40, 256), dtype=np.int32)
    out = tack.empty((40, 16), tack.u32)
    histograms(tack.array(keys.ravel()), out)
    assert out.numpy().tolist() == [np.bincount(row, minlength=16).tolist() for row in keys]


@pytest.mark.parametrize("dtype", SCALAR_TYPES)
def test_block_reductions_of_every_type(workgroup_backend, dtype):
    if dtype not in workgroup_backend.supported_dtypes:
        pytest.skip(f"{workgroup_backend.name} does not have {dtype}")

    @tack.kernel(workgroup_size=21)
    def reduce(x, out):
        for i in range(len(x)):
            out[i] = [tack.block_sum(x[i]), tack.block_min(x[i]), tack.block_max(x[i])]

    x = np.random.default_rng(5).integers(-100, 100, (3, 21)).astype(dtype.dtype)
    out = tack.empty(x.size, tack.vec3(dtype))
    reduce(tack.array(x.ravel()), out)
    expected = np.stack([x.sum(1, dtype=x.dtype), x.min(1), x.max(1)], 1).repeat(21, 0)
    assert out.numpy().tolist() == expected.tolist()


def test_block_results_and_read_only_loads_may_steer_barriers(workgroup_backend):
    @tack.kernel(workgroup_size=8)
    def halvings(x, rounds, out):
        total = 0
        for i in range(len(x)):
            value, count = x[i], 0
            while tack.block_max(value) > 1:
                value //= 2
                count += 1
            for _ in range(rounds[tack.group_id()]):
                count += tack.block_sum([value, 1]).y
            out[i] = count
            total += count
        return total

    x = np.array([1] * 8 + [3] * 7 + [40], np.int32)
    out = tack.empty(16, tack.i32)
    assert halvings(tack.array(x), tack.array([2, 1]), out) == 8 * 16 + 8 * 13
    assert out.numpy().tolist() == [16] * 8 + [13] * 8


def test_an_incomplete_group_is_refused_before_anything_runs(workgroup_backend):
    @tack.kernel
    def mark(out):
        for i in range(len(out)):
            out[i] = 1 + tack.thread_id()

    out = tack.zeros(300)
    with pytest.raises(ValueError, match=r"mark was launched with 300 iterations.* 256"):
        mark(out)
    mark(out[:0])
    assert not out.numpy().any()


def test_a_bad_index_ends_a_loop_that_the_group_votes_on(workgroup_backend):
    @tack.kernel(workgroup_size=32)
    def walk(links, lengths):
        for i in range(len(lengths)):
            at = i
            while tack.block_max(at) >= 0:
                if at >= 0:
                    at, lengths[i] = links[at], lengths[i] + 1

    links, lengths = tack.array([*range(1, 64), -1]), tack.zeros(64, tack.i32)
    walk(links, lengths)
    assert lengths.numpy().tolist() == list(range(64, 0, -1))
    links[40] = 999
    with pytest.raises(IndexError, match="index 999"):
        walk(links, lengths)


def test_debug_mode_checks_shared_memory(workgroup_backend):
    @tack.kernel(workgroup_size=32)
    def shift(x, by):
        for i in range(len(x)):
            tile = tack.shared(tack.f32, 32)
            tile[tack.thread_id()] = x[i]
            tack.barrier()
            value = tile[tack.thread_id() ^ by]
            tack.barrier()
            x[i] = value

    tack.set_debug(True)
    x = tack.arange(64, dtype=tack.f32)
    shift(x, 1)
    assert x.numpy().tolist() == [i ^ 1 for i in range(64)]
    with pytest.raises(IndexError, match="extent 32"):
        shift(x, 32)


@pytest.mark.parametrize(
    "body",
    [
        "if tack.thread_id() < 5:\n    tack.barrier()",
        "if i < n:\n    tack.barrier()",
        "if x[i] > 0:\n    continue\ntack.barrier()",
        "for k in range(i):\n    tack.barrier()",
        "for k in range(n):\n    tack.barrier()\n    if x[i] > k:\n        break",
        "for k in range(n):\n    if x[i] > k:\n        continue\n    tack.barrier()",
        "y = x[i] > 0 and tack.block_sum(1) > 0\nx[i] = y",
        "x[i] = 1\nif x[0] > 0:\n    tack.barrier()",
        "leave_early(x[i])",
    ],
)
def test_a_barrier_that_part_of_a_group_could_miss_is_refused(workgroup_backend, body):
    indented = body.replace("\n", "\n        ")
    program = load(
        "@tack.func\ndef leave_early(v):\n    if v > 0:\n        return\n    tack.barrier()\n"
        f"@tack.kernel\ndef k(x, n):\n    for i in range(len(x)):\n        {indented}\n"
    )
    with pytest.raises(tack.CompileError, match="only part of a workgroup") as caught:
        program.k(tack.zeros(256), 3)
    assert caught.value.positions[-1].span in ("tack.barrier()", "tack.block_sum(1)")
    assert len(caught.value.positions) == 1 + body.startswith("leave_early")


@pytest.mark.parametrize(
    ("before", "inside", "message"),
    [
        ("tack.barrier()", "pass", "inside the parallel loop"),
        ("t = tack.thread_id()", "pass", "inside the parallel loop"),
        ("s = tack.shared(tack.f32, 4); y = s[0]", "pass", "inside the parallel loop"),
        ("pass", "s = tack.shared(tack.f32, len(x))", "positive constant"),
        ("pass", "s = tack.shared(tack.f32, 20_000)", "64 KiB"),
        (
            "s = tack.local_array(tack.f32, 2000)",
            "s[i] = 1; tack.barrier(); x[i] = s[0]",
            "across barriers",
        ),
    ],
)
def test_misuse_is_a_compile_error(before, inside, message):
    program = load(
        f"@tack.kernel\ndef k(x):\n    {before}\n    for i in range(len(x)):\n        {inside}\n"
    )
    with pytest.raises(tack.CompileError, match=message):
        program.k(tack.zeros(256))


@pytest.mark.parametrize("size", [0, 1025, 2.5, "64"])
def test_a_bad_group_size_is_refused(size):
    with pytest.raises(ValueError, match="workgroup_size"):
        tack.kernel(workgroup_size=size)
