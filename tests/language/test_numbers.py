"""The number rules: which type an expression has, and where rounding happens.

The values of integer operators and casts are in tests/conformance.
"""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

import tack
from tack.lang.intrinsics import has_fma
from tack.lang.types import SCALAR_TYPES
from tests.language.helpers import arguments, assert_refused, integers, program, run
from tests.support import load

NAMES = [dtype.name for dtype in SCALAR_TYPES]


def type_of(lines, default=tack.f32):
    """The type in which a kernel would return `t`, as these lines set it.

    They see a run-time number of each type under the type's name, the Python numbers `n` and
    `s`, the truth value `c` and the array `x`.
    """
    lines = lines if "t =" in lines else f"t = {lines}"
    source = (
        f"@tack.func\ndef f(x, n, s, c, {', '.join(NAMES)}):\n"
        + "".join(f"    {line}\n" for line in lines.splitlines())
        + "    return t\n"
        f"@tack.kernel(default_float=tack.{default})\ndef k(x, n, s, c, {', '.join(NAMES)}):\n"
        "    for _ in range(1): pass\n"
        f"    return f(x, n, s, c, {', '.join(NAMES)})\n"
    )
    numbers = [dtype(1) for dtype in SCALAR_TYPES]
    kernel = load(source, math=math, HALF=tack.constant(0.5), BYTE=tack.constant(1, tack.u8)).k
    text = tack.inspect(kernel, tack.zeros(1, default), 1, 0.5, True, *numbers, mode="ir")
    (output,) = re.findall(r"^ *output (.*)$", text, re.MULTILINE)
    return re.search(rf"{re.escape(output)}: (\w+)", text)[1] if "%" in output else output[:3]


@pytest.mark.parametrize("a", SCALAR_TYPES, ids=str)
def test_promotion_of_every_pair(a):
    for b in SCALAR_TYPES:
        # NumPy agrees, except that it widens a float to hold an integer, and signed with u64.
        floats = [dtype for dtype in (a, b) if dtype.is_float]
        expected = np.result_type(*(floats or (a, b)))
        if expected.kind == "f" and not floats:
            with pytest.raises(tack.CompileError, match=r"u64.*cast"):
                type_of(f"{a} + {b}")
        else:
            assert type_of(f"{a} + {b}") == f"{expected.kind}{8 * expected.itemsize}", b


TYPES = {
    "integer literals": {
        "u8 + 255": "u8",
        "u8 + 256": "i32",
        "u8 + -1": "i32",
        "i8 * -128": "i8",
        "u32 + 1": "u32",
        "u32 + -1": "i64",
        "i32 + 2**31": "i64",
        "u8 + 2**63": "u64",
        "u8 + (300 - 299)": "u8",
        "7": "i64",
        "2**31": "i64",
        "2**63": "u64",
        "u8 + BYTE": "u8",
        "i8 + BYTE": "i16",
    },
    "arguments and shapes": {
        "n": "i64",
        "u8 + n": "i64",
        "len(x)": "i64",
        "x.shape[0]": "i64",
        "for k in range(u8): pass\nt = u8\nfor k in range(u8): t = k": "i64",
    },
    "weak floats": {
        "f32 * 0.1": "f32",
        "f64 * 0.1": "f64",
        "f32 * s": "f32",
        "f64 * s": "f64",
        "f32 * HALF": "f32",
        "f32 * math.pi": "f32",
        "f32 * math.sqrt(2)": "f32",
        "f32 * (s if c else 1.0)": "f32",
        "f32 * float(s)": "f32",
        "f32 * [s, 2][u8]": "f32",
    },
    "division and shifts": {
        "i64 / f64": "f64",
        "f32 // i64": "f32",
        "u8 << i64": "u8",
        "i64 >> u8": "i64",
        "i8 << u64": "i8",
        "u8 ** 2": "u8",
        "~u8": "u8",
        "-u16": "u16",
    },
    "casts and math": {
        "int(f64)": "i64",
        "int(u8)": "i64",
        "int(u64)": "u64",
        "float(f32)": "f32",
        "float(f64)": "f64",
        "np.int16(f32)": "i16",
        "tack.bitcast(f64, tack.u64)": "u64",
        "floor(f32)": "f32",
        "round(f64)": "f64",
        "abs(i8)": "i8",
        "min(u8, i8)": "i16",
        "max(f32, i64)": "f32",
        "atan2(f32, i64)": "f32",
    },
    "truth values": {
        "f32 < 1": "bool",
        "u8 and f32": "f32",
        "c or u8 > 1": "bool",
        "not f64": "bool",
        "c + c": "i64",
        "-c": "i64",
        "c * u8": "i32",
        "c * f32": "f32",
    },
    "locals and joins": {
        "t = f64\nt = u8": "u8",
        "t = u8\nt += f32": "f32",
        "u8 if c else i8": "i16",
        "u8 if c else 0": "i32",
        "u32 if c else 0": "u32",
        "u64 if c else 0": "u64",
        "f32 if c else 0.1": "f32",
        "f32 if c else i64": "f32",
        "t = 0\nif c: t = u8": "i32",
        "1 if c else 0": "i64",
        "t = 0\nwhile t < f32: t += 1": "i64",
        "t = 0\nfor k in range(n): t += c": "i64",
        "t = 0\nfor k in range(n): t += u8": "i32",
        "t = 0\nfor k in range(n): t += u32": "u32",
        "t = 0\nfor k in range(n): t += k": "i64",
        "t = 0\nwhile t < n: t += f32": "f32",
        "t = 0.0\nfor k in range(n): t += f32": "f32",
        "t = 0.0\nfor k in range(n): t = t * f32 + 1": "f32",
        "t = u8\nfor k in range(n): t += 1": "u8",
        "t = b = d = u8\nfor k in range(n): t, b, d = b, d, f64": "f64",
        "t = u8\nfor j in range(n):\n  for k in range(n): t += i16": "i16",
        "w = [0, 0]\nif c: w[0] = f32\nt = w[1]": "f32",
    },
}


@pytest.mark.parametrize("default", [tack.f32, tack.f64], ids=str)
@pytest.mark.parametrize("subject", TYPES)
def test_types_that_do_not_depend_on_the_default_float(subject, default):
    assert {lines: type_of(lines, default) for lines in TYPES[subject]} == TYPES[subject]


@pytest.mark.parametrize("default", [tack.f32, tack.f64], ids=str)
def test_the_types_that_are_the_default_float(default):
    cases = ["0.1", "s * s", "s + 1", "i64 * 0.5", "sqrt(i32)", "sin(s)", "float(u8)", "floor(i8)"]
    cases += ["i64 / i64", "u8 / 2", "u8 if c else 0.5", "t = 0.0\nfor k in range(n): t += 1"]
    assert {lines: type_of(lines, default) for lines in cases} == dict.fromkeys(cases, default.name)


POINT_THREE = tack.constant(0.3)


@pytest.mark.quick
def test_a_python_float_reaches_an_f64_array_exactly(f64_backend):
    @tack.kernel
    def store(out, s, pair):
        for i in range(1):
            out[1], out[2], out[3], out[4] = 0.3, s, POINT_THREE, pair[i]
            out[5] = s if i else 0.3
            out[6] = tack.f64(s) * 1

    out = tack.zeros(7, tack.f64)
    out[:1].fill(0.3)
    store(out, 0.3, (0.3, 1.0))
    assert out.numpy().tolist() == [0.3] * 7


def test_weak_floats_are_rounded_once_to_the_type_that_they_meet(f64_backend):
    @tack.kernel
    def meet(one, s):
        wide = tack.f64(one[0])
        for _ in range(1):
            pass
        return wide * s, wide * 0.1, one[0] * s, wide * (0.1 + 0.2), one[0] * (1e300 / 1e299), s * s

    single = np.float32(0.1)
    assert meet(tack.ones(1), 0.1) == (0.1, 0.1, float(single), 0.1 + 0.2, 10, float(single**2))


def test_a_weak_float_stays_exact_through_a_join(f64_backend):
    @tack.kernel
    def joined(one, s):
        chosen = 0.1
        if one[0] > 0:
            chosen = s
        for _ in range(1):
            pass
        return tack.f64(one[0]) * chosen

    assert joined(tack.ones(1), 0.7) == 0.7


def test_floor_division_and_stores(backend):
    @tack.kernel
    def divide(a, b, whole, byte, single):
        for i in range(len(a)):
            whole[0, i], whole[1, i] = a[i] // b[i], a[i] % b[i]
            whole[2, i] = a[i] / b[i]
            byte[i] = a[i] * 100
            single[i] = float(a[i]) // b[i] + float(a[i]) % b[i] / 8

    a, b = np.array([-7, 7, -1], np.int32), np.array([2, -2, 2], np.int32)
    outputs = np.zeros((3, 3), np.int32), np.zeros(3, np.uint8), np.zeros(3, np.float32)
    *_, whole, byte, single = run(divide, a, b, *outputs)
    assert whole.tolist() == [[-4, -4, -1], [1, -1, 1], [-3, -3, 0]]
    np.testing.assert_array_equal(byte, a * 100 % 256)
    np.testing.assert_array_equal(single, a // b + a % b / 8)


def test_floats_keep_their_order_and_their_special_values(backend):
    @tack.kernel
    def ieee(x, out):
        for _ in range(1):
            big, one, zero, nan = x[0], x[1], x[2], x[3]
            out[0], out[1], out[2] = (big + one) - big, -zero, -zero + 0.0
            out[3], out[4], out[5] = one / -zero, zero / zero, nan * 0.0
            out[6], out[7], out[8] = nan == nan, nan != nan, not nan < one
            out[9], out[10], out[11] = min(nan, one), max(one, nan), min(nan, nan)
            out[12], out[13], out[14] = min(zero, -zero), max(-zero, zero), bool(nan)

    nan, inf = math.nan, math.inf
    _, out = run(ieee, np.array([1e8, 1, 0, nan], np.float32), np.zeros(15, np.float32))
    expected = [0.0, -0.0, 0.0, -inf, nan, nan, 0.0, 1.0, 1.0, 1.0, 1.0, nan, 0.0, -0.0, 1.0]
    assert list(map(repr, out.tolist())) == list(map(repr, expected))


def test_only_a_product_written_under_a_sum_is_fused(backend):
    @tack.kernel
    def sums(x, out):
        for _ in range(1):
            a, b, rounded = x[0], x[1], x[2]
            named = a * a
            out[0], out[1], out[2] = a * a - rounded, rounded - a * a, a * a - b * b
            out[3], out[4] = named - rounded, -(a * a) + rounded
            out[5] = rounded
            out[5] -= a * a
        return has_fma()

    a = np.float32(1 + 2**-12)
    out = tack.zeros(6)
    fused = sums(tack.array(np.array([a, a, a * a])), out)
    lost = float(Fraction(float(a)) ** 2 - Fraction(float(a * a))) * fused
    assert out.numpy().tolist() == [lost, -lost, lost, 0, 0, -lost]


def test_math_has_three_spellings(backend):
    module = load(
        """
        @tack.kernel
        def k(x):
            for i in range(1):
                x[1], x[2], x[3] = hypot(x[0], 4), math.hypot(x[0], 4), tack.math.hypot(x[0], 4)
                x[4], x[5], x[6] = floor(-x[0] / 2), math.ceil(x[0] / 2), round(x[0] - 0.5)
        """,
        math=math,
    )
    assert run(module.k, np.full(7, 3, np.float32))[0].tolist() == [3, 5, 5, 5, -2, 2, 2]


def test_a_type_s_limits_are_numpy_s(backend):
    @tack.kernel
    def limits(x, byte):
        for _ in range(1):
            x[0], x[1], byte[0] = x.dtype.min, x.dtype.max, byte.dtype.max

    x, byte = run(limits, np.zeros(2, np.float32), np.zeros(1, np.int8))
    assert (*x, *byte) == (np.finfo(np.float32).min, np.finfo(np.float32).max, 127)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("tack.u64(n) + n", "i64 and u64.*cast"),
        ("tack.u64(n) + -1", "u64.*cast"),
        ("n + 2**64", "no integer type holds"),
        ("s & 1", "needs integers"),
        ("n << x[i]", "needs integers"),
        ("~s", "needs an integer"),
        ("n ** -1", r"float\(x\)"),
        ("tack.bitcast(x[i], tack.u64)", "64-bit"),
        ("tack.bitcast(s, tack.u32)", "cast first"),
        ("b'1'", "bytes"),
    ],
)
def test_what_is_refused(expression, words):
    assert_refused(f"out[i] = {expression}", expression, words)


def test_a_name_whose_paths_disagree_is_refused_only_where_it_is_read():
    paths = "t = tack.u64(n)\nif n: t = n\n"
    assert "store" in tack.inspect(program(paths + "t = 1\nout[i] = t"), *arguments(), mode="ir")
    assert_refused(paths + "out[i] = t", "t", "`t` has different types")
    assert_refused("t = 0\nfor j in range(n): t = v[i]\nv[i] = t", "t", "on one path.*vector of 3")


@pytest.mark.parametrize(
    ("held", "pinned", "expected"),
    [
        ([], None, "f8"),
        ([np.zeros(1, "i4")], None, "f8"),
        ([np.zeros(1, "f4")], None, "f4"),
        ([np.float32(1)], None, "f4"),
        ([np.zeros(1, "f4"), np.zeros(1, "f8")], None, "f8"),
        ([np.zeros(1, "f8")], tack.f32, "f4"),
        ([np.zeros(1, "f4")], float, "f8"),
    ],
)
def test_the_default_float_is_f32_only_for_f32_data(held, pinned, expected):
    @tack.kernel(default_float=pinned)
    def third(n, *unused):
        for _ in range(1):
            pass
        return 1 / n

    assert third(3, *held) == np.dtype(expected).type(1 / 3)


def test_a_device_with_no_f64_has_f32_as_its_default(backend):
    @tack.kernel
    def is_above(out, step):
        for i in range(len(out)):
            out[i] = 1.0 + i * step > 1.0

    (out,) = run(is_above, np.zeros(2, "i4"), 1e-10)
    assert out.tolist() == [0, backend.supports_f64]


def test_python_s_integers_have_64_bits(backend):
    @tack.kernel
    def count(x, t, out, limit):
        total = 0
        for i in range(len(x)):
            total += x[i]
            steps, power = 2**31 - 3, 1
            while steps < limit:
                steps, power = steps + 1, power * 100_000
            out[i] = [steps, power, int(t[i])]
        return total

    x, t = tack.full(3, 2**31 - 1, tack.i32), tack.full(3, 2.0**40)
    out = tack.zeros(3, tack.vec3(tack.i64))
    assert count(x, t, out, 2**31) == 3 * (2**31 - 1)
    assert out[2].tolist() == [2**31, 10**15, 2**40]


def test_a_counter_is_narrow_only_while_its_limit_fits(backend):
    @tack.kernel
    def count(out, first, limit):
        for i in range(len(out)):
            steps = first + i
            while steps < limit:
                steps += 2
            out[i] = steps

    out = tack.zeros(2, tack.i64)
    assert re.search(r"%steps\S*: i32", tack.inspect(count, out, 0, 1, mode="ir"))
    for first in 0, 2**31 - 4, -(2**31) - 2, 2**50:
        count(out, first, first + 7)
        assert out.numpy().tolist() == [first + 8, first + 7]


def test_float_as_a_type_is_f64():
    assert (tack.zeros(1, float).dtype, tack.zeros(1).dtype) == (tack.f64, tack.f32)


def test_int_widens_and_or_gives_its_operand(backend):
    @tack.kernel
    def compare(a, b, out):
        for i in range(len(a)):
            out[i] = abs(int(a[i]) - int(b[i])) * (int(b[i] % 3) or 7) + (a[i] % 2 and 100)

    a, b = (integers(low=0, high=256, dtype=np.uint8, seed=seed) for seed in (0, 1))
    wide = [each.astype(int) for each in (a, b)]
    expected = abs(wide[0] - wide[1]) * np.where(b % 3, b % 3, 7) + wide[0] % 2 * 100
    assert run(compare, a, b, np.zeros(len(a), "i4"))[2].tolist() == expected.tolist()
