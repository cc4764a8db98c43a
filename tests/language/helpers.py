"""What the tests of the kernel language share."""

import math
import re
import textwrap

import numpy as np
import pytest

import tack
from tests.support import load

COUNT = 37
"""A number of iterations that fills some whole gangs and leaves a tail."""


def integers(shape=COUNT, low=-9, high=10, dtype=np.int32, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def floats(shape=COUNT, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, shape).astype(dtype)


def run(kernel, *args):
    """Call a kernel on device copies of NumPy arrays, and give what those hold afterwards."""
    copies = [tack.array(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    kernel(*copies)
    return [copy.numpy() for copy in copies if isinstance(copy, tack.Array)]


def assert_like_python(kernel, *args):
    """The kernel changes its arrays, and exactly as its own source does when Python runs it."""
    host = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    kernel.__wrapped__(*host)
    before = [arg for arg in args if isinstance(arg, np.ndarray)]
    expected = [arg for arg in host if isinstance(arg, np.ndarray)]
    assert not all(map(np.array_equal, before, expected)), "the kernel has no effect to compare"
    for actual, wanted in zip(run(kernel, *args), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def program(body, *, before="", after="", outside=""):
    """A kernel around these lines, whose parameters take `arguments()`."""
    source = [
        textwrap.dedent(outside),
        "@tack.kernel",
        "def k(x, out, v, m, n, s):",
        textwrap.indent(before, " " * 4),
        "    for i in range(len(x)):",
        textwrap.indent(body, " " * 8),
        textwrap.indent(after, " " * 4),
    ]
    return load("\n".join(source) + "\n", math=math).k


def arguments():
    """Arrays `x` and `out` of f32, `v` of vec3 and `m` of mat2, the integer `n`, the float `s`."""
    x = tack.array([1.5, -2.5, 3.0, 4.0])
    return x, tack.zeros(4), tack.ones(4, tack.vec3()), tack.ones(4, tack.mat2()), 3, 0.5


def refusal(kernel, *args):
    """The CompileError that a call raises, which must point into a line of source."""
    with pytest.raises(tack.CompileError) as caught:
        kernel(*args)
    assert caught.value.positions
    assert all(position.span for position in caught.value.positions)
    return caught.value


def assert_refused(body, span, words, **surroundings):
    """`program` is refused, with the carets under `span` and a message that matches `words`."""
    error = refusal(program(body, **surroundings), *arguments())
    assert re.search(words, error.message), str(error)
    assert error.positions[-1].span == span, str(error)


SOME_BACKENDS = pytest.mark.backends("cpu-scalar", "cpu-lanes", "opencl", "metal")
"""For what only the front end knows of. Metal stands for the devices with no f64."""


def assert_close_to_python(kernel, *args, rtol=2e-5):
    """The kernel gives the result and the arrays that its source does in Python, up to rounding."""
    host = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    with np.errstate(all="ignore"):
        expected = kernel.__wrapped__(*host)
    copies = [tack.array(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    result = kernel(*copies)
    arrays = [each for each in zip(args, host, copies) if isinstance(each[0], np.ndarray)]  # noqa: B905
    has_effect = any(not np.array_equal(before, after) for before, after, _ in arrays)
    assert has_effect or expected is not None, "the kernel has no effect to compare"
    assert (result is None) == (expected is None)
    pairs = [(copy.numpy(), after) for _, after, copy in arrays]
    if expected is not None:
        pairs += zip(
            *(x if isinstance(expected, tuple) else [x] for x in (result, expected)), strict=True
        )
    for actual, wanted in pairs:
        for name in np.asarray(wanted).dtype.names or [...]:
            np.testing.assert_allclose(
                np.asarray(actual)[name], np.asarray(wanted)[name], rtol, rtol
            )
