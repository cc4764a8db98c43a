"""What makes the main kernels fast on a GPU, at a million cells, elements or pixels."""

import functools
import re
import subprocess

import pytest

from tests.gpu_shape import profiler
from tests.gpu_shape.jobs import LIBRARY
from tests.gpus import standin_or_skip

pytestmark = pytest.mark.backends("cuda")

MOST_SECTORS = 8
"""Twice those of a coalesced request."""

OF_3_VECTORS = 12
"""No load is 12 bytes wide. A 3-vector's three requests share their sectors, which makes 4 each."""

FEWEST_GROUPS = 500
"""About four for each of an H100's 132 multiprocessors."""

MOST_REGISTERS = {"saxpy": 32, **dict.fromkeys(LIBRARY, 64)}
"""A multiprocessor has 65,536: enough for all its 2,048 threads at 32, and for half at 64."""

MOST_REGISTERS |= {"contour": 72, "grid-contour": 96, "long-grid-contour": 96}


@pytest.fixture(scope="module")
def kernels():
    """Gives a job's kernels. Each job runs once."""
    standin_or_skip("cuda")
    with profiler.start() as process:
        submit = functools.cache(functools.partial(process.submit, profiler.profile))
        yield lambda job: submit(job).result()


@pytest.fixture
def main(kernels, job):
    found = [kernel for kernel in kernels(job) if kernel.share >= profiler.MAIN_SHARE]
    assert found
    return found


@pytest.mark.parametrize("job", [*LIBRARY, "saxpy"])
class TestEachJob:
    def test_the_replay_stores_what_the_stand_in_does(self, kernels, job):
        assert not [kernel.name for kernel in kernels(job) if kernel.wrong]

    def test_streaming_requests_are_coalesced(self, main):
        accesses = [(k.name, *access) for k in main for access in k.streaming.items()]
        assert not [access for access in accesses if MOST_SECTORS < access[-1] != OF_3_VECTORS]

    def test_there_are_groups_to_fill_a_gpu(self, main):
        assert not [(k.name, k.groups) for k in main if k.groups < FEWEST_GROUPS]

    def test_registers_are_few_and_do_not_spill(self, main, job):
        assert not [(k.name, k.spills) for k in main if k.spills]
        assert not [(k.name, k.registers) for k in main if k.registers > MOST_REGISTERS[job]]


@pytest.mark.parametrize(("job", "sectors"), [("coalesced", 4), ("strided", 32), ("gather", 4)])
def test_the_measure_tells_known_patterns_apart(kernels, job, sectors):
    (kernel,) = kernels(job)
    assert max(kernel.streaming.values()) == sectors
    assert (kernel.sectors > 4 * kernel.requests) == (job != "coalesced")
    assert kernel.checked and not kernel.wrong


def test_saxpy_loads_a_whole_tile_before_it_stores(kernels, tmp_path):
    """In machine code, since it is ptxas that moves the loads."""
    from cuda import pathfinder

    (saxpy,) = kernels("saxpy")
    (tmp_path / "cubin").write_bytes(saxpy.cubin)
    command = [pathfinder.find_nvidia_binary_utility("nvdisasm"), "-c", tmp_path / "cubin"]
    order = "".join(re.findall(r"\b([LS])[DT]G\b", subprocess.check_output(command, text=True)))
    assert "LLLLLLLLSSSS" in order


def test_saxpy_does_not_divide(kernels):
    (saxpy,) = kernels("saxpy")
    assert not {"div", "rem"} & {instruction.name for instruction in saxpy.entry.instructions}


@pytest.mark.parametrize("job", ["contour", "scan-i32", "scan-f32"])
def test_main_kernels_have_128_bit_accesses(main):
    accesses = [i for k in main for i in k.entry.instructions if "global" in i.modifiers]
    assert 16 in {access.width for access in accesses}


@pytest.mark.parametrize("job", ["scan-i32", "scan-f32", "sort"])
def test_main_kernels_have_warp_shuffles(main):
    assert "shfl" in {i.name for kernel in main for i in kernel.entry.instructions}
