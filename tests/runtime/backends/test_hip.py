"""What is particular to HIP: the current device, the last error, streams, and hipRTC."""

import contextlib
import ctypes
import mmap
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import tack
from tack.runtime import devices
from tack.runtime.backends import hip as backend_module
from tests import tools
from tests.runtime.backends.helpers import contents, digits, inspected, python, shift_in

pytestmark = pytest.mark.backends("hip")

hip = pytest.importorskip("rocm.bindings.hip")


@pytest.fixture(autouse=True)
def standin():
    with inspected("hip") as standin:
        yield standin


def test_another_library_keeps_its_device_and_sees_none_of_tacks_errors(standin):
    hip.hipSetDevice(1)
    try:
        shift_in(x := digits(), 7)
        with standin.memory_limit(0), pytest.raises(MemoryError):
            tack.empty(10_000)
        standin.fail_next("hipModuleLaunchKernel", hip.hipError_t.hipErrorLaunchOutOfResources)
        with pytest.raises(RuntimeError, match=r"shift_in.*hipErrorLaunchOutOfResources"):
            shift_in(x, 8)
        assert x[0] == 7 and standin.refusals()
        assert (hip.hipGetDevice()[1], hip.hipGetLastError()[0]) == (1, hip.hipError_t.hipSuccess)
    finally:
        hip.hipSetDevice(0)


def test_an_export_is_ready_on_the_consumers_stream_and_the_host_does_not_wait(standin):
    _, stream = hip.hipStreamCreateWithFlags(hip.hipStreamNonBlocking)
    x, out = digits(), np.zeros(3, np.int64)
    tack.sync()
    shift_in(x, 4)
    for asked, expected in (-1, 0), (0, 0), (int(stream), 4):
        tensor = contents(x.__dlpack__(stream=asked, max_version=(1, 0)))
        assert tensor["device"] == x.__dlpack_device__() == (10, 0) and standin.live().queued
        hip.hipMemcpyDtoHAsync(out.ctypes.data, tensor["address"], out.nbytes, stream)
        hip.hipStreamSynchronize(stream)
        assert out.tolist() == [expected] * 3
    hip.hipStreamDestroy(stream)
    assert not standin.live().events
    for wrong in 1, 2:
        with pytest.raises(ValueError, match="0 for the default stream"):
            x.__dlpack__(stream=wrong)


def test_an_import_asks_for_the_null_stream():
    class Producer:
        __dlpack_device__ = (x := digits()).__dlpack_device__

        def __dlpack__(self, *, stream, **options):
            self.stream = stream
            return self.x.__dlpack__(stream=stream, **options)

    tack.from_dlpack(producer := Producer())
    assert producer.stream == 0


def test_code_for_one_architecture_is_neither_cached_for_nor_loaded_on_another(standin):
    first, second = (devices.backend_of(f"hip:{k}") for k in range(2))
    assert first.compiler.identity != second.compiler.identity
    code = first.compiler.build('extern "C" __global__ void k() {}', "k")
    with pytest.raises(RuntimeError, match="hipErrorNoBinaryForGpu"):
        second.driver.call(hip.hipModuleLoadData, code)
    assert standin.refusals()


def test_a_refusal_by_hiprtc_names_the_kernel_and_quotes_the_log():
    with pytest.raises(RuntimeError, match=r"cannot compile broken (.|\n)*'nonsense'"):
        devices.backend_of("hip").compiler.build("nonsense x;", "broken")


@pytest.mark.parametrize("device", ["hip:0", "hip:1"])
def test_the_machine_code_fuses_only_what_the_source_does(device):
    """A square plus a constant is one instruction if it is fused, and otherwise two."""
    build = devices.backend_of(device).compiler.build
    head = 'extern "C" __global__ void k(float* x) { float a = x[threadIdx.x]; x[0] = '
    endings = ("a * a + 3.0f; }", "__builtin_fmaf(a, a, 3.0f); }")
    plain, fused = (_text_of(build(head + ending, "k")) for ending in endings)
    assert plain != fused
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend_module, "OPTIONS", ("-O3",))
        assert _text_of(build(head + endings[0], "k")) == fused


def _text_of(elf):
    """The one section that holds instructions."""
    start, count = int.from_bytes(elf[40:48], "little"), int.from_bytes(elf[60:62], "little")
    sections = np.frombuffer(elf, np.uint64, 8 * count, start).reshape(count, 8)
    ((offset, size),) = sections[sections[:, 1] & 4 != 0, 3:5].tolist()
    return elf[offset : offset + size]


def test_a_runtime_that_another_library_loaded_is_the_one_used():
    program = f"""if True:
        from tests import tools; tools.prepare()
        import ctypes; ctypes.CDLL("{tools.CONDA}/lib/libamdhip64.so")
        from tack import cli; cli.execute(['devices'])
        from rocm.bindings import hiprtc; print(hiprtc.hiprtcVersion()[0].name)
    """
    out = python(program, {**os.environ, "ROCM_PATH": "/nowhere"})
    assert re.search("^hip +unavailable: .*sees no GPU", out, re.MULTILINE)
    assert out.endswith("HIPRTC_SUCCESS\n")


def test_nothing_is_shared_between_two_runtimes(tmp_path, monkeypatch):
    x = digits()
    x.__dlpack__()
    with contextlib.ExitStack() as stack:
        for name in "libamdhip64.so", "libamdhip64.so.6":
            (path := tmp_path / name).write_bytes(b"\0")
            stack.enter_context(mmap.mmap(stack.enter_context(path.open("r+b")).fileno(), 1))
        monkeypatch.setitem(sys.modules, "a_library_with_its_own_runtime", os)
        for share in x.__dlpack__, lambda: tack.array_from_ptr(x._memory.address, 3, tack.i64):
            with pytest.raises(BufferError, match=r"two HIP runtimes .* import the other library"):
                share()


def test_the_real_runtime_has_every_call_and_says_that_there_is_no_gpu():
    source = Path(backend_module.__file__).read_text()
    real = ctypes.CDLL(tools.CONDA / "lib" / "libamdhip64.so")
    names = set(re.findall(r"\.(hip[A-Z]\w+)", source))
    functions = [name for name in names if type(getattr(hip, name, 0)) is type(hip.hipFree)]
    assert len(functions) > 15 and all(hasattr(real, name) for name in functions)
    program = (
        "from tests import tools; tools.prepare(); from tack import cli; cli.execute(['devices'])"
    )
    for folder, message in (tools.CONDA, "sees no GPU.*NoDevice"), ("/nowhere", "set ROCM_PATH"):
        out = python(program, {**os.environ, "ROCM_PATH": str(folder)})
        assert re.search(f"^hip +unavailable: .*{message}", out, re.MULTILINE)
