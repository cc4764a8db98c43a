"""The math functions as kernels spell them. tests/codegen tests the transcendentals' accuracy."""

import itertools
import math

import numpy as np
import pytest

import tack
import tack.math
from tack.math import clamp, fract, mix, sign, smoothstep, step
from tests.support import load

each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])

SIZES = [0, 1e-40, 1e-9, 0.49999997, 0.5, 1, 1.5, 2.5, 2.75, 2**23 - 0.5, 2**52 - 0.5, 1e30, np.inf]
VALUES = [np.nan, *SIZES, *(-float(size) for size in SIZES)]


def lesser(x, y):
    return np.where((y < x) | np.isnan(x), y, x)


def greater(x, y):
    return np.where((y > x) | np.isnan(x), y, x)


EXACT = {
    "sqrt(x)": np.sqrt,
    "floor(x)": np.floor,
    "ceil(x)": np.ceil,
    "round(x)": np.rint,
    "trunc(x)": np.trunc,
    "abs(x)": np.abs,
    "isnan(x)": np.isnan,
    "isinf(x)": np.isinf,
    "isfinite(x)": np.isfinite,
    "copysign(x, y)": np.copysign,
    "min(x, y)": lesser,
    "max(x, y)": greater,
}
ROUNDED = [
    *(f"{name}(x)" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh")),
    *(f"{name}(x)" for name in ("tanh", "exp", "exp2", "log", "log2", "log10")),
    *(f"{name}(x)" for name in ("asinh", "atanh", "expm1", "log1p", "cbrt", "erf", "erfc")),
    *(f"{name}(x)" for name in ("gamma", "lgamma", "degrees", "radians")),
    "acosh(1 + x)",
    *(f"{name}(x, y)" for name in ("atan2", "pow", "hypot")),
]


def evaluate(expressions, *columns, width=1):
    """Each expression of x, y and z, on numbers or on vectors that hold `width` of them."""
    names = "xyz"[: len(columns)]
    kernel = load(
        f"@tack.kernel\ndef kernel(out, {', '.join(f'{name}s' for name in names)}):\n"
        "    for i in range(len(xs)):\n"
        + "".join(f"        {name} = {name}s[i]\n" for name in names)
        + "".join(f"        out[{k}, i] = {e}\n" for k, e in enumerate(expressions)),
        math=math,
    ).kernel
    dtype = columns[0].dtype
    if width == 1:
        arrays = [tack.array(column) for column in columns]
    else:
        arrays = [tack.array(c.reshape(-1, width), tack.vec(width, dtype)) for c in columns]
    out = tack.empty((len(expressions), len(arrays[0])), arrays[0].dtype)
    kernel(out, *arrays)
    return out.numpy().reshape(len(expressions), -1)


def combinations(values, count, dtype):
    return np.array([*itertools.product(values, repeat=count)], dtype).T.copy()


def assert_same(found, expected, what=""):
    """Equal, with zeros of the same sign."""
    np.testing.assert_array_equal(found, expected, what)
    zeros = found == 0
    np.testing.assert_array_equal(np.signbit(found[zeros]), np.signbit(expected[zeros]), what)


def spellings(call):
    in_math = hasattr(math, call.partition("(")[0])
    return [call, f"tack.math.{call}", *[f"math.{call}"] * in_math]


@each_float
@pytest.mark.parametrize("width", [1, 3])
def test_exact_functions_in_every_spelling(f64_backend, dtype, width):
    x, y = combinations(VALUES, 2, dtype)
    oracles = {spelling: EXACT[call] for call in EXACT for spelling in spellings(call)}
    for (call, oracle), found in zip(
        oracles.items(), evaluate(oracles, x, y, width=width), strict=True
    ):
        with np.errstate(invalid="ignore"):
            expected = oracle(x, y) if "y)" in call else oracle(x)
        assert_same(found, expected.astype(dtype), call)


def test_transcendentals_in_every_spelling(backend):
    x, y = (np.random.default_rng(0).integers(100, 900, (2, 21)) / 1024).astype(np.float32)
    calls = [spelling for call in ROUNDED for spelling in spellings(call)]
    for call, found in zip(calls, evaluate(calls, x, y), strict=True):
        function = getattr(math, call.partition("(")[0].rpartition(".")[2])
        expected = map(function, x, y) if "y)" in call else map(function, x + ("1 + x" in call))
        np.testing.assert_allclose(found, [*expected], rtol=5e-7, err_msg=call)


def test_transcendentals_go_by_component_and_broadcast_scalars(backend):
    x, y = np.random.default_rng(0).uniform(0.1, 3, (2, 22)).astype(np.float32)
    calls = ["sin(x)", "atan2(x, y)", "pow(2.5, x)", "hypot(x, y[0])", "log1p(x)", "degrees(x)"]
    found = evaluate(calls, x, y, width=2)
    x, y = x.astype(float), y.astype(float)
    expected = [np.sin(x), np.arctan2(x, y), 2.5**x, np.hypot(x, y[::2].repeat(2))]
    expected += [np.log1p(x), np.degrees(x)]
    np.testing.assert_allclose(found, expected, rtol=5e-7)


@each_float
@pytest.mark.parametrize("width", [1, 3])
def test_shading_functions_at_special_values(f64_backend, dtype, width):
    x, y, z = combinations(VALUES, 3, dtype)
    calls = ["clamp(x, y, z)", "clamp(x, 0, 1)", "fract(x)", "step(y, x)", "sign(x)"]
    calls += ["saturate(x)"]
    with np.errstate(invalid="ignore"):
        expected = [
            lesser(greater(x, y), z),
            lesser(greater(x, dtype(0)), dtype(1)),
            x - np.floor(x),
            np.where(x < y, 0.0, 1.0),
            np.copysign(np.sign(x), x),
            lesser(greater(x, dtype(0)), dtype(1)),
        ]
    found = evaluate([f"tack.math.{call}" for call in calls], x, y, z, width=width)
    for call, row, wanted in zip(calls, found, expected, strict=True):
        assert_same(row, wanted, call)


@pytest.mark.quick
@pytest.mark.parametrize("width", [1, 3])
def test_mix_and_smoothstep(backend, width):
    x, y, z = np.random.default_rng(0).uniform(-1, 2, (3, 99)).astype(np.float32)
    calls = ["mix(x, y, z)", "mix(x, y, 0)", "mix(x, y, 1)", "smoothstep(-0.5, 1.5, x)"]
    blend, first, second, smooth = evaluate([f"tack.math.{c}" for c in calls], x, y, z, width=width)
    np.testing.assert_allclose(blend, x + (y - x) * z.astype(float), atol=1e-6)
    assert_same(first, x)
    assert_same(second, y)
    t = np.clip((x.astype(float) + 0.5) / 2, 0, 1)
    np.testing.assert_allclose(smooth, 3 * t**2 - 2 * t**3, atol=1e-6)
    assert (smooth.min(), smooth.max()) == (0, 1)


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64])
def test_integers_stay_exact(backend, dtype):
    info = np.iinfo(dtype)
    values = [info.min + 1, 0, 1, 7, info.max - 1, info.max]
    x, y, z = combinations(values, 3, dtype)
    calls = ["abs(x)", "min(x, y)", "max(x, y, z)", "tack.math.clamp(x, y, z)", "tack.math.sign(x)"]
    expected = [abs(x), np.minimum(x, y), np.max([x, y, z], 0), np.clip(x, y, z), np.sign(x)]
    calls += ["isnan(x)", "isinf(x)", "isfinite(x)"]
    expected += [np.isnan(x), np.isinf(x), np.isfinite(x)]
    np.testing.assert_array_equal(evaluate(calls, x, y, z), expected)


def test_imported_names_on_literals_and_matrices(backend):
    @tack.kernel
    def kernel(m, out, numbers):
        for i in range(len(m)):
            out[i] = clamp(m[i], low=-1, high=1) * sign(m[i]) + fract(m[i]) + step(0, m[i])
            numbers[i] = [mix(2, 4, 0.25), smoothstep(0, 4, 1), sign(-3), fract(-0.25)]

    m = np.array([[[-2.5, -0.25], [0.5, 3]]], np.float32)
    out, numbers = tack.empty(1, tack.mat2()), tack.empty(1, tack.vec4())
    kernel(tack.array(m, tack.mat2()), out, numbers)
    assert out.numpy().tolist() == [[[1.5, 1], [2, 2]]]
    assert numbers.numpy().tolist() == [[2.5, 5 / 32, -1, 0.75]]


KNOWN = {
    "erf(math.inf)": 1,
    "erf(-0.0)": -0.0,
    "erfc(-math.inf)": 2,
    "gamma(5)": 24,
    "gamma(0.5)": math.sqrt(math.pi),
    "gamma(-0.0)": -math.inf,
    "gamma(-1e-320)": -math.inf,
    "gamma(-3)": math.nan,
    "gamma(-math.inf)": math.nan,
    "gamma(200)": math.inf,
    "lgamma(4)": math.log(6),
    "lgamma(-3)": math.inf,
    "lgamma(1e308)": math.inf,
    "cbrt(-27)": -3,
    "log1p(-1)": -math.inf,
    "expm1(-math.inf)": -1,
    "atanh(2)": math.nan,
    "trunc(-0.5)": -0.0,
    "degrees(math.pi)": 180,
    "radians(90)": math.pi / 2,
}


def test_literals_fold_to_c_s_values_and_the_host_agrees():
    calls, expected = [f"tack.math.{call}" for call in KNOWN], np.array([*KNOWN.values()])
    with np.errstate(all="ignore"):
        on_host = np.array([eval(call) for call in calls])
    # A call that was not folded would be computed in this default float.
    body = f"    for i in range(1):\n        out[i] = [{', '.join(calls)}]\n"
    head = "@tack.kernel(default_float=tack.f32)\ndef kernel(out):\n"
    out = tack.empty(1, tack.vec(len(calls), tack.f64), device="cpu")
    load(head + body, math=math).kernel(out)
    for found in (on_host, out.numpy()[0]):
        np.testing.assert_allclose(found, expected, rtol=1e-15)
        assert np.signbit(found[expected == 0]).all()


@pytest.mark.parametrize("name", ["erf", "erfc", "gamma", "lgamma"])
def test_what_numpy_lacks_takes_arrays_on_the_host(name):
    function, x = getattr(tack.math, name), np.array([[0.25, 3], [-1.5, 6]], np.float32)
    assert function(x).dtype == np.float32
    expected = [[float(getattr(math, name)(item)) for item in row] for row in x]
    np.testing.assert_allclose(function(x), expected, rtol=1e-7)
    assert isinstance(function(3), float)
    assert function([1, 2]).dtype == np.float64
    assert function(np.empty((0, 3))).shape == (0, 3)


GEOMETRY = {
    "dot(x, y)": np.dot,
    "cross(x, y)": lambda x, y: np.cross(x, y) if len(x) == 3 else np.linalg.det([x, y]),
    "length(x)": lambda x, y: math.hypot(*x),
    "distance(x, y)": math.dist,
    "normalize(x)": lambda x, y: x / math.hypot(*x),
    "reflect(x, tack.math.normalize(y))": lambda x, y: (
        (np.eye(len(x)) - 2 * np.outer(y, y) / (y @ y)) @ x
    ),
    "saturate(x)": lambda x, y: np.clip(x, 0, 1),
}


@pytest.mark.parametrize("width", [2, 3])
def test_geometry(backend, width):
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 11, width)).astype(np.float32)
    calls = [f"x * 0 + tack.math.{call}" for call in GEOMETRY]
    for call, found in zip(GEOMETRY, evaluate(calls, x, y, width=width), strict=True):
        rows = map(GEOMETRY[call], x.astype(float), y.astype(float))
        expected = np.ravel([np.broadcast_to(row, width) for row in rows])
        np.testing.assert_allclose(found, expected, atol=2e-6, err_msg=call)


@pytest.mark.parametrize("kind", [tuple, list, np.array])
@pytest.mark.parametrize("width", [2, 3])
def test_geometry_on_the_host(kind, width):
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, width))
    for call, oracle in GEOMETRY.items():
        found = eval(f"tack.math.{call}", {"tack": tack, "x": kind(x), "y": kind(y)})
        np.testing.assert_allclose(found, oracle(x, y), atol=1e-14, err_msg=call, strict=True)


def test_lengths_of_integer_vectors_do_not_wrap(backend):
    x, y = np.array([[30, 40], [120, 160]], np.uint8)
    found = evaluate(
        ["x * 0 + tack.math.length(y)", "x * 0 + tack.math.distance(x, y)"], x, y, width=2
    )
    assert found[:, 0].tolist() == [200, 150] == [tack.math.length(y), tack.math.distance(x, y)]


@pytest.mark.parametrize(
    "call",
    [
        "length(x[0])",
        "normalize(tack.identity(2))",
        "dot(x, [1, 2])",
        "distance(x, 1)",
        "cross(x, x)",
        "reflect(x, [0, 1])",
    ],
)
def test_geometry_refuses_what_is_not_a_fitting_vector(call):
    x, words = np.ones(4, np.float32), f"{call.partition('(')[0]} needs .*vector"
    with pytest.raises(tack.CompileError, match=words):
        evaluate([f"tack.math.{call}"], x, width=4)
    with pytest.raises(ValueError, match=words):
        eval(f"tack.math.{call}")


def test_a_wrong_number_of_arguments_is_refused():
    with pytest.raises(tack.CompileError, match="high"):
        evaluate(["tack.math.clamp(x, 0)"], np.zeros(1, np.float32))
