"""CUDA memory shared with another library, which is played here by the driver's own calls.

The stand-in runs a stream's work only when something waits for it, so a missing wait shows.
"""

import ctypes
import gc
import importlib.util
import struct
from types import SimpleNamespace

import numpy as np
import pytest

import tack
from tack.runtime import devices
from tests.gpus import standin_or_skip, start_or_skip
from tests.runtime.backends.helpers import (
    CAPSULE_NAMES,
    IS_COPIED,
    PREFIX,
    READ_ONLY,
    TENSOR,
    contents,
    new_capsule,
)
from tests.standins.cuda import standin

pytestmark = pytest.mark.backends("cuda")

cu = pytest.importorskip("cuda.bindings.driver")


def ok(outcome):
    assert outcome[0] == cu.CUresult.CUDA_SUCCESS
    return outcome[-1]


@pytest.fixture
def stream():
    """A stream of the other library's, which does not wait for the default one by itself."""
    standin_or_skip("cuda")
    gc.collect()
    tack.sync()
    standin.refusals()
    ok(cu.cuCtxPushCurrent(ok(cu.cuDevicePrimaryCtxRetain(0))))
    stream = ok(cu.cuStreamCreate(int(cu.CUstream_flags.CU_STREAM_NON_BLOCKING)))
    with tack.device("cuda"):
        yield stream
        gc.collect()
        tack.sync()
    ok(cu.cuStreamDestroy(stream))
    ok(cu.cuCtxPopCurrent())
    ok(cu.cuDevicePrimaryCtxRelease(0))
    assert not standin.refusals()


@tack.kernel
def increment(x):
    for i in range(len(x)):
        x[i] += 1


def fetch(address, count, stream):
    out = np.zeros(count, np.int32)
    ok(cu.cuMemcpyDtoHAsync(out.ctypes.data, address, out.nbytes, stream))
    ok(cu.cuStreamSynchronize(stream))
    return out.tolist()


class Foreign:
    """Four i32 that are being set to 7 on a stream. Its deleter reads them, and frees them."""

    def __init__(self, stream, *, flags=0, step=1, versioned=True, kind=2, code=0, bits=32):
        self.stream, self.versioned, self.kind, self.last_seen = stream, versioned, kind, None
        self.block = int(ok(cu.cuMemAlloc(64)))
        ok(cu.cuMemsetD32Async(self.block, 7, 16, stream))
        self.extents = np.array([4, step], np.int64)
        self.deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.delete)
        deleter, shape = ctypes.cast(self.deleter, ctypes.c_void_p).value, self.extents.ctypes.data
        tensor = TENSOR.pack(self.block, kind, 0, 1, code, bits, 1, shape, shape + 8, 8)
        before, after = PREFIX.pack(1, 0, 0, deleter, flags), struct.pack("PP", 0, deleter)
        self.packed = before + tensor if versioned else tensor + after
        self.managed = ctypes.create_string_buffer(self.packed, len(self.packed))

    def delete(self, _):
        self.last_seen = fetch(self.block + 8, 4, self.stream)
        ok(cu.cuMemFree(self.block))

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, *, stream, **newer):
        if newer and not self.versioned:
            raise TypeError("unexpected keyword argument")
        event = ok(cu.cuEventCreate(0))
        ok(cu.cuEventRecord(event, self.stream))
        ok(cu.cuStreamWaitEvent(stream, event, 0))
        ok(cu.cuEventDestroy(event))
        return new_capsule(ctypes.addressof(self.managed), CAPSULE_NAMES[self.versioned], None)


# Exports


@pytest.mark.quick
def test_an_export_is_ready_on_the_consumers_stream_and_the_host_does_not_wait(stream):
    x = tack.array([1, 2, 3])
    tack.sync()
    increment(x)
    address = contents(x.__dlpack__(stream=-1), versioned=False)["address"]
    assert fetch(address, 3, stream) == [1, 2, 3]
    x.__dlpack__(stream=int(stream))
    assert standin.live().queued and not standin.live().events
    assert fetch(address, 3, stream) == [2, 3, 4]


@pytest.mark.parametrize(("asked", "used"), [(None, 1), (1, 1), (2, 2)])
def test_an_export_to_a_default_stream(stream, asked, used):
    increment(x := tack.array([1, 2, 3]))
    capsule = x.__dlpack__(stream=asked, max_version=(1, 0))
    assert fetch(contents(capsule)["address"], 3, used) == [2, 3, 4]


def test_what_is_no_stream_is_refused(stream):
    for wrong, error in [(0, ValueError), (-2, ValueError), (2**64, ValueError), ("1", TypeError)]:
        with pytest.raises(error, match="stream"):
            tack.empty(3).__dlpack__(stream=wrong)


def test_an_export_describes_the_view(stream):
    whole = tack.empty((4, 2), tack.vec3(tack.f64), device="cuda:1")
    start, _ = whole.__cuda_array_interface__["data"]
    assert whole.__dlpack_device__() == (2, 1)
    assert contents(whole[1:3].__dlpack__(max_version=(1, 0), dl_device=(2, 1))) == {
        "address": start + 48,
        "device": (2, 1),
        "type": (2, 64),
        "shape": (2, 2, 3),
        "flags": 0,
    }
    assert whole[1:3].__cuda_array_interface__ == {
        "shape": (2, 2, 3),
        "typestr": "<f8",
        "data": (start + 48, False),
        "strides": None,
        "stream": 1,
        "version": 3,
    }
    assert contents(whole[4:].__dlpack__(), versioned=False)["address"] == 0
    assert whole[4:].__cuda_array_interface__["data"] == (0, False)


def test_a_consumer_may_ask_for_a_copy_here_or_on_the_host(stream):
    x = tack.array([1, 2, 3])
    capsule = x.__dlpack__(stream=int(stream), max_version=(1, 0), copy=True)
    increment(x)
    assert np.from_dlpack(x, device="cpu").tolist() == [2, 3, 4]
    assert contents(capsule)["flags"] == IS_COPIED
    assert fetch(contents(capsule)["address"], 3, stream) == [1, 2, 3]
    for options in {"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}:
        with pytest.raises(BufferError, match="on cuda:0 cannot be shared"):
            x.__dlpack__(**options)
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(x)


@pytest.mark.parametrize("route", ["dlpack", "interface"])
def test_lent_memory_is_freed_only_after_the_other_stream_has_finished(stream, route):
    x, out = tack.array([1, 2, 3]), np.zeros(3, np.int32)
    tack.sync()
    address, _ = (x._memory.address, 0) if route == "dlpack" else x.__cuda_array_interface__["data"]
    holder = x.__dlpack__(stream=int(stream)) if route == "dlpack" else x[1:]
    ok(cu.cuMemcpyDtoHAsync(out.ctypes.data, address, out.nbytes, stream))
    frees = standin.calls("cuMemFree")
    del x
    tack.sync()
    assert standin.calls("cuMemFree") == frees and not out.any()
    del holder
    tack.array([4, 5, 6])  # This would overwrite a block that was recycled.
    assert standin.calls("cuMemFree") == frees and not out.any()
    tack.sync()
    assert standin.calls("cuMemFree") == frees + 1 and out.tolist() == [1, 2, 3]


# Imports


@pytest.mark.parametrize("kind", [2, 13], ids=["device", "managed"])
def test_an_import_follows_the_producers_work_and_is_given_back_after_tacks(stream, kind):
    foreign = Foreign(stream, kind=kind)
    x = tack.from_dlpack(foreign)
    assert (x.device, x.dtype, x.shape, x.writable) == (tack.Device("cuda"), tack.i32, (4,), True)
    assert foreign.managed.raw == foreign.packed
    part = x[1:3]
    del x
    increment(part)
    assert standin.live().queued and foreign.last_seen is None
    del part
    tack.empty(4)
    assert standin.live().queued and foreign.last_seen is None
    ok(cu.cuStreamSynchronize(1))
    tack.empty(4)
    assert foreign.last_seen == [7, 8, 8, 7]


@pytest.mark.parametrize("options", [{"flags": READ_ONLY}, {"versioned": False}])
def test_a_read_only_import_stays_so(stream, options):
    foreign = Foreign(stream, **options)
    x = tack.from_dlpack(foreign)
    with pytest.raises(ValueError, match="read-only"):
        increment(x)
    assert contents(x.__dlpack__(max_version=(1, 0)))["flags"] == READ_ONLY
    assert x.__cuda_array_interface__["data"] == (foreign.block + 8, True)
    with pytest.raises(BufferError, match="readonly"):
        x.__dlpack__()
    assert x.numpy().tolist() == [7] * 4
    del x
    gc.collect()
    assert foreign.last_seen == [7] * 4


def test_a_strided_import_is_a_kernel_s_argument(stream):
    foreign = Foreign(stream, step=2)
    increment(tack.from_dlpack(foreign))
    gc.collect()
    tack.sync()
    assert foreign.last_seen == [8, 7, 8, 7]


def test_a_refused_import_is_given_back(stream):
    foreign = Foreign(stream, code=2, bits=16)
    with pytest.raises(TypeError, match="float16") as refusal:
        tack.from_dlpack(foreign)
    # Debuggers print a traceback's variables, which must not read the device's memory.
    assert all(repr(entry.frame.f_locals) for entry in refusal.traceback[1:])
    del refusal
    gc.collect()
    tack.sync()
    assert foreign.last_seen == [7] * 4
    foreign.kind = 7
    with pytest.raises(BufferError, match="DLPack's device 7 cannot be shared"):
        tack.from_dlpack(foreign)


# Other devices, and a real library


@pytest.mark.backends("opencl")
def test_opencl_has_no_addresses_to_share():
    start_or_skip("opencl")
    x = tack.array([1, 2], device="opencl")
    for share in x.__dlpack__, x.__dlpack_device__, lambda: np.from_dlpack(x):
        with pytest.raises(BufferError, match=r"on opencl:0 has no address.*numpy\(\)"):
            share()
    assert not hasattr(x, "__cuda_array_interface__")
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 2]


def test_cupy_on_its_own_stream():
    start_or_skip("cuda")
    if standin.is_installed or not importlib.util.find_spec("cupy"):
        pytest.skip("it needs an NVIDIA GPU and CuPy")
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.zeros(2**26, np.int32)
        for turn in range(1, 11):
            theirs += 1
            increment(ours := tack.from_dlpack(theirs))
            theirs = cupy.from_dlpack(ours) if turn % 2 else cupy.asarray(ours)
            assert (theirs == 2 * turn).all()
    assert ours.device == devices.parse("cuda:0")


def test_a_later_major_version_is_refused_untouched(stream):
    capsule = tack.zeros(4, tack.i32).__dlpack__(max_version=(1, 0))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
        capsule, b"dltensor_versioned"
    )
    ctypes.c_uint32.from_address(address).value = 2
    before = ctypes.string_at(address, 80)
    source = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (2, 0))
    with pytest.raises(BufferError, match="DLPack 2, and Tack reads version 1"):
        tack.from_dlpack(source)
    assert ctypes.string_at(address, 80) == before
