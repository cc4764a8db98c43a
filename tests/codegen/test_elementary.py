"""The math functions against mpmath, and against C's rules for special values."""

import ctypes.util
import functools
import itertools
import math
import platform
import re
from unittest import mock

import mpmath
import numpy as np
import pytest

import tack
from tack.codegen.c.metal import METAL
from tack.codegen.llvm.target import NAMED_TARGETS
from tack.runtime.backends.cpu.compiler import CpuCompiler
from tack.runtime.dispatch import get_backend
from tests.gpus import standin_or_skip
from tests.support import load
from tools import elementary_coefficients

MAX_ULP = 4
MAX_ULP_ON_GPUS = {"tan": 5, "atan": 5, "tanh": 5, "atan2": 6, "pow": 16}
MAX_ULP_ON_GPUS |= {"atanh": 5, "erf": 16, "erfc": 16, "gamma": 16, "lgamma": 16}
"""Where OpenCL's specification allows more than that. CUDA's documented bounds are within these.

OpenCL sets no bound for `lgamma`, which here gets that of `gamma`.
"""

SAMPLES = 250
"""From each of a function's distributions of arguments."""

UNARY = "sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 log10".split()  # noqa: SIM905
UNARY += "asinh acosh atanh expm1 log1p cbrt erf erfc gamma lgamma".split()  # noqa: SIM905
APPROXIMATE = {name: f"{name}(x)" for name in UNARY}
APPROXIMATE |= {name: f"{name}(x, y)" for name in ("atan2", "pow", "hypot")}
EXACT = {"fmod": "math.fmod(x, y)", "mod": "x % y", "floor_divide": "x // y"}
EXPRESSIONS = APPROXIMATE | EXACT

each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64])
on_x86 = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="runs x86 code"
)
each_target = pytest.mark.parametrize("target", ["host", pytest.param("sse", marks=on_x86)])


# Running


def kernel_of(expressions, lanes=None):
    """A kernel that fills row k of `out` with expression k of that row's `x` and `y`."""
    rows = "".join(
        f"        x, y = xs[{k}, i], ys[{k}, i]\n        out[{k}, i] = {expression}\n"
        for k, expression in enumerate(expressions)
    )
    head = f"import math\n@tack.kernel(lanes={lanes})\ndef kernel(xs, ys, out):\n"
    return load(f"{head}    for i in range(out.shape[1]):\n{rows}").kernel


@functools.cache
def compiled(expressions, target, lanes):
    """`kernel_of` as a function of `xs` and `ys`, using only the target's instructions."""
    kernel, backend = kernel_of(expressions, lanes), get_backend("cpu")

    def run_on_the_default_device(xs, ys):
        out = tack.empty(xs.shape, xs.dtype)
        kernel(tack.array(xs), tack.array(ys), out)
        return out.numpy()

    if target == "device":
        return run_on_the_default_device
    compiler = backend.compiler if target == "host" else CpuCompiler(target)

    def run(xs, ys):
        out = np.empty_like(xs)
        with mock.patch.object(backend, "compiler", compiler):
            kernel(xs, ys, out)
        return out

    return run


def evaluate(arguments, target, lanes=8):
    """The results for `{name: (x, y)}`. One kernel has every function, to compile only once."""
    xs, ys = zip(
        *(arguments.get(name, next(iter(arguments.values()))) for name in EXPRESSIONS), strict=True
    )
    length = max(map(len, xs))
    xs, ys = (np.stack([np.resize(row, length) for row in rows]) for rows in (xs, ys))
    rows = dict(
        zip(EXPRESSIONS, compiled((*EXPRESSIONS.values(),), target, lanes)(xs, ys), strict=True)
    )
    return {name: rows[name][: len(x)] for name, (x, _) in arguments.items()}


# Arguments


def special_values(dtype):
    info = np.finfo(dtype)
    even = 2.0 ** (info.nmant + 1)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, even - 1, even, info.max]
    sizes = np.array([*sizes, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def special_arguments(name, dtype):
    values = special_values(dtype)
    return (values, values) if name in UNARY else [a.ravel() for a in np.meshgrid(values, values)]


@functools.cache
def near_quarter_turns(dtype):
    """For many exponents, the float that comes closest to a multiple of π/2, or nearly so.

    Its significand is the denominator of a convergent of that power of two over π/2.
    """
    info, angles = np.finfo(dtype), []
    with mpmath.workprec(info.maxexp + 256):
        for exponent in range(-info.nmant, info.maxexp - info.nmant - 1):
            rest, previous, denominator = mpmath.ldexp(2 / mpmath.pi, exponent), 0, 1
            while denominator < 2 ** (info.nmant + 1):
                rest = 1 / mpmath.frac(rest)
                previous, denominator = denominator, int(rest) * denominator + previous
            angles.append(np.ldexp(float(previous), exponent))
    return np.array(angles)


@np.errstate(all="ignore")
def random_arguments(name, dtype, count, seed=0):
    """Arrays x and y: from all bit patterns, and from where the function is hard or busy."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    lowest = info.minexp - info.nmant

    def anything():
        return np.frombuffer(rng.bytes(count * info.bits // 8), dtype)

    def within(size):
        return rng.uniform(-size, size, count)

    def powers(low, high):
        return np.copysign(2 ** rng.uniform(low, high, count), within(1))

    def near(x):
        return x * (1 + powers(-info.nmant, -1))

    def power_of(x):
        """An exponent with which the result is anywhere in range, or just outside."""
        return x, rng.uniform(lowest - 2, info.maxexp + 2, count) / np.log2(abs(x.astype(dtype)))

    xs, pairs = [anything(), within(1), within(8), powers(-30, 5)], []
    if name in ("sin", "cos", "tan"):
        turns = np.rint(powers(0, 45)) * (np.pi / 2)
        xs += [powers(5, 64), turns, near(turns), near_quarter_turns(dtype)]
    elif name in ("asin", "acos", "atan", "tanh"):
        xs += [near(rng.choice([-1, -0.5, 0.5, 0.625, 1, 2], count))]
    elif name in ("exp", "exp2", "sinh", "cosh"):
        ends = rng.choice([lowest, info.minexp, info.maxexp, info.maxexp + 1], count) + within(2)
        xs += [np.append(within(2 - lowest), ends) * (1 if name == "exp2" else np.log(2))]
    elif name in ("asinh", "acosh", "atanh", "expm1", "log1p", "cbrt"):
        seams = [-1, -0.5, np.sqrt(0.5) - 1, np.sqrt(2) - 1, np.log(2) / 2, 0.5, 1, 1, 64, 2.0**60]
        xs += [near(rng.choice(seams, count)), within(np.log(info.max) + 1)]
        xs += [powers(lowest, info.minexp + 2)]
    elif name in ("erf", "erfc"):
        xs += [near(rng.choice([-0.5, 0.5], count)), abs(within(np.sqrt(1 - lowest * np.log(2))))]
        xs += [powers(lowest, info.minexp + 2)]
    elif name in ("gamma", "lgamma"):
        reach = 45 if dtype is np.float32 else 190
        xs += [within(reach), near(np.rint(within(reach))), near(np.rint(within(10)) / 2)]
        xs += [near(rng.choice([1, 2], count)), powers(lowest, info.minexp + 2), powers(5, 60)]
        xs += [near(info.max / np.log(float(info.max)))]
    elif name in UNARY:
        xs = [anything(), *map(abs, [*xs, near(1), near(np.sqrt(2)), powers(lowest, info.minexp)])]
    elif name == "pow":
        pairs = [power_of(abs(x)) for x in (anything(), within(2), near(1), near(np.sqrt(2)))]
        pairs += [(within(10), np.rint(within(40))), (abs(within(10)), within(10))]
    else:
        x, edge = anything(), near(rng.choice([info.tiny, info.max], count).astype(float))
        pairs = [(x, x * powers(-3, 3)), (x, x * powers(-60, 0)), (edge, edge * within(1))]
        y = within(8).astype(dtype)
        pairs += [(y * np.rint(powers(0, 60)), y)]
    pairs += [(x, rng.permutation(x)) for x in xs]
    return [np.concatenate(side).astype(dtype) for side in zip(*pairs, strict=True)]


@functools.cache
def suite_arguments(dtype):
    """Shuffled, so that a gang has rare and common arguments side by side."""
    rng, arguments = np.random.default_rng(1), {}
    for name in EXPRESSIONS:
        parts = special_arguments(name, dtype), random_arguments(name, dtype, SAMPLES)
        arguments[name] = tuple(rng.permutation(np.hstack(parts), axis=1))
    return arguments


# Oracles

MPMATH = {
    "pow": mpmath.power,
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "erfc": lambda x: mpmath.erfc(max(x, -30)),  # It overflows on the way to 2.
    "lgamma": lambda x: mpmath.loggamma(x).real,
}


@np.errstate(all="ignore")
def by_numpy(name, x, y, dtype):
    function = getattr(np, name, None) or from_libm(name, dtype)
    return function(*[a.astype(dtype) for a in ((x,) if name in UNARY else (x, y))])


def from_libm(name, dtype):
    """One of the C library's functions that NumPy lacks, for f64 or long doubles."""
    # With a subclass, ctypes does not round the result to a Python float.
    is_long = dtype is np.longdouble
    scalar = type("Scalar", (ctypes.c_longdouble if is_long else ctypes.c_double,), {})
    symbol = {"gamma": "tgamma"}.get(name, name) + "l" * is_long
    function = ctypes.CFUNCTYPE(scalar, scalar)((symbol, _libm()))
    return lambda x: np.frombuffer(
        b"".join(map(function, (scalar * len(x)).from_buffer(x))), dtype
    ).copy()


@functools.cache
def _libm():
    return ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")


def by_mpmath(name, x, y):
    """The true values, as the nearest f64 and what that is short by in its own ULP.

    mpmath has no signed zeros and no overflow, so the C library speaks for those.
    """
    nearest, shortfall = by_numpy(name, x, y, np.float64), np.zeros(len(x))
    function = MPMATH.get(name) or getattr(mpmath, name)
    arguments = np.array([x] if name in UNARY else [x, y])
    ordinary = (np.isfinite(arguments) & (arguments != 0)).all(0) & np.isfinite(nearest)
    with mpmath.workprec(100):
        for k in np.flatnonzero(ordinary & (nearest != 0)):
            true = function(*map(mpmath.mpf, arguments[:, k].tolist()))
            nearest[k] = float(true)
            shortfall[k] = (true - float(nearest[k])) / float(ulp(nearest[k], np.float64))
    return nearest, shortfall


@functools.cache
def suite_truth(name, dtype):
    return by_mpmath(name, *suite_arguments(dtype)[name])


def ulp(x, dtype):
    info = np.finfo(dtype)
    exponent = np.frexp(np.clip(abs(x), info.tiny, info.max))[1]
    return np.ldexp(np.ones_like(x), exponent - info.nmant - 1)


@np.errstate(all="ignore")
def ulp_errors(found, true, shortfall=0):
    """Infinite for a wrong sign or a wrong NaN. Infinity is one step past the largest float."""
    largest, unit = np.finfo(found.dtype).max, ulp(true, found.dtype)
    distance = (np.clip(found, -largest, largest) - np.clip(true, -largest, largest)) / unit
    beyond = np.sign(true) * (1.0 * np.isinf(found) - np.isinf(true.astype(found.dtype)))
    errors = abs(distance + beyond - shortfall * (found.dtype == np.float64))
    errors[(np.signbit(found) != np.signbit(true)) | np.isnan(errors)] = np.inf
    errors[np.isnan(found) & np.isnan(true)] = 0
    return errors


@np.errstate(all="ignore")
def stated_errors(name, x, found, true, shortfall=0):
    """As the contract counts them: among `lgamma`'s negative zeros, in the ULP of 1."""
    errors = ulp_errors(found, true, shortfall)
    if name == "lgamma":
        absolute = abs(found - true - shortfall * ulp(true, np.float64)) / np.finfo(found.dtype).eps
        errors = np.where((x < -2) & (abs(true) < 1) & np.isfinite(found), absolute, errors)
    return errors


def assert_accurate(name, found, most=MAX_ULP):
    x, y = suite_arguments(found.dtype.type)[name]
    errors = stated_errors(name, x, found, *suite_truth(name, found.dtype.type))
    k = errors.argmax()
    assert errors[k] <= most, f"{name} at {x[k]!r}, {y[k]!r} is off by {errors[k]:.3g} ULP"


def assert_same(found, expected, name, x, y):
    """The same bits, except that any NaN is like any other."""
    same = (found == expected) & (np.signbit(found) == np.signbit(expected))
    wrong = np.flatnonzero(~same & ~(np.isnan(found) & np.isnan(expected)))
    assert not len(wrong), [(name, x[k], y[k], found[k], expected[k]) for k in wrong[:5]]


@functools.cache
def suite_results(dtype, target, lanes=8):
    return evaluate(suite_arguments(dtype), target, lanes)


# Tests


@each_target
@each_type
@pytest.mark.parametrize("name", APPROXIMATE)
def test_error_is_within_the_bound(name, dtype, target):
    assert_accurate(name, suite_results(dtype, target)[name])


@each_type
def test_a_gpu_is_within_its_vendor_s_bounds(gpu_backend, dtype):
    if dtype is np.float64 and not gpu_backend.supports_f64:
        pytest.skip(f"{gpu_backend.name} does not have supports_f64")
    for name, found in evaluate(suite_arguments(dtype), "device").items():
        x, y = suite_arguments(dtype)[name]
        if name in EXACT:
            assert_same(found, by_numpy(name, x, y, dtype), name, x, y)
        else:
            assert_accurate(name, found, MAX_ULP_ON_GPUS.get(name, MAX_ULP))


@pytest.mark.backends("metal")
def test_metal_has_the_cpu_s_bound_where_it_uses_the_cpu_s_functions(gpu_backend):
    standin_or_skip("metal")  # Apple's GPUs flush subnormals.
    results = evaluate(suite_arguments(np.float32), "device")
    for name in METAL.lacks:
        assert_accurate(name, results[name])


@each_target
@each_type
@pytest.mark.parametrize("name", EXACT)
def test_remainders_and_quotients_are_numpys(name, dtype, target):
    x, y = suite_arguments(dtype)[name]
    assert_same(suite_results(dtype, target)[name], by_numpy(name, x, y, dtype), name, x, y)


@each_target
@each_type
def test_special_values_follow_c(dtype, target):
    arguments = {name: special_arguments(name, dtype) for name in APPROXIMATE}
    for name, found in evaluate(arguments, target).items():
        x, y = arguments[name]
        with np.errstate(over="ignore"):
            expected = by_numpy(name, x, y, np.float64).astype(dtype)
        exact = np.isin(abs(expected), [0, 1, np.inf]) | np.isnan(expected)
        exact |= ~np.isfinite(x) | ~np.isfinite(y) | (x == 0) | (y == 0)
        assert_same(found[exact], expected[exact], name, x[exact], y[exact])


@each_target
@each_type
def test_round_numbers_come_out_exactly(dtype, target):
    info = np.finfo(dtype)
    whole = np.arange(info.minexp - info.nmant, info.maxexp)
    twos, tens = np.ldexp(1.0, whole), np.arange(11 if dtype is np.float32 else 23)
    powers = [(a, b, a**b) for a in range(-999, 1000) for b in range(50)]
    powers = [case for case in powers if abs(case[2]) <= 2 ** (info.nmant + 1)]
    roots = np.append(np.arange(-255, 256), np.ldexp(1.0, whole[whole % 3 == 0] // 3))
    counts = np.arange(14 if dtype is np.float32 else 23)
    cases = {
        "exp2": (whole, whole, twos),
        "log2": (twos, twos, whole),
        "log10": (10.0**tens, tens, tens),
        "pow": tuple(zip(*powers, *((a * a, 0.5, a) for a in range(1000)), strict=True)),
        "cbrt": (roots**3, roots, roots),
        "gamma": (counts + 1, counts, [float(math.factorial(n)) for n in counts]),
        "hypot": ([3, 5, 8], [4, 12, 15], [5, 13, 17]),
        "sin": ([np.pi / 2, -np.pi / 2], [0, 0], [1, -1]),
        "cos": ([np.pi, 2 * np.pi], [0, 0], [-1, 1]),
        "asin": ([1, -1], [0, 0], [np.pi / 2, -np.pi / 2]),
        "acos": ([-1, 0], [0, 0], [np.pi, np.pi / 2]),
        "atan2": ([1, 1], [1, -1], [np.pi / 4, 3 * np.pi / 4]),
    }
    cases = {name: np.array(case, dtype) for name, case in cases.items()}
    for name, found in evaluate({name: case[:2] for name, case in cases.items()}, target).items():
        x, y, expected = cases[name]
        assert_same(found, expected, name, x, y)


@each_target
@each_type
def test_results_stay_in_the_functions_range(dtype, target):
    results = suite_results(dtype, target)
    limits = {
        "sin": 1,
        "cos": 1,
        "tanh": 1,
        "erf": 1,
        "erfc": 2,
        "asin": np.pi / 2,
        "atan": np.pi / 2,
    }
    for name, limit in (limits | {"acos": np.pi, "atan2": np.pi}).items():
        assert np.nanmax(abs(results[name])) == dtype(limit), name
    assert np.nanmin(results["cosh"]) == 1


@each_type
@pytest.mark.parametrize(
    ("target", "lanes"),
    [("host", 1), ("host", 4), ("host", 16), pytest.param("sse", 1, marks=on_x86)],
)
def test_every_lane_count_gives_the_same_bits(dtype, target, lanes):
    for name, found in suite_results(dtype, target, lanes).items():
        assert_same(found, suite_results(dtype, target)[name], name, *suite_arguments(dtype)[name])


@on_x86
def test_the_sse_target_really_does_not_fuse():
    x = np.full((1, 1), 1 + 2.0**-12, np.float32)
    assert compiled(("x * y - 1",), "sse", 1)(x, x) == 2.0**-11


@each_type
def test_the_check_catches_worse_functions(dtype):
    worse = {
        "exp": "exp2(x * math.log2(math.e))",
        "sin": "sin(math.fmod(x, math.tau))",
        "pow": "exp(y * log(x)) if 0 < x < 9 > abs(y) else pow(x, y)",
        "atan": "atan(x) + 0.0",
        "cosh": f"cosh(x) * {1 + 5 * float(np.finfo(dtype).eps)}",
    }
    for name, expression in worse.items():
        x, y = suite_arguments(dtype)[name]
        (found,) = compiled((expression,), "host", 1)(x[None].copy(), y[None].copy())
        with pytest.raises(AssertionError, match="off by"):
            assert_accurate(name, found)


@pytest.mark.quick
def test_rare_arguments_under_a_mask_and_uniform_ones(backend):
    @tack.kernel
    def kernel(x, angle, out):
        for i in range(len(x)):
            if x[i] > 0:
                out[i] = log(x[i]) * sin(x[i]) + cos(angle)  # noqa: F821

    x = np.array([-1, 1e30, 2, 0, 1e-40, np.nan, 3, -np.inf, 1e7, 5, -1e30], np.float32)
    out, wide = tack.zeros(len(x)), np.where(x > 0, x, 1).astype(float)
    kernel(tack.array(x), 2.0**100, out)
    expected = np.where(x > 0, np.log(wide) * np.sin(wide) + np.cos(2.0**100), 0)
    np.testing.assert_allclose(out, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("target", "dtype"), [*zip(NAMED_TARGETS, itertools.cycle([np.float64, np.float32]))]
)
def test_no_code_calls_the_c_library(target, dtype):
    others = ["sqrt(x) + floor(x) + ceil(x) + round(x) + trunc(x) + min(x, y) + max(x, y)"]
    kernel, array = kernel_of([*EXPRESSIONS.values(), *others]), np.zeros((1, 1), dtype)
    assembly = tack.inspect(kernel, array, array, array, mode="assembly", target=f"cpu:{target}")
    called = set(re.findall(r"^\t(?:callq|jmp|bl?)\t([a-z][\w.]*)", assembly, re.MULTILINE))
    defined = set(re.findall(r"^([\w.]+):", assembly, re.MULTILINE))
    assert "tack_run" in called - defined <= {"tack_run", "tack_poll"}


def test_the_coefficients_are_what_the_tool_derives():
    written = elementary_coefficients.OUTPUT.read_text(encoding="utf-8")
    assert elementary_coefficients.module_text() == written
