"""Published algorithms, from PolyBench and NPBench and from sparse, particle and mesh codes.

`benchmark` says how one is written, `solutions` builds it for each framework, and every other
module is a family of them. `python -m benchmarks.suite` times Tack alone, in one process.
"""

from benchmarks.problems import Problem
from benchmarks.suite import dense, points, scatters, sparse, stencils, sweeps
from benchmarks.suite.benchmark import Benchmark

SUITE = {
    member.name: member
    for family in (dense, stencils, sweeps, sparse, points, scatters)
    for member in vars(family).values()
    if isinstance(member, type) and issubclass(member, Benchmark) and member is not Benchmark
}


def problem(name: str, size: int) -> Problem:
    """The first input is the benchmark itself."""
    benchmark = SUITE[name]
    inputs, answer = benchmark.problem(size)
    return Problem((benchmark, *inputs), answer, benchmark.tolerance, benchmark.outliers)
