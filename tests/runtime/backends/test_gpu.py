"""The runtime that queued devices share, on each such device."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tack
from tack.codegen.c import layout
from tack.compiler.passes import stages
from tack.lang.types import SCALAR_TYPES
from tack.runtime import dispatch
from tack.runtime.backends.gpu import launcher
from tack.runtime.backends.gpu.backend import GpuBackend
from tack.runtime.backends.gpu.driver import DriverError


@pytest.fixture
def gpu(gpu_backend):
    assert isinstance(gpu_backend, GpuBackend)
    return gpu_backend


@tack.kernel
def add_into(total, x):
    for i in range(len(x)):
        total[i] = 2 * total[i] + x[i]


def test_launches_run_in_order_on_arrays_that_were_dropped(gpu):
    total, expected = tack.zeros(1000, tack.i32), 0
    for k in range(20):
        add_into(total, tack.full(1000, k, tack.i32))
        expected = 2 * expected + k
    assert set(total.numpy()) == {expected}


def test_a_plain_launch_does_not_wait(gpu, monkeypatch):
    x = tack.ones(10, tack.i32)
    add_into(x, x.copy())
    for name in "read", "synchronize", "write":
        monkeypatch.setattr(gpu.driver, name, None)
    add_into(x, x.copy())
    monkeypatch.undo()
    assert set(x.numpy()) == {9}


def test_groups_take_turns_beyond_one_grid(gpu, monkeypatch):
    monkeypatch.setattr(stages, "MAX_GROUPS", 3)

    @tack.kernel
    def number(out):
        for i, j in tack.ndindex(*out.shape):
            out[i, j] += 100 * i + j

    @tack.kernel(workgroup_size=32)
    def count(out):
        for i in range(len(out)):
            tally = tack.shared(tack.i32, 1)
            tack.atomic_add(tally, 0, 1)
            tack.barrier()
            out[i] = tally[0] + tack.group_id()

    grid, line = tack.zeros((170, 33), tack.i32), tack.zeros(32 * 11, tack.i32)
    number(grid)
    count(line)
    np.testing.assert_array_equal(grid.numpy(), 100 * np.arange(170)[:, None] + np.arange(33))
    np.testing.assert_array_equal(line.numpy(), 32 + np.arange(11).repeat(32))


@pytest.mark.slow
def test_more_than_two_to_the_32_iterations(gpu):
    if gpu.description.startswith("Stand-in") and gpu.name != "level_zero":
        pytest.skip("a build for the host under UBSan would take minutes")

    @tack.kernel
    def mark(n, out):
        for i in range(n):
            if i >= n - len(out):
                out[n - 1 - i] = i

    out = tack.zeros(3, tack.i64)
    mark(2**32 + 5, out)
    assert out.numpy().tolist() == [2**32 + 4, 2**32 + 3, 2**32 + 2]


def test_scalars_of_every_type_are_packed(gpu):
    @tack.kernel
    def spread(out, flag, *values):
        for i in range(1):
            for k, value in enumerate(values):
                out[k + i] = value if flag else 0

    types = [t for t in SCALAR_TYPES if t in gpu.supported_dtypes]
    values = [t(k - 50 if t.is_signed or t.is_float else 200 + k) for k, t in enumerate(types)]
    out = tack.zeros(len(values), tack.i32)
    spread(out, True, *values)
    assert out.numpy().tolist() == values


def test_more_scalars_than_a_launch_can_carry(gpu):
    @tack.kernel
    def unpack(values, out):
        for _ in range(1):
            out[0] = values

    out = tack.zeros(1, tack.vec(600, tack.i32))
    unpack(tuple(range(600)), out)
    assert out.numpy().tolist() == [list(range(600))]


def test_prints_beyond_the_buffer_are_reported_lost(gpu, monkeypatch, capsys):
    for module in layout, launcher:
        monkeypatch.setattr(module, "PRINT_WORDS", 51)

    @tack.kernel
    def chatter(x):
        for i in range(len(x)):
            print(x[i])

    with pytest.warns(RuntimeWarning, match="chatter printed more"):
        chatter(tack.full(1000, 7, tack.i32))
    assert capsys.readouterr().out == "7\n" * 25


def test_arrays_move_between_devices_but_do_not_mix(gpu):
    there = tack.array([[1, 2], [3, 4]], tack.vec2(tack.i32), device="cpu").to_device(gpu.device)
    assert (there.device, there.dtype) == (gpu.device, tack.vec2(tack.i32))
    here = there.to_device("cpu")
    for stranger in here, np.zeros(2, np.int32):
        with pytest.raises(ValueError, match=f"`total` is on {gpu.device}, `x` is on cpu"):
            add_into(there, stranger)
    add_into(there, there.copy())
    assert there.numpy().tolist() == [[3, 6], [9, 12]]


def test_calls_from_many_threads(gpu):
    def work(k):
        total = tack.zeros(500, tack.i32, device=gpu.device)
        for _ in range(5):
            add_into(total, tack.full(500, k, tack.i32, device=gpu.device))
        return total.sum()

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(24))) == [500 * 31 * k for k in range(24)]


def test_the_pool_recycles_and_gives_back_when_memory_runs_out(gpu, monkeypatch):
    gc.collect()
    gpu.pool.clear()
    allocate, calls = gpu.driver.allocate, []

    def scarce(nbytes):
        calls.append(nbytes)
        if gpu.pool.idle_bytes:
            raise MemoryError
        return allocate(nbytes)

    monkeypatch.setattr(gpu.driver, "allocate", scarce)
    for _ in range(5):
        tack.empty(100_000)
    assert len(calls) == 1
    assert gpu.pool.idle_bytes >= 400_000
    kept = tack.empty(300_000)
    assert (gpu.pool.idle_bytes, kept.nbytes) == (0, 1_200_000)


def test_stale_blocks_make_way_in_the_pool(gpu, monkeypatch):
    gc.collect()
    tack.release_memory()
    allocate, calls = gpu.driver.allocate, []
    monkeypatch.setattr(gpu.driver, "total_bytes", 8 * 2**20)
    stale = [tack.empty(2**16) for _ in range(4)]
    del stale
    assert gpu.pool.idle_bytes == 2**20
    monkeypatch.setattr(gpu.driver, "allocate", lambda n: calls.append(n) or allocate(n))
    for _ in range(100):
        tack.empty(2**17)
    assert (calls, gpu.pool.idle_bytes) == ([2**19], 2**20)
    tack.release_memory()
    assert gpu.pool.idle_bytes == 0


def test_running_out_of_memory_leaves_the_device_usable(gpu):
    with pytest.raises(MemoryError, match=f"no room on {gpu.device}"):
        tack.empty(gpu.driver.total_bytes)
    assert tack.ones(10).sum() == 10


def test_a_late_error_names_the_kernels_before_it(gpu, monkeypatch):
    def fail():
        raise DriverError("an illegal address")

    x = tack.ones(4, tack.i32)
    tack.sync()
    add_into(x, x)
    with monkeypatch.context() as patch:
        patch.setattr(gpu.driver, "synchronize", fail)
        with pytest.raises(RuntimeError, match="after the launch of add_into: an illegal address"):
            tack.sync()
    assert x.sum() == 12


def test_what_the_device_lacks_is_named_with_its_line(gpu, monkeypatch):
    narrow = tuple(type for type in SCALAR_TYPES if type.bits < 64)
    limits = gpu.compiler.limits._replace(
        dtypes=SCALAR_TYPES[:-1], atomic_dtypes=narrow, threads=256, shared_bytes=2048
    )
    monkeypatch.setattr(gpu.compiler, "limits", limits)

    def widen(x):
        for i in range(len(x)):
            x[i] = tack.f64(x[i]) * 0.1

    def tally(x):
        for i in range(len(x)):
            tack.atomic_add(x, 0, i)

    def hoard(x):
        for i in range(len(x)):
            x[i] = tack.shared(tack.f32, 1000)[i]

    x = tack.zeros(512, tack.i64)
    for function, size, lacking in [
        (widen, 256, r"f64, which widen needs(.|\n)*tack.f64\(x\[i\]\)"),
        (tally, 256, "atomics on i64"),
        (hoard, 256, "shared memory beyond 2,048 bytes"),
        (hoard, 512, "workgroups of over 256 threads"),
    ]:
        with pytest.raises(tack.UnsupportedError, match=f"{gpu.device} has no {lacking}"):
            tack.kernel(workgroup_size=size)(function)(x)


def test_the_disk_cache_spares_both_compilers(gpu, monkeypatch, tmp_path):
    def total(x):
        first, result = x[0], 0.0
        for i in range(len(x)):
            result += x[i] / first
        return result

    x = tack.array([2.0, 4.0, 6.0])
    monkeypatch.setenv("TACK_CACHE", "write")
    monkeypatch.setenv("TACK_CACHE_DIR", str(tmp_path / "cache"))
    assert tack.kernel(total)(x) == 6
    monkeypatch.setattr(dispatch, "_translate", None)
    monkeypatch.setattr(gpu.compiler, "build", None)
    assert tack.kernel(total)(x) == 6
