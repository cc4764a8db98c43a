"""Each of the stand-in driver's rules catches a deliberate mistake."""

import ctypes
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.standins.cuda import standin
from tests.standins.cuda.programs import SOURCE, cubin, ok, status

pytestmark = pytest.mark.backends("cuda")

# Order


def test_work_waits_for_a_synchronization(gpu):
    cu, x, out = gpu.cu, gpu.zeros(1), np.zeros(1, np.int32)
    gpu.launch("store", x, 0, 7)
    ok(cu.cuMemcpyDtoHAsync(out, x, 4, 0))
    assert (out[0], standin.live().queued, status(cu.cuStreamQuery(0))) == (0, 2, "NOT_READY")
    ok(cu.cuStreamSynchronize(0))
    assert (out[0], standin.live().queued, status(cu.cuStreamQuery(0))) == (7, 0, "SUCCESS")


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("whole_device", [True, False])
def test_a_stream_sees_the_work_of_another_only_through_an_event(gpu, waits, whole_device):
    cu, x, y, consumer = gpu.cu, gpu.zeros(1), gpu.zeros(1), gpu.stream()
    event = ok(cu.cuEventCreate(0))
    gpu.launch("store", x, 0, 7)
    ok(cu.cuEventRecord(event, 0))
    if waits:
        ok(cu.cuStreamWaitEvent(consumer, event, 0))
    ok(cu.cuEventDestroy(event))
    ok(cu.cuMemcpyDtoDAsync(y, x, 4, consumer))
    if whole_device:
        ok(cu.cuCtxSynchronize())
    assert gpu.read(y, stream=consumer) == [7 * waits]


def test_an_event_holds_only_the_work_before_it(gpu):
    cu, x, consumer, event = gpu.cu, gpu.zeros(2), gpu.stream(), ok(gpu.cu.cuEventCreate(0))
    gpu.launch("store", x, 0, 7)
    ok(cu.cuEventRecord(event, 0))
    gpu.launch("store", x, 1, 8)
    ok(cu.cuStreamWaitEvent(consumer, event, 0))
    ok(cu.cuEventDestroy(event))
    assert gpu.read(x, 2, stream=consumer) == [7, 0]


@pytest.mark.parametrize(("kind", "seen"), [("blocking", 7), ("per thread", 7), ("apart", 0)])
def test_the_legacy_stream_is_ordered_with_blocking_streams_alone(gpu, kind, seen):
    other = 2 if kind == "per thread" else gpu.stream(kind == "apart")
    for producer, consumer in ((0, other), (other, 0)):
        x = gpu.zeros(1)
        gpu.launch("store", x, 0, 7, stream=producer)
        assert gpu.read(x, stream=consumer) == [seen]


def test_an_upload_is_staged_at_once_and_arrives_later(gpu):
    x, values = gpu.zeros(1), np.array([7], np.int32)
    ok(gpu.cu.cuMemcpyHtoD(x, values, 4))
    values[0] = 8
    assert gpu.read(x, stream=gpu.stream()) == [0]
    assert gpu.read(x) == [7]


# Contexts and handles


def test_a_context_must_be_current_on_the_calling_thread(gpu):
    x, store = gpu.zeros(1), gpu.function("store")
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(gpu.launch, store, x, 0, 7).result() == "INVALID_CONTEXT"
        assert status(thread.submit(gpu.cu.cuMemAlloc, 8).result()) == "INVALID_CONTEXT"
        ok(thread.submit(gpu.cu.cuCtxSetCurrent, gpu.contexts[0]).result())
        assert thread.submit(gpu.launch, store, x, 0, 7).result() == "SUCCESS"
    assert gpu.read(x) == [7]


def test_what_belongs_to_one_device_is_refused_on_the_other(gpu):
    cu, x, function, stream = gpu.cu, gpu.zeros(1), gpu.function("bounded"), gpu.stream()
    assert (ok(cu.cuDeviceGetCount()), status(cu.cuDeviceGet(2))) == (2, "INVALID_DEVICE")
    ok(cu.cuCtxSetCurrent(gpu.contexts[1]))
    assert gpu.launch(function) == "INVALID_HANDLE"
    assert status(cu.cuStreamSynchronize(stream)) == "INVALID_HANDLE"
    assert status(cu.cuMemsetD8(x, 0, 4)) == "INVALID_VALUE"
    assert status(cu.cuModuleLoadData(cubin(SOURCE, 89))) == "NO_BINARY_FOR_GPU"


def test_stale_handles_are_refused(gpu):
    cu, function, stream = gpu.cu, gpu.function("bounded"), gpu.stream()
    ok(cu.cuStreamDestroy(stream))
    assert gpu.launch(function, stream=stream) == "INVALID_HANDLE"
    ok(cu.cuModuleUnload(gpu.module))
    assert gpu.launch(function) == "INVALID_HANDLE"


def test_only_cubins_load_and_only_their_kernels_are_found(gpu):
    assert status(gpu.cu.cuModuleLoadData(bytes(100))) == "INVALID_IMAGE"
    assert status(gpu.cu.cuModuleGetFunction(gpu.module, b"absent")) == "NOT_FOUND"


# Memory


def test_copies_stay_within_an_allocation(gpu):
    cu, x, y, host = gpu.cu, gpu.zeros(4), gpu.zeros(8), np.zeros(8, np.int32)
    for size, expected in ((12, "SUCCESS"), (13, "INVALID_VALUE")):
        assert status(cu.cuMemcpyHtoD(x + 4, host, size)) == expected
        assert status(cu.cuMemcpyDtoH(host, x + 4, size)) == expected
        assert status(cu.cuMemcpyDtoD(x + 4, y, size)) == expected
        assert status(cu.cuMemcpyDtoD(y, x + 4, size)) == expected
        assert status(cu.cuMemcpyDtoD(y, y + 12, size)) == expected  # The longer one overlaps.
    assert status(cu.cuMemcpyHtoD(x, y, 4)) == "INVALID_VALUE"
    assert status(cu.cuMemcpyDtoD(x, host.ctypes.data, 4)) == "INVALID_VALUE"


def test_an_allocation_is_freed_once_and_by_its_start(gpu):
    cu, before, x = gpu.cu, standin.live(), gpu.zeros(4)
    assert standin.live() == before._replace(bytes=before.bytes + 16)
    frees = [status(cu.cuMemFree(address)) for address in (x + 4, x, x)]
    assert frees == ["INVALID_VALUE", "SUCCESS", "INVALID_VALUE"]
    assert standin.refusals() == ["cuMemFree: no live allocation starts here"] * 2
    assert standin.live() == before


def test_memory_runs_out_and_is_not_cleared(gpu):
    cu = gpu.cu
    assert status(cu.cuMemAlloc(0)) == "INVALID_VALUE"
    assert status(cu.cuMemAlloc(1 << 40)) == "OUT_OF_MEMORY"
    with standin.memory_limit(1000):
        x = ok(cu.cuMemAlloc(600))
        assert 0 not in gpu.read(x, 150)
        assert status(cu.cuMemAlloc(401)) == "OUT_OF_MEMORY"
        ok(cu.cuMemFree(x))
        ok(cu.cuMemFree(ok(cu.cuMemAlloc(1000))))


def test_a_failure_can_be_planned(gpu):
    before = standin.calls("cuMemAlloc")
    standin.fail_next("cuMemAlloc", gpu.cu.CUresult.CUDA_ERROR_UNKNOWN)
    assert status(gpu.cu.cuMemAlloc(4)) == "UNKNOWN"
    gpu.zeros(1)
    assert standin.calls("cuMemAlloc") == before + 2


_CHILD = """
import ctypes, os, resource
from cuda.bindings import driver as cu
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
print(cu.cuDeviceGetCount()[0].name, cu.cuInit(0)[0].name, flush=True)
cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
if not os.fork():
    print(cu.cuMemAlloc(4)[0].name, flush=True)
    os._exit(0)
os.wait()
status, address = cu.cuMemAlloc(4)
print(status.name, flush=True)
ctypes.string_at(int(address), 4)
"""


def test_a_process_needs_init_cannot_fork_and_cannot_read_the_device(gpu):
    child = subprocess.run(
        [sys.executable, "-c", _CHILD], env=standin.environment(), capture_output=True, text=True
    )
    assert child.stdout.split() == ["CUDA_ERROR_NOT_INITIALIZED", "CUDA_SUCCESS"] * 2, child.stderr
    assert child.returncode == -signal.SIGSEGV


# Launches


@pytest.mark.parametrize(
    ("name", "grid", "block"),
    [
        ("number", (0, 1, 1), (1, 1, 1)),
        ("number", (2**31, 1, 1), (1, 1, 1)),
        ("number", (1, 65536, 1), (1, 1, 1)),
        ("number", (1, 1, 1), (0, 1, 1)),
        ("number", (1, 1, 1), (1025, 1, 1)),
        ("number", (1, 1, 1), (32, 33, 1)),
        ("number", (1, 1, 1), (1, 1, 65)),
        ("bounded", (1, 1, 1), (65, 1, 1)),
    ],
)
def test_grids_and_blocks_have_limits(gpu, name, grid, block):
    assert gpu.launch(name, gpu.zeros(1), grid=grid, block=block) == "INVALID_VALUE"


def test_packed_parameters_are_checked_and_copied_at_once(gpu):
    def launch(name, packed):
        buffer, size = ctypes.create_string_buffer(packed), ctypes.c_size_t(len(packed))
        extra = (ctypes.c_void_p * 5)(1, ctypes.addressof(buffer), 2, ctypes.addressof(size), 0)
        outcome = gpu.cu.cuLaunchKernel(
            gpu.function(name), *[1] * 6, 0, 0, None, ctypes.addressof(extra)
        )
        ctypes.memset(buffer, 0, len(packed))
        return status(outcome)

    x = gpu.zeros(1)
    assert launch("store", struct.pack("Qi", x, 0)) == "INVALID_VALUE"
    assert launch("store", struct.pack("Qiii", x, 0, 7, 0)) == "INVALID_VALUE"
    assert launch("wide", bytes(4097)) == "INVALID_VALUE"
    assert gpu.launch("store") == "INVALID_VALUE"
    assert launch("store", struct.pack("Qii", x, 0, 7)) == "SUCCESS"
    assert gpu.read(x) == [7]


def test_a_real_device_is_left_alone(monkeypatch):
    monkeypatch.setattr(standin, "is_installed", False)
    monkeypatch.setattr(standin, "_has_real_device", True)
    standin.install()
    assert not standin.is_installed
