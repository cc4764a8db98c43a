"""The CUDA backend: starting, contexts and errors. The driver is the stand-in."""

import gc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import tack
from tack import cli
from tack.runtime import devices
from tack.runtime.backends.cuda import api, compiler
from tack.runtime.backends.gpu.compiler import Limits
from tests.gpus import start_or_skip
from tests.runtime.backends.helpers import digits, hoarder, inspected, python, shift_in
from tests.standins.cuda import standin

pytestmark = pytest.mark.backends("cuda")

cu = pytest.importorskip("cuda.bindings.driver")


@pytest.fixture
def cuda():
    with inspected("cuda"):
        yield


@pytest.fixture
def unstarted(cuda, monkeypatch):
    """Tack as it is before any device has started."""
    monkeypatch.setattr(devices, "_started", {})
    monkeypatch.setattr(api, "started", api.started.__wrapped__)


# The context


def test_threads_that_share_a_kernel_keep_their_own_arguments(cuda):
    def work(digit):
        x = digits("cuda")
        for _ in range(200):
            tack.copyto(x, 0)
            for _ in range(3):
                shift_in(x, digit)
            assert x[2] == 111 * digit
        return int(cu.cuCtxGetCurrent()[1])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(1, 5))) == [0] * 4


def test_another_librarys_context_stays_current(cuda):
    _, theirs = cu.cuDevicePrimaryCtxRetain(1)
    cu.cuCtxPushCurrent(theirs)
    try:
        x = digits()
        shift_in(x, 7)
        with standin.memory_limit(0), pytest.raises(MemoryError):
            tack.empty(10_000)
        standin.fail_next("cuLaunchKernel", cu.CUresult.CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        with pytest.raises(RuntimeError, match=r"shift_in.*LAUNCH_OUT_OF_RESOURCES"):
            shift_in(x, 8)
        assert x[0] == 7 and standin.refusals()
    finally:
        _, current = cu.cuCtxPopCurrent()
        cu.cuDevicePrimaryCtxRelease(1)
    assert int(current) == int(theirs) and not int(cu.cuCtxGetCurrent()[1])


# Errors


def test_a_fault_names_its_kernel_and_leaves_other_devices_usable(cuda):
    @tack.kernel(checked=False)
    def stray(x, far):
        for i in range(len(x)):
            x[i + far] = 1

    x = digits()
    stray(x, 2**40)
    with pytest.raises(RuntimeError, match=r"cuda:0 failed, after .*stray.*ILLEGAL_ADDRESS.*debug"):
        x.numpy()
    with pytest.raises(RuntimeError, match="until the process ends"):
        tack.empty(10**6)
    del stray
    gc.collect()
    for device in "cpu", "cuda:1":
        shift_in(other := digits(device), 3)
        assert other[0] == 3
    assert standin.refusals()


@pytest.mark.parametrize(
    ("function", "status", "message"),
    [
        ("cuInit", "NO_DEVICE", "sees no GPU: check CUDA_VISIBLE_DEVICES"),
        ("cuInit", "SYSTEM_DRIVER_MISMATCH", "cannot start: .*SYSTEM_DRIVER_MISMATCH.*nvidia-smi"),
        ("cuDevicePrimaryCtxRetain", "OUT_OF_MEMORY", "cuda:0 cannot start: .*OUT_OF_MEMORY"),
    ],
)
def test_a_device_that_fails_to_start_can_be_tried_again(unstarted, function, status, message):
    standin.fail_next(function, getattr(cu.CUresult, f"CUDA_ERROR_{status}"))
    with pytest.raises(RuntimeError, match=message):
        digits("cuda")
    assert standin.refusals() and digits("cuda")[0] == 0


def test_a_driver_older_than_the_compiler(unstarted, monkeypatch):
    monkeypatch.setattr(cu, "cuDriverGetVersion", lambda: (cu.CUresult.CUDA_SUCCESS, 11080))
    with pytest.raises(RuntimeError, match=r"for CUDA 11\.8.*a driver for CUDA 1\d or later$"):
        digits("cuda")
    assert tack.device_count("cuda") == 0


def test_a_driver_for_cuda_12_is_offered_its_own_extra(unstarted, monkeypatch):
    monkeypatch.setattr(cu, "cuDriverGetVersion", lambda: (cu.CUresult.CUDA_SUCCESS, 12040))
    monkeypatch.setattr("tack.runtime.backends.cuda.nvrtc_version", lambda: (13, 0))
    with pytest.raises(RuntimeError, match="`cuda12` extra in place of `cuda`"):
        digits("cuda")


@pytest.mark.parametrize(
    ("version", "known", "architecture", "remedy"),
    [
        ((13, 0), [75, 90], 70, "`cuda12` extra in place of `cuda`"),
        ((13, 0), [75, 90], 130, "--upgrade nvidia-cuda-nvrtc$"),
        ((12, 1), [50, 90], 120, "--upgrade nvidia-cuda-nvrtc-cu12$"),
        ((12, 9), [50, 121], 130, "`cuda` extra in place of `cuda12`"),
    ],
)
def test_the_remedy_suits_the_compiler(monkeypatch, version, known, architecture, remedy):
    answers = {"Version": version, "GetSupportedArchs": known}
    monkeypatch.setattr(compiler, "_nvrtc", lambda: SimpleNamespace(call=answers.get))
    with pytest.raises(tack.UnsupportedError, match=remedy):
        compiler.check_architecture(architecture, "the target")


@pytest.mark.parametrize(
    ("gib", "threads", "kib"), [(80, 132 * 2048, 155), (8, 46 * 1536, 59), (80, 1024, 256)]
)
def test_scratch_is_limited_by_what_the_driver_would_reserve(
    unstarted, monkeypatch, gib, threads, kib
):
    gpu = api.describe(0)
    assert gpu.resident_threads == 96 * 1536
    gpu = gpu._replace(nbytes=gib * 2**30, resident_threads=threads)
    monkeypatch.setattr(api, "describe", lambda index: gpu)
    assert devices.backend_of("cuda").compiler.limits.scratch_bytes == kib * 1024


def test_too_much_scratch_is_refused_with_the_cause(cuda):
    message = (
        r"no scratch beyond 57,344 bytes, .* it takes [\d,]+. CUDA reserves .* 147,456 threads"
    )
    with pytest.raises(tack.UnsupportedError, match=message):
        hoarder(57_345)(digits())
    hoarder(57_344)(x := digits())
    assert x.numpy().tolist() == [1, 2, 3]


def test_the_watchdog_is_named_and_no_index_is_blamed(cuda):
    shift_in(digits(), 1)
    standin.fail_next("cuStreamSynchronize", cu.CUresult.CUDA_ERROR_LAUNCH_TIMEOUT)
    with pytest.raises(RuntimeError, match=r"shift_in.*watchdog") as failure:
        tack.sync()
    assert "index" not in str(failure.value) and standin.refusals()


@pytest.mark.parametrize(("architecture", "advice"), [(61, "too old"), (990, "does not know")])
def test_a_gpu_that_the_compiler_lacks_is_listed_with_the_others(
    unstarted, monkeypatch, capsys, architecture, advice
):
    gpus = [api.describe(0)._replace(architecture=architecture), api.describe(1)]
    monkeypatch.setattr(api, "describe", gpus.__getitem__)
    with pytest.raises(tack.UnsupportedError, match=f"cuda:0, .* sm_{architecture}.*{advice}"):
        digits("cuda")
    assert cli.execute(["devices"]) == 0
    lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    assert dict(lines)["cuda:0"].startswith("unavailable: ") and advice in dict(lines)["cuda:0"]
    assert dict(lines)["cuda:1"].startswith("Stand-in GPU 1 (sm_90, ")


# With no driver, or no extra


_SAXPY = """
import tack
@tack.kernel
def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] = a * x[i] + y[i]
try:
    tack.set_default_device("cuda")
except RuntimeError as error:
    print(error)
x = tack.zeros(3)
source = tack.inspect(saxpy, 2, x, x, target="cuda")
print(tack.device_count("cuda"), x.device, "__global__" in source)
"""


def test_with_no_extra_the_source_can_still_be_read(tmp_path):
    (tmp_path / "cuda.py").write_text("raise ModuleNotFoundError(name='cuda')")
    (script := tmp_path / "saxpy.py").write_text(_SAXPY)
    out = python(f"import sys; sys.path.insert(0, {str(script.parent)!r}); import saxpy")
    assert "Tack's `cuda` extra" in out and out.endswith("0 cpu True\n")


def test_with_no_driver(monkeypatch):
    def absent(flags):
        raise RuntimeError("libcuda.so.1 was not found")

    start_or_skip("cuda")
    monkeypatch.setattr(cu, "cuInit", absent)
    monkeypatch.setattr(api, "started", api.started.__wrapped__)
    with pytest.raises(RuntimeError, match="no usable NVIDIA driver was found: install"):
        devices.survey("cuda")


def test_ptx_fuses_only_what_the_front_end_does_and_rounds_as_ieee():
    @tack.kernel
    def mixed(x):
        for i in range(len(x)):
            product = x[i] * x[i]
            x[i] = tack.math.sqrt(product + 3) / x[i]

    x = np.zeros(3, np.float32)
    ptx = tack.inspect(mixed, x, mode="assembly", target="cuda:sm_90")
    assert all(text in ptx for text in (".target sm_90", "mul.rn.f32", "sqrt.rn.f32", "div.rn.f32"))
    assert "fma" not in ptx and "ftz" not in ptx
    assert ".target sm_80" in tack.inspect(mixed, x, mode="optimized", target="cuda")
    with pytest.raises(tack.UnsupportedError, match="sm_35, which is too old"):
        tack.inspect(mixed, x, mode="assembly", target="cuda:sm_35")
    with pytest.raises(ValueError, match="'hopper' is not a CUDA architecture"):
        tack.inspect(mixed, x, target="cuda:hopper")


def test_a_refusal_by_nvrtc_names_the_kernel_and_quotes_the_log():
    with pytest.raises(RuntimeError, match=r"cannot compile broken .*\n.*identifier \"nonsense\""):
        devices.compiler_for("cuda").build("nonsense x;", "broken")


def test_cached_code_is_keyed_by_architecture_and_compiler():
    kinds = [(89, (13, 0)), (90, (13, 0)), (90, (13, 1))]
    assert len({compiler.CudaCompiler(Limits("CUDA"), *kind).identity for kind in kinds}) == 3
