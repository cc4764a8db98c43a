"""A benchmark and its inputs as a `Trial`, in each framework."""

import functools
import inspect
import math
import warnings
from types import FunctionType, SimpleNamespace

import numpy as np

from benchmarks.meters import Trial

MATH = ("atan2", "cos", "exp", "sin", "sqrt")


def by_tack(benchmark, *inputs):
    return _on_numpy(benchmark, _tack_kernels(benchmark), inputs)


def by_numba(benchmark, *inputs):
    """With one thread, or with no `prange`, the build is Numba's plain one."""
    import numba

    threads = numba.config.NUMBA_NUM_THREADS
    names = {f: getattr(math, f) for f in MATH} | {"prange": numba.prange, "THREADS": threads}

    def build(name):
        function = _rebound(getattr(benchmark, f"{name}_numba"), names)
        function.__qualname__ += f"_{threads}"  # Numba's cache knows names, and not options.
        parallel = threads > 1 and "prange" in function.__code__.co_names
        return numba.njit(
            function, parallel=parallel, fastmath=True, error_model="numpy", cache=True
        )

    return _on_numpy(benchmark, {name: build(name) for name in _tack_kernels(benchmark)}, inputs)


def by_quadrants(benchmark, *inputs):
    qd = _quadrants()
    names = {f: getattr(qd, f) for f in MATH} | {
        "qd": qd,
        "tack": SimpleNamespace(ndindex=qd.ndrange, vec3=qd.types.vector(3, qd.f64)),
        "len": lambda field: field.shape[0],
    }

    def build(name, kernel):
        source = getattr(benchmark, f"{name}_quadrants", inspect.unwrap(kernel))
        function = _rebound(source, names)
        templates = dict.fromkeys(inspect.signature(source).parameters, qd.template())
        function.__annotations__ = templates | source.__annotations__
        return qd.kernel(function)

    def field(values):
        made = qd.field({"float64": qd.f64, "int32": qd.i32}[values.dtype.name], values.shape)
        made.from_numpy(values)
        return made

    def run():
        benchmark.run(kernels, *data)
        qd.sync()

    kernels = SimpleNamespace(**{n: build(n, k) for n, k in _tack_kernels(benchmark).items()})
    data, arrays = _placed(inputs, field)
    return Trial(run, lambda _: data[-1].to_numpy(), lambda: [a.from_numpy(x) for a, x in arrays])


@functools.cache
def _quadrants():
    import quadrants as qd

    # The `len` that kernels are given is meant to run in Python, while they are compiled.
    warnings.filterwarnings("ignore", '.*non-quadrants function "len"')
    qd.init(qd.cpu, default_fp=qd.f64, offline_cache=False)
    return qd


def _tack_kernels(benchmark):
    """In the order of their definitions, with those that the benchmark inherits."""
    members = {n: m for base in reversed(benchmark.__mro__) for n, m in vars(base).items()}
    return {name: member for name, member in members.items() if f"{name}_numba" in members}


def _rebound(function, names):
    """A copy of the function that sees other values for some global names."""
    return FunctionType(function.__code__, function.__globals__ | names)


def _placed(inputs, place):
    """The inputs with their arrays copied by `place`, and the pairs of a copy and its original."""
    data = [place(x) if isinstance(x, np.ndarray) else x for x in inputs]
    return data, [(a, x) for a, x in zip(data, inputs, strict=True) if a is not x]


def _on_numpy(benchmark, kernels, inputs):
    data, arrays = _placed(inputs, np.ndarray.copy)
    run = functools.partial(benchmark.run, SimpleNamespace(**kernels), *data)
    return Trial(run, lambda _: data[-1], lambda: [np.copyto(a, x) for a, x in arrays])
