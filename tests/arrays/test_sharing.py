"""Memory shared with the host's libraries: NumPy arguments, DLPack, pointers, and lifetimes."""

import ctypes
import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import tack
from tack.runtime.backends.cpu import memory
from tests.arrays.samples import SCALARS, assert_holds, values_of

POOLED = memory.SMALLEST_POOLED


@pytest.fixture(autouse=True)
def _on_the_cpu_and_freed_by_counts_alone():
    gc.disable()
    with tack.device("cpu"):
        yield
    gc.enable()


@tack.kernel
def double(x, out):
    for index in tack.ndindex(*x.shape):
        out[index] = 2 * x[index]


class Producer:
    """Another library's array, which offers DLPack and nothing else."""

    def __init__(self, host):
        self.__dlpack__, self.__dlpack_device__ = host.__dlpack__, host.__dlpack_device__


def frozen(host):
    host.flags.writeable = False
    return host


# NumPy arrays as arguments


@pytest.mark.quick
def test_a_numpy_array_is_used_in_place(cpu_backend):
    x, out = frozen(values_of(tack.f32, (5, 9))), np.zeros((7, 9), np.float32)
    double(x, out[1:6])
    np.testing.assert_array_equal(out, np.pad(2 * x, ((1, 1), (0, 0))))
    double(tack.array(-x), out[1:6])
    np.testing.assert_array_equal(out[1:6], -2 * x)
    double(x[:0], out[:0])


def test_a_bool_array_is_read_as_u8():
    out = tack.empty(2, tack.i32)
    double(np.array([True, False]), out)
    assert_holds(out, [2, 0], np.int32)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.lib.stride_tricks.as_strided(np.zeros(1), (4,), (0,)), ValueError, "out is read-only"),
        (np.zeros(4, ">f4"), TypeError, r"`out`.*astype\(np.float32\)"),
        (np.zeros(4, np.float16), TypeError, "`out`.*float16"),
        (frozen(np.zeros(4, np.float32)), ValueError, "out is read-only"),
    ],
)
def test_a_numpy_array_that_cannot_be_used_in_place_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        double(np.ones(4, np.float32), out)
    assert not out.any()


# DLPack


@pytest.mark.parametrize("scalar", SCALARS, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 4)])
def test_dlpack_shares_both_ways(scalar, shape):
    host = values_of(scalar, shape)
    a = tack.from_dlpack(Producer(host))
    back = np.from_dlpack(a)
    assert (a.dtype, a.shape, a.writable, a.__dlpack_device__()) == (scalar, shape, True, (1, 0))
    for seed, holder in enumerate((host, a, back)):
        holder[...] = new = values_of(scalar, shape, seed + 1)
        for view in (host, a, back):
            np.testing.assert_array_equal(view, new, strict=True)


def test_a_view_of_vectors_is_exported_with_its_components():
    a = tack.zeros((3, 2), tack.vec3())
    np.from_dlpack(a[1])[1, 2] = 5
    tack.from_dlpack(a)[0, 0] = (1, 2, 3)
    assert (a[1, 1].tolist(), a[0, 0].tolist(), a.sum()) == ([0, 0, 5], [1, 2, 3], 11)


def test_a_consumer_may_ask_for_a_copy_and_not_for_a_stream():
    a = tack.array([1, 2])
    np.from_dlpack(a, copy=True)[0] = 9
    assert a[0] == 1
    with pytest.raises((RuntimeError, ValueError), match="stream"):
        a.__dlpack__(stream=1)
    assert not hasattr(a, "__cuda_array_interface__")


def test_an_import_keeps_its_source_alive_exactly_as_long_as_any_view():
    host = np.arange(6, dtype=np.int32)
    alive = weakref.ref(host)
    a = tack.from_dlpack(host).reshape(2, 3)[1]
    double(a, a)
    del host
    back = np.from_dlpack(a)
    del a
    assert alive() is not None and back.tolist() == [6, 8, 10]
    del back
    assert alive() is None


def test_a_capsule_that_nobody_takes_lets_go():
    host = np.zeros(3)
    alive, capsule = weakref.ref(host), tack.from_dlpack(host).__dlpack__(max_version=(1, 0))
    del host
    assert alive() is not None
    del capsule
    assert alive() is None


@pytest.mark.parametrize("keep", [np.from_dlpack, lambda a: a[5:], tack.from_dlpack])
def test_memory_is_not_recycled_while_it_is_shared(keep):
    kept = keep(tack.full(POOLED, 1, tack.u8))
    others = [tack.full(POOLED, 2, tack.u8) for _ in range(3)]
    assert (np.asarray(kept) == 1).all() and others[0][0] == 2


def test_a_converting_copy_between_overlapping_imports():
    host = np.arange(100_000, dtype=np.int32)
    halves = tack.from_dlpack(host.view(np.int16))[: len(host)]
    expected = halves.numpy()
    tack.copyto(tack.from_dlpack(host), halves)
    np.testing.assert_array_equal(host, expected)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ([1, 2], TypeError, "does not offer DLPack"),
        (np.zeros(2, np.float16), TypeError, "float16"),
        (np.zeros(2, ">i4"), BufferError, "byte order"),
    ],
)
def test_what_cannot_be_shared_is_refused(source, error, message):
    with pytest.raises(error, match=message):
        tack.from_dlpack(source)


# Pointers and read-only arrays


def test_array_from_ptr():
    buffer = (ctypes.c_int32 * 6)(*range(6))
    address, element = ctypes.addressof(buffer), tack.vec3(tack.i32)
    reader = tack.array_from_ptr(address, 2, element)
    writer = tack.array_from_ptr(address, (2,), element, device="cpu", writable=True)
    double(reader, writer)
    assert list(buffer) == [0, 2, 4, 6, 8, 10] and reader[1].tolist() == [6, 8, 10]
    assert tack.array_from_ptr(0, (0, 3), tack.f32).numpy().shape == (0, 3)
    for bad in (0, -4, address + 1, 2**64):
        with pytest.raises(ValueError, match="ptr is"):
            tack.array_from_ptr(bad, 1, tack.i32)
    with pytest.raises(TypeError, match="ptr must be an integer"):
        tack.array_from_ptr(buffer, 1, tack.i32)


@pytest.mark.parametrize("route", ["dlpack", "pointer"])
def test_read_only_arrays_stay_so_through_every_view(route):
    host = frozen(np.array([1, 2, 3, 4], np.int32))
    if route == "dlpack":
        a = tack.from_dlpack(Producer(host))
    else:
        a = tack.array_from_ptr(host.ctypes.data, 4, tack.i32)
    pairs = a.reshape(2, 2).view(tack.vec2(tack.i32))
    for view in (a, a[1:], a.reshape(2, 2)[0], pairs, tack.from_dlpack(a)):
        assert not view.writable and not np.from_dlpack(view).flags.writeable
        for write in ("view[0] = 0", "view.fill(0)", "tack.copyto(view, 0)", "double(view, view)"):
            with pytest.raises(ValueError, match="read-only"):
                exec(write)
    # The older form of DLPack has no flag to say so.
    with pytest.raises(BufferError, match="readonly"):
        a.__dlpack__()
    out = a.copy()
    double(a, out)
    assert (host.tolist(), a.sum(), out.sum()) == ([1, 2, 3, 4], 10, 20)


# Freeing


def test_dropped_arrays_are_freed_at_once_but_for_a_bounded_pool():
    def use(size):
        a = tack.empty(size, tack.u8)
        double(a[:9], a[:9])
        return weakref.ref(a)

    use(9)
    memory.release_pool()
    tracemalloc.start()
    try:
        for size in [POOLED - 1] * 50 + [memory.POOL_BYTES + 1]:
            assert use(size)() is None
        assert tracemalloc.get_traced_memory()[0] < POOLED
        for k in range(20):
            use(memory.POOL_BYTES // 8 + k * 2**22)
        assert POOLED < tracemalloc.get_traced_memory()[0] < memory.POOL_BYTES + POOLED
        memory.release_pool()
        assert tracemalloc.get_traced_memory()[0] < POOLED
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_offsets_pass_32_bits(backend):
    @tack.kernel
    def mark_corner(a):
        for _ in range(1):
            a[-1, -1] = 7

    # Only the pages that are touched take memory.
    a = tack.empty((48_000, 48_000), tack.u8)
    a[-1].fill(1)
    mark_corner(a)
    assert (a[47_999, 47_999], a.reshape(-1)[48_000**2 - 1], a[-1].sum()) == (7, 7, 48_006)
