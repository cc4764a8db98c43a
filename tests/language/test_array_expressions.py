"""Slices, whole-array arithmetic and NumPy's functions, against NumPy running the same source."""

import itertools
import math

import numpy as np
import pytest

import tack
from tests.language.helpers import (
    SOME_BACKENDS,
    assert_close_to_python,
    assert_refused,
    floats,
    integers,
)
from tests.support import load

STATEMENTS = """
b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
x[1:] = x[:-1]; y[::-1] += y; a[:] = a.T - a[0]
a[n:, :n] -= b[: len(a) - n, -n:] * x[:n]; b[..., 0] = 1; b[1] = 2
t = x * y; x[:] = 0; t[::2] = 5; y += t
a += np.outer(x, y); x[:] = a @ x + y @ b; b[:] = b @ a.T
a /= np.abs(a).sum(axis=1)[:, None] + np.max(b, axis=0); return a.mean(), np.std(x), x @ y
return np.argmin(a), x.argmax(), a.min(), (a > 1).any(), np.all(a < 1), np.count_nonzero(k)
y[:] = np.where(x > 0, x[k], -x) + np.flip(y); return np.linalg.norm(y), k.sum(), np.prod(x[:4])
t = np.zeros((n, len(x)), np.float32); t[-1] = x; u = np.ones_like(y); y[:] = t.sum(axis=0) + u
for i in range(len(a)): a[i, : i + 1] += a[i, i::-1] * np.dot(x[:i], b[:i, i])
for i in tack.serial(range(1, len(a))): x[i] = (y[i] - a[i, :i] @ x[:i]) / 9
for i in tack.serial(range(1, len(a))): y[:i] += np.flip(y[:i]) / 9
for i, (p, q) in enumerate(zip(x, b)): y[i] = p * np.sum(q[1:] - q[:-1]) + max(q)
a[a < -1] = 0; x[y > 0] = 2; b[:] = b / b.sum(axis=1, keepdims=True).max() - a[:, 0:1] * x
b.reshape(-1)[::2] = 1; a += x.reshape(len(x), 1); return a.ravel()[n], np.flip(a, 1)[0].std(ddof=1)
return np.sum((a[0] > 0) + (a[1] > 0)), np.sum(~((a[0] > 0) * (x < 1)))
y[:] = b[1:, ::-1].reshape(len(y), -1)[:, 1]; return np.outer(a[0], b[0]).sum(0)[1]
t = a[0].astype(np.int32); t[0] = 2.7; t += k; y[:] = t; a[1, 1] = np.nan; return abs(a[1]).max()
np.multiply(x, 2, out=y); np.add(a, b, a); b.fill(3); x[:] = k.astype(np.float32) / 2
""".strip().splitlines()


@SOME_BACKENDS
@pytest.mark.parametrize("statement", STATEMENTS)
def test_statements_mean_what_they_do_in_numpy(backend, statement):
    kernel = load(f"@tack.kernel\ndef kernel(a, b, x, y, k, n):\n    {statement}\n").kernel
    for size in (21, 4) if backend.name == "cpu" else (21,):
        arrays = [floats(shape, seed=k) for k, shape in enumerate([(size, size)] * 2 + [size] * 2)]
        assert_close_to_python(kernel, *arrays, integers(size, -size, size), 3, rtol=2e-4)


def test_slices_are_clamped_as_in_python():
    source = """
        @tack.kernel
        def kernel(x, out, a, b):
            out[0, : len(x[a:b])] = x[a:b]
            out[1, : len(x[a:b:3])] = x[a:b:3]
            out[2, : len(x[a:b:-2])] = x[a:b:-2]
            out[3, : len(x[a::-1])] = x[a::-1]
            out[4, : len(x[-9:b][1:])] = x[-9:b][1:]
            out[5, : len(x[:b:-1])] = x[:b:-1]
            return len(x[4:-9]), len(x[30:]), len(x[-2:1:-1])
    """
    kernel, bounds = load(source).kernel, (-99, -21, -20, -3, -1, 0, 1, 19, 20, 21)
    for a, b in itertools.product(bounds, bounds):
        assert_close_to_python(kernel, np.arange(1, 21), np.zeros((6, 20), int), a, b)


@SOME_BACKENDS
def test_arguments_that_overlap_are_read_before_they_are_written(backend):
    @tack.kernel
    def double(x, out):
        out[:] = 2 * x

    x = tack.arange(10_000)
    double(x[:-1], x[1:])
    np.testing.assert_array_equal(x.numpy()[1:], 2 * np.arange(9_999))


def test_shapes_that_do_not_agree_and_empty_extremes_are_errors():
    add = tack.kernel(lambda x, y: (x + y).max())
    with pytest.raises(ValueError, match="an axis of 4 meets one of 5"):
        add(np.ones(5), np.ones(4))
    with pytest.raises(ValueError, match="empty array"):
        add(np.ones(0), np.ones(0))


def test_an_argument_s_axis_of_one_is_repeated():
    @tack.kernel
    def scale(a, by):
        a *= by

    for shape in (20, 30), (20, 1), (1, 30), (20, 30), (1, 1):
        assert_close_to_python(scale, floats((20, 30)), floats(shape, seed=1))


def test_a_short_array_is_never_copied_where_numpy_would_share_it():
    helper = "@tack.func\ndef halve(a):\n    a /= 2\n    return a"
    assert_refused("t = np.array([s, s])\nu = t\nu += 1\nout[i] = u[0]", "u = t", "t.copy")
    assert_refused(
        "t = np.array([s, s])\nout[i] = halve(t)[0]", "halve(t)", "t.copy", outside=helper
    )


def test_numpy_s_extremes_keep_nan():
    extremes = tack.kernel(lambda x: (x.min(), np.max(x), np.argmin(x), np.argmax(x), x[1:3].max()))
    np.testing.assert_equal(
        extremes(np.array([1, 2, 0, np.nan, np.nan])), (np.nan, np.nan, 3, 3, 2)
    )


UNARY = """sqrt sin arctan arcsinh exp expm1 log1p cbrt floor ceil trunc rint round abs fabs sign
square negative reciprocal isnan isfinite logical_not degrees deg2rad sinc real imag conj angle
signbit"""
BINARY = """maximum minimum fmax fmin add subtract multiply divide floor_divide mod fmod arctan2
hypot copysign heaviside less equal logical_and logical_xor logaddexp isclose"""


@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_numpy_s_functions_of_numbers_and_vectors(dtype):
    calls = [f"np.{name}(a)" for name in UNARY.split()] + [f"np.{x}(a, b)" for x in BINARY.split()]
    calls += ["np.clip(a, -1, b)", "np.clip(a, None, 1)", "np.round(a * 37, -1)", "np.power(a, 3)"]
    calls += ["np.float32(a) + np.pi", "np.where(a > b, a, 7)", "np.round(a / 3, 2)"]
    body = "".join(f"        out[{k}, i] = {call}\n" for k, call in enumerate(calls))
    head = "@tack.kernel\ndef kernel(x, y, out):\n    for i in range(len(x)):"
    source = f"{head}\n        a, b = x[i], y[i]\n{body}"
    values = [-7, -1, 1, 2, 5] + [0.0, -0.0, 0.5, -2.5, math.inf, math.nan] * (dtype is np.float64)
    x, y = np.array(list(itertools.product(values, values)), dtype).T
    kernel = load(source).kernel
    assert_close_to_python(kernel, x, y, np.zeros((len(calls), len(x))), rtol=1e-6)
    if dtype is np.int32:
        assert_close_to_python(
            kernel, np.c_[x, y], np.c_[y, y], np.zeros((len(calls), len(x), 2)), rtol=1e-6
        )


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("t = x[x > 0]", "x[x > 0]", "np.where"),
        ("t = np.random.rand()", "np.random.rand()", "tack.random.random"),
        ("t = np.sort(x)", "np.sort(x)", "call it before the kernel"),
        ("t = np.zeros(i)", "np.zeros(i)", "as large as it can ever be"),
        ("t = v.sum()", "v.sum()", "reduces numbers"),
        ("v[i].xx = 1", "v[i].xx", "assigned twice"),
    ],
)
def test_what_is_refused(body, span, words):
    assert_refused(body, span, words)
