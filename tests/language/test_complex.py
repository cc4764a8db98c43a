"""Complex numbers, against Python's own and against mpmath."""

import cmath
import itertools

import mpmath
import numpy as np
import pytest

import tack
from tests.language.helpers import SOME_BACKENDS, assert_close_to_python, assert_refused, floats
from tests.support import load


def numbers(count=37, dtype=np.complex64, seed=0):
    return (floats(count, seed=seed) + 1j * floats(count, seed=seed + 9)).astype(dtype)


def test_arithmetic_sums_and_updates(backend):
    @tack.kernel
    def orbit(c, out, bins, shift):
        total = 0
        for i in range(len(c)):
            z = 0
            for _ in range(i % 4):
                z = z**2 + c[i] / 2
            w = (z - shift) / (c[i].conjugate() + 3j) if i % 2 else -z * c[i].real
            out[i] = w * np.exp(0.25j * i) + abs(w) + c[i] ** -2 + c[i] ** (i % 3)
            bins[i % 3] += w
            total += out[i] * 1j
        return total, c[0] == c[0].conjugate(), complex(c[1].imag, 2)

    assert_close_to_python(orbit, numbers(), numbers(), numbers(3), 1 - 2j, rtol=1e-4)


def test_products_and_quotients_have_python_s_bits(cpu_backend):
    @tack.kernel
    def combine(a, b, out):
        for i in range(len(a)):
            out[i, 0], out[i, 1], out[i, 2] = a[i] * b[i], a[i] / b[i], a[i] ** 2

    a, b = numbers(200, complex) / 3, numbers(200, complex, 1) / 7
    combine(a, b, out := np.zeros((200, 3), complex))
    assert out.tolist() == [
        [p * q, p / q, p * p] for p, q in zip(a.tolist(), b.tolist(), strict=True)
    ]


NAMES = "exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_functions_are_within_their_stated_error(dtype):
    body = "".join(f"        out[{k}, i] = cmath.{name}(z[i])\n" for k, name in enumerate(NAMES))
    source = f"@tack.kernel\ndef kernel(z, out):\n    for i in range(len(z)):\n{body}"
    near_one = np.exp(1j * floats(20, float)) * (1 + floats(20, float, 1) / 100)
    z = np.concatenate([numbers(60, complex) * 10 ** floats(60, float, 5) / 5, near_one]).astype(
        dtype
    )
    load(source, cmath=cmath).kernel(z, out := np.zeros((len(NAMES), len(z)), dtype))
    with mpmath.workprec(200):
        for (k, name), (i, value) in itertools.product(enumerate(NAMES), enumerate(z.tolist())):
            exact = getattr(mpmath, name)(mpmath.mpc(value))
            limit = 8 * np.finfo(dtype).eps * (max(abs(exact), 1) if name == "log" else abs(exact))
            assert abs(complex(out[k, i]) - exact) <= limit, (name, value)


def test_branch_cuts_and_extreme_sizes():
    both = tack.kernel(lambda z: (np.sqrt(z), np.log(z), abs(z)))
    for z in complex(-4, 0.0), complex(-4, -0.0), 1e308 + 1e308j, 3e-320 - 4e-320j, 1 + 1e-9j:
        np.testing.assert_allclose(
            both(z), (cmath.sqrt(z), cmath.log(z), abs(z)), rtol=1e-3 if abs(z) < 1e-300 else 1e-15
        )
    assert both(0j) == (0, complex(-np.inf, 0), 0)
    assert tack.kernel(lambda z: np.exp(z))(710 + 1.5j).real == pytest.approx(
        1.5802653829857376e307
    )


@SOME_BACKENDS
def test_parts_are_places_and_arrays_keep_their_precision(backend):
    @tack.kernel
    def turn(z):
        for i in range(len(z)):
            z[i].real, z[i].imag = -z[i].imag, z[i].real
        return (z[0] * 1j + 0.1).real

    z = tack.array([1 + 2j, 3, 4j])
    assert turn(z[::-1]) == float(np.float32(0.1))
    assert (z.dtype, z.numpy().tolist(), z.sum()) == (tack.c64, [-2 + 1j, 3j, -4], -6 + 4j)
    z.imag.fill(0)
    z[0] = 2j
    assert (z.real.numpy().tolist(), z[0], z[1]) == ([0, 0, -4], 2j, 0)


def test_the_parts_of_an_array_are_views():
    @tack.kernel
    def mirror(z):
        z[:] = np.round(z, 1)
        real = z[1:].real
        real += 1
        z.imag[:] = z.real[::-1]

    assert_close_to_python(mirror, numbers().reshape(-1, 1))


def test_printing(capsys):
    tack.kernel(lambda z: print(z, f"{z * 1j:.1f}"))(1.5 - 2j)
    assert capsys.readouterr().out == "(1.5-2.0j) (2.0+1.5j)\n"


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("out[i] = 1j * s", "out[i]", "its .real"),
        ("t = 1j * s < 2", "1j * s < 2", "no order"),
        ("t = (1j * s) % 2", "(1j * s) % 2", "does not work on complex"),
        ("t = v[i] * 1j", "v[i] * 1j", "its .real"),
        ("t = np.floor(1j * s)", "np.floor(1j * s)", "its .real"),
        ("t = math.floor(1j * s)", "math.floor(1j * s)", "its .real"),
    ],
)
def test_what_is_refused(body, span, words):
    assert_refused(body, span, words)


def test_the_libraries_refuse_complex_numbers_by_name():
    with pytest.raises(TypeError, match=r"real numbers.*\.real"):
        tack.algorithms.inclusive_scan(numbers())
    with pytest.raises(TypeError, match=r"\.real"):
        tack.array(numbers()).astype(tack.f32)
    grid = tack.dataset.uniform_grid((2, 2, 2))
    with pytest.raises(TypeError, match=r"\.real"):
        grid.fields["wave"] = numbers(8)
