"""Memory shared with the real PyTorch and CuPy, on streams that do not wait for Tack's.

The arrays are large, so that work is still running when the other side's is queued.
"""

import gc

import numpy as np
import pytest

import tack
from tests import standins

pytestmark = pytest.mark.backends("cuda", "hip")

LENGTH = 2**26


@tack.kernel
def increment(x):
    for i in range(len(x)):
        x[i] += 1


@tack.kernel
def churn(x, steps):
    for i in range(len(x)):
        state = x[i]
        for _ in range(steps):
            state = (state ^ (state >> 7)) * 69069 + 1
        x[i] = state


@pytest.fixture
def library(request, gpu_backend):
    """The module, its function that makes zeros, and a stream of its own as the current one."""
    if standins.of(gpu_backend.name).is_installed:
        pytest.skip("it needs a real GPU")
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        with module.cuda.Stream(non_blocking=True):
            yield module, lambda n, type: module.zeros(n, type)
    else:
        with module.cuda.stream(module.cuda.Stream()):
            yield (
                module,
                lambda n, type: module.zeros(n, dtype=getattr(module, type), device="cuda"),
            )


both = pytest.mark.parametrize("library", ["cupy", "torch"], indirect=True)


@both
def test_the_two_sides_take_turns(library):
    module, zeros = library
    theirs = zeros(LENGTH, "int32")
    for turn in range(1, 11):
        theirs += 1
        increment(ours := tack.from_dlpack(theirs))
        theirs = module.from_dlpack(ours)
        assert (theirs == 2 * turn).all()


@both
def test_an_export_outlives_its_array(library):
    module, _ = library
    for turn in range(10):
        total = module.from_dlpack(tack.full(LENGTH, turn, tack.i32)).sum()
        tack.full(LENGTH, -1, tack.i32)  # This would overwrite a block that was recycled too soon.
        assert int(total) == turn * LENGTH


@both
def test_an_import_is_not_reused_under_a_queued_kernel(library):
    _, zeros = library
    for _ in range(10):
        ours = tack.from_dlpack(zeros(LENGTH, "int32"))
        for _ in range(20):
            increment(ours)
        del ours
        gc.collect()
        fresh = zeros(LENGTH, "int32")
        tack.sync()
        assert not fresh.any()


@both
@pytest.mark.parametrize("way", ["import", "export"])
def test_dropping_a_shared_array_does_not_wait_for_a_long_kernel(library, gpu_backend, way):
    module, zeros = library
    busy = tack.ones(32, tack.i32)
    churn(busy, 1)
    if way == "import":
        shared = tack.from_dlpack(zeros(LENGTH, "int32"))
    else:
        shared = module.from_dlpack(tack.zeros(LENGTH, tack.i32))
    gc.collect()
    tack.sync()
    churn(busy, 5 * 10**7)  # One chain of dependent steps, which takes tenths of a second.
    del shared
    assert not gpu_backend.driver.is_idle()
    tack.sync()
    assert gpu_backend.driver.is_idle()


@both
def test_every_type_keeps_its_values(library):
    module, zeros = library
    for type in "int8", "uint8", "int16", "int32", "int64", "float32", "float64":
        theirs = zeros(5, type) + 3
        ours = tack.from_dlpack(theirs[1:])
        increment(ours)
        assert ours.numpy().dtype == np.dtype(type)
        assert module.from_dlpack(ours).tolist() == [4] * 4 and theirs.tolist() == [3, 4, 4, 4, 4]


@pytest.mark.backends("cuda")
@pytest.mark.parametrize("library", ["cupy"], indirect=True)
def test_the_cuda_array_interface(library):
    cupy, _ = library
    ours = tack.zeros(LENGTH, tack.i32)
    for _ in range(10):
        increment(ours)
    assert (cupy.asarray(ours) == 10).all()
