"""Runs each framework in a process of its own, in alternating rounds, and checks every result."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import signal
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from benchmarks import meters
from benchmarks.problems import Problem

PEERS = ("numpy", "numba", "quadrants", "vtk", "pyvista", "scipy", "meshio", "matplotlib")

Environment = tuple[tuple[str, str], ...]


class Absent(Exception):
    """Something that a case needs is not on this machine."""


class WrongResult(Exception):
    pass


class Entry(NamedTuple):
    """One solution of a problem, and how it is measured.

    Attributes:
        solution: "module:function", which takes the problem's inputs and gives a `Trial`.
        size: The arguments of `problem`.
        fresh: Whether every round needs a new process.
    """

    framework: str
    solution: str
    problem: Callable[..., Problem]
    size: tuple[Any, ...] = ()
    meter: meters.Meter = meters.steady
    environment: Environment = ()
    fresh: bool = False


class Case(NamedTuple):
    """Entries by their labels, the one under study first, and a target ratio for some rivals."""

    title: str
    entries: dict[str, Entry]
    targets: dict[str, float | None]
    unit: str = "s"


@dataclass
class Outcome:
    """A figure for each round, or the reason that there are none."""

    figures: list[float] = field(default_factory=list)
    absence: str = ""
    failure: str = ""


def measure(
    case: Case, workers: Workers, rounds: int, frameworks: Collection[str]
) -> dict[str, Outcome]:
    """The outcome of each entry that belongs to one of the frameworks."""
    outcomes = {label: Outcome() for label, e in case.entries.items() if e.framework in frameworks}
    order = list(outcomes)
    for _ in range(rounds):
        for label in order:
            entry, outcome = case.entries[label], outcomes[label]
            if outcome.absence or outcome.failure:
                continue
            try:
                figure, result = workers.call(entry)
                check(result, *_answer(entry.problem, entry.size))
                outcome.figures.append(figure)
            except Exception as error:
                if _is_absence(error):
                    outcomes[label] = Outcome(absence=str(error))
                else:
                    outcomes[label] = Outcome(failure=f"{type(error).__name__}: {error}")
        order.reverse()
    return outcomes


def check(result: Any, expected: Any, tolerance: float, outliers: float) -> None:
    """Raise WrongResult if more than a fraction of the values are off. NaN is always off."""
    result, expected = np.asarray(result), np.asarray(expected)
    if result.shape != expected.shape:
        raise WrongResult(f"the shape is {result.shape}, not {expected.shape}")
    # Each value may be off by a share of its own size and of the typical size.
    size = np.abs(expected)
    wrong = np.count_nonzero(~(np.abs(result - expected) <= tolerance * (size + np.median(size))))
    if wrong > outliers * expected.size:
        raise WrongResult(f"{wrong} of {expected.size} values differ from the answer")


@functools.lru_cache(maxsize=2)
def _answer(make: Callable[..., Problem], size: tuple[Any, ...]) -> tuple[Any, float, float]:
    problem = make(*size)
    return problem.answer(), problem.tolerance, problem.outliers


def _is_absence(error: Exception) -> bool:
    is_missing_peer = isinstance(error, ModuleNotFoundError) and error.name in PEERS
    return is_missing_peer or isinstance(error, Absent)


class Workers(contextlib.AbstractContextManager["Workers"]):
    """A process for each framework and environment. Only the one being measured is not stopped."""

    def __init__(self) -> None:
        self._processes: dict[tuple[str, Environment], tuple[ProcessPoolExecutor, int]] = {}

    def call(self, entry: Entry) -> tuple[float, Any]:
        key = entry.framework, entry.environment
        if entry.fresh:
            self._close(key)
        if key not in self._processes:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._processes[key] = pool, pool.submit(_start, entry.environment).result()
        pool, process = self._processes[key]
        try:
            with _awake(process):
                return pool.submit(_measure_here, entry).result()
        except BrokenExecutor:
            self._close(key)
            raise

    def __exit__(self, *_: object) -> None:
        for key in list(self._processes):
            self._close(key)

    def _close(self, key: tuple[str, Environment]) -> None:
        if key in self._processes:
            pool, process = self._processes.pop(key)
            with _awake(process):
                pool.shutdown()


@contextlib.contextmanager
def _awake(process: int) -> Iterator[None]:
    """Between turns a worker is stopped, since some thread pools spin long after their work."""
    _send(process, "SIGCONT")
    try:
        yield
    finally:
        _send(process, "SIGSTOP")


def _send(process: int, name: str) -> None:
    is_running = process in [child.pid for child in multiprocessing.active_children()]
    if is_running and hasattr(signal, name):
        with contextlib.suppress(ProcessLookupError):  # Its pool may have just reaped it.
            os.kill(process, getattr(signal, name))


def _start(environment: Environment) -> int:
    os.environ.update({"TACK_CACHE": "off", **dict(environment)})
    # Greetings that frameworks print must stay out of the report.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return os.getpid()


def _measure_here(entry: Entry) -> tuple[float, Any]:
    return entry.meter(_solution(entry.solution, entry.problem, entry.size))


@functools.lru_cache(maxsize=2)
def _solution(name: str, make: Callable[..., Problem], size: tuple[Any, ...]) -> meters.Solution:
    module, function = name.split(":")
    return meters.Solution(module, function, make(*size).inputs)
