"""The ways to measure a solution. Each runs in a worker, and gives a figure and a result."""

from __future__ import annotations

import ctypes
import functools
import importlib
import statistics
import time
import timeit
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

TURN = 0.2
"""About how many seconds a repeated call is timed for, in each round."""

PAUSE = 0.002
"""Long enough for a thread pool to fall asleep."""

REST = 0.3
"""How long a process is watched while it has nothing to do."""


class Trial(NamedTuple):
    """A solution with its data in place.

    Attributes:
        run: The work that is measured. It is finished when this returns.
        result: Takes what `run` returned, and gives what is compared with the answer.
        reset: Puts the data back as it was before any run.
        nbytes: Takes what `run` returned, and gives the sizes of the input and of the output.
    """

    run: Callable[[], Any]
    result: Callable[[Any], Any] = lambda returned: returned
    reset: Callable[[], object] = lambda: None
    nbytes: Callable[[Any], tuple[int, int]] | None = None

    def rerun(self) -> Any:
        self.reset()
        return self.result(self.run())


@dataclass
class Solution:
    module: str
    function: str
    inputs: tuple[Any, ...]

    def new_trial(self) -> Trial:
        """One whose kernels have not been compiled."""
        return getattr(importlib.import_module(self.module), self.function)(*self.inputs)

    @functools.cached_property
    def warm_trial(self) -> Trial:
        trial = self.new_trial()
        trial.run()
        return trial


Meter = Callable[[Solution], tuple[float, Any]]


def steady(solution: Solution) -> tuple[float, Any]:
    """The time of a call among calls that follow one another at once."""
    trial = solution.warm_trial
    timer, batch = timeit.Timer(trial.run), 1
    while timer.timeit(batch) < TURN / 50:
        batch *= 2
    return _median_of(lambda: timer.timeit(batch) / batch), trial.rerun()


def paused(solution: Solution) -> tuple[float, Any]:
    """The time of a call that comes after a pause."""
    trial = solution.warm_trial
    timer = timeit.Timer(trial.run, setup=lambda: time.sleep(PAUSE))
    return _median_of(lambda: timer.timeit(1)), trial.rerun()


def first_call(solution: Solution) -> tuple[float, Any]:
    """The time of a new kernel's first call, once the framework has compiled some other kernel."""
    _warm_up(solution.module)
    trial = solution.new_trial()
    seconds, returned = _timed(trial.run)
    return seconds, trial.result(returned)


def first_call_again(solution: Solution) -> tuple[float, Any]:
    """The same, for a kernel that has been defined and compiled before."""
    solution.new_trial().run()
    return first_call(solution)


def from_import(solution: Solution) -> tuple[float, Any]:
    """The time from importing a framework to its first result, however it divides that work."""

    def start() -> Any:
        trial = solution.new_trial()
        return trial.result(trial.run())

    return _timed(start)


def once(solution: Solution) -> tuple[float, Any]:
    """The time of one call, for work that is long."""
    trial = solution.warm_trial
    trial.reset()
    seconds, returned = _timed(trial.run)
    return seconds, trial.result(returned)


def self_timed(solution: Solution) -> tuple[float, Any]:
    """For work that gives its own time and then its result, as one in another process must."""
    trial = solution.warm_trial
    return _median_of(lambda: trial.run()[0]), trial.run()[1]


def afresh(solution: Solution) -> tuple[float, Any]:
    """The time of a call on data that no call has seen, with the last result freed."""
    trial = solution.warm_trial

    def sample() -> float:
        trial.reset()
        return _timed(trial.run)[0]

    return _median_of(sample), trial.rerun()


def resident_peak(solution: Solution) -> tuple[float, Any]:
    """The most that one call adds to the process's resident memory, on Linux with glibc."""
    from tack.runtime.backends.cpu.memory import release_pool

    def resident(kind: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition(kind)[2].split()[0])

    trial = solution.warm_trial
    trial.reset()
    release_pool()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, returned = resident("VmRSS:"), trial.run()
    return resident("VmHWM:") - before, trial.result(returned)


def resting(clock: Callable[[], float], solution: Solution) -> tuple[float, Any]:
    """How far a clock moves while the process sleeps, from a pause after a call."""
    trial = solution.warm_trial
    trial.reset()
    returned = trial.run()
    # The system adds another thread's time to the process's only when that thread stops.
    time.sleep(PAUSE)
    start = clock()
    time.sleep(REST)
    return clock() - start, trial.result(returned)


def peak_memory(solution: Solution, *, with_output: bool) -> tuple[float, Any]:
    """The most bytes that one call of Tack's holds at a time, with or without its output's."""
    from tack.runtime.backends.cpu.memory import release_pool

    trial = solution.warm_trial
    assert trial.nbytes
    release_pool()
    tracemalloc.start()
    returned = trial.run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    _, output = trial.nbytes(returned)
    return peak if with_output else peak - output, trial.result(returned)


def data_size(solution: Solution) -> tuple[float, Any]:
    trial = solution.warm_trial
    assert trial.nbytes
    returned = trial.run()
    return sum(trial.nbytes(returned)), trial.result(returned)


@functools.cache
def _warm_up(module: str) -> None:
    importlib.import_module(module).warm_up()


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    returned = work()
    return time.perf_counter() - start, returned


def _median_of(sample: Callable[[], float]) -> float:
    samples: list[float] = []
    end = time.perf_counter() + TURN
    while len(samples) < 3 or time.perf_counter() < end:
        samples.append(sample())
    return statistics.median(samples)
