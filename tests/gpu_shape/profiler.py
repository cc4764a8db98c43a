"""Running a job on the CUDA stand-in's sm_90 device, and replaying a sample of each launch.

A sample sees memory as it is before the launch, so a group that takes a ticket gets the first.
"""

import functools
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

import numpy as np

import tack
from tack.runtime.backends.cuda.driver import CudaDriver
from tack.runtime.backends.gpu.rtc import Rtc
from tests import standins
from tests.gpu_shape import ptx
from tests.gpu_shape.jobs import JOBS
from tests.gpu_shape.replay import Memory, Workgroup
from tests.standins import host

MAIN_SHARE = 0.1
"""A job's main kernels are those that make at least this share of its global memory requests."""

_SAMPLES = (0.5, 0.37, 0.71, 0.19, 0.87)
"""Where in a launch to look for a workgroup that writes something."""


@dataclass
class Kernel:
    """One compiled kernel, over all its launches in a job.

    Attributes:
        groups: In the largest launch.
        requests, sectors: Totals, estimated from the samples.
        streaming: The most sectors in a streaming request, by the access and its line of Python.
        cubin: Its machine code.
        checked, wrong: How many bytes that the replay stored were compared with the stand-in's,
            and how many of those differed.
    """

    name: str
    entry: ptx.Entry = field(repr=False)
    cubin: bytes = field(repr=False)
    registers: int
    stack: int
    spills: int
    launches: int = 0
    groups: int = 0
    requests: float = 0
    sectors: float = 0
    share: float = 0
    streaming: dict[str, float] = field(default_factory=dict)
    checked: int = 0
    wrong: int = 0


def start():
    """A process for `profile`. It is a new one, since kernels that are loaded cannot be hooked."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _install)


def profile(job):
    """The job's kernels, with those that make the most requests first."""
    with tack.device("cuda:1"):
        _Hooks.kernels = None
        call = JOBS[job]()
        _Hooks.kernels = found = {}
        call()
    kernels = sorted(found.values(), key=lambda kernel: -kernel.requests)
    for kernel in kernels:
        kernel.share = kernel.requests / sum(each.requests for each in kernels)
    return kernels


class _Hooks:
    kernels = None
    load = CudaDriver.load


_compiled = {}


def _install():
    os.environ.update(TACK_STANDIN="cuda", TACK_CACHE="off", TACK_VERIFY_IR="0")
    standins.of("cuda").install()
    # A million cells are slow under the sanitizer, which sees these kernels in other tests.
    host._KERNEL_FLAGS += ["-O1", "-fno-sanitize=all", "-fno-strict-aliasing"]
    Rtc.compile, CudaDriver.load = _compile, _load


def _compile(rtc, source, options, product, failure):
    """One run of NVRTC gives the cubin, its PTX and ptxas's report."""
    options = [each.encode() for each in (*options, "--ptxas-options=-v", "-lineinfo")]
    with rtc._program(source) as program:
        rtc.call("CompileProgram", program, len(options), options)
        image, module, log = (rtc._fetch(program, x) for x in (product, "PTX", "ProgramLog"))
    _compiled[image] = source.splitlines(), module.decode(), log.decode()
    return image


def _load(driver, code, layout):
    entries = _Hooks.load(driver, code, layout)
    source, module, log = _compiled[code]
    report = rf"for {layout.loop}\n.*?(\d+) bytes stack.*?(\d+) bytes spill.*?Used (\d+) reg"
    stack, spills, registers = map(int, re.search(report, log, re.S).groups())
    launch, entry = entries[layout.loop], ptx.Entry(module, layout.loop)

    def sampled(*arguments):
        if _Hooks.kernels is None:
            return launch(*arguments)
        new = Kernel(layout.name, entry, code, registers, stack, spills)
        kernel = _Hooks.kernels.setdefault(code, new)
        memory = _replay(kernel, source, driver, *arguments)
        launch(*arguments)
        return _compare(kernel, memory, driver)

    return {**entries, layout.loop: sampled}


def _replay(kernel, source, driver, groups, threads, parameters):
    memory = Memory(kernel.entry, threads, parameters, functools.partial(_allocation_at, driver))
    requests, tried = [], 0
    for group in dict.fromkeys(int(groups * place) for place in _SAMPLES):
        with np.errstate(all="ignore"):
            sample = Workgroup(kernel.entry, memory, group, groups, threads).run()
        requests, tried = requests + sample, tried + 1
        if any(request.instruction.name != "ld" for request in requests):
            break
    kernel.launches, kernel.groups = kernel.launches + 1, max(kernel.groups, groups)
    kernel.requests += len(requests) * groups / tried
    kernel.sectors += sum(request.sectors for request in requests) * groups / tried
    streaming = [request for request in requests if request.is_streaming]
    worst = {id(r.instruction): r for r in sorted(streaming, key=lambda r: r.sectors)}
    for instruction, _, sectors, _ in worst.values():
        comments = re.findall(r"// (\d+: .*)", "\n".join(source[: instruction.line]))
        access = f"{instruction.name}{8 * instruction.width} {''.join(comments[-1:])}"
        kernel.streaming[access] = max(sectors, kernel.streaming.get(access, 0))
    return memory


def _compare(kernel, memory, driver):
    for region in memory.regions:
        if memory.is_exact and region.space == "global" and region.stored:
            at = np.concatenate(region.stored)
            real = np.empty(np.ptp(at) + 1, np.uint8)
            driver.read(region.start + int(at.min()), real)
            kernel.checked += len(at)
            kernel.wrong += np.count_nonzero(real[at - at.min()] != region.data[at])


def _allocation_at(driver, address):
    driver.cu.cuCtxPushCurrent(driver.context)
    status, start, size = driver.cu.cuMemGetAddressRange(address)
    driver.cu.cuCtxPopCurrent()
    assert not status, f"the replay accesses {address:#x}, which is not the device's memory"
    driver.read(int(start), data := np.empty(size, np.uint8))
    return int(start), data
