"""The constructors, against NumPy's."""

import array as stdlib_array

import numpy as np
import pytest

import tack
from tack.runtime.dispatch import get_backend
from tests.arrays.samples import SCALARS, assert_holds, values_of

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize("scalar", SCALARS, ids=str)
def test_array_copies_any_layout_and_keeps_the_type(scalar):
    host = values_of(scalar, (4, 5, 6))
    unaligned = np.frombuffer(b"\0" + host.tobytes(), host.dtype, offset=1)
    swapped = host.astype(host.dtype.newbyteorder())
    repeated = np.broadcast_to(host[0, 0], (3, 6))
    layouts = (host, host.T, host[::-1, 1::2], swapped, swapped.T, unaligned, repeated)
    for given in (*layouts, host[0, 0, 0], host[0, 0, 0, ...], host[:0], host[:, :0]):
        made = tack.array(given)
        assert (made.dtype, made.shape, made.writable) == (scalar, given.shape, True)
        assert_holds(made, given, host.dtype)
    made, before = tack.array(host), host.copy()
    host[...] = 0
    assert_holds(made, before)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1.5, 2], np.float32),
        ([[1, 2.5]], np.float32),
        ([2**70, 0.5], np.float32),
        (0.25, np.float32),
        ([], np.float32),
        ([[], []], np.float32),
        ([1, -(2**31)], np.int32),
        (range(3), np.int32),
        ((1, 2**31), np.int64),
        ([1, 2**63 + 1], np.uint64),
        ([1, np.uint64(2**63 + 1)], np.uint64),
        ([True, False], bool),
        (np.array([True, False]), bool),
        (np.array([0.5], np.float16), np.float32),
        ([np.int16(1), np.int16(2)], np.int16),
        ([np.ones(2, np.uint16)] * 3, np.uint16),
        (stdlib_array.array("h", [1, 2]), np.int16),
        (np.ma.array([1, 2], np.int8), np.int8),
    ],
)
def test_the_type_that_values_get(values, dtype):
    assert_holds(tack.array(values), np.array(values, dtype))


def test_doubles_from_any_library_stay_doubles(f64_backend):
    for values in (stdlib_array.array("d", [0.3]), [np.float64(0.3)], memoryview(np.array([0.3]))):
        assert_holds(tack.array(values), [0.3])


@pytest.mark.parametrize("spelling", [tack.i16, np.int16, np.dtype(">i2"), "int16", "i16", "<i2"])
def test_numpy_spellings(spelling):
    assert tack.empty(1, spelling).dtype is tack.array([1], spelling).dtype is tack.i16


@pytest.mark.quick
def test_an_element_type_consumes_the_last_axes():
    host = values_of(tack.f32, (5, 2, 3))
    for element, shape in ((tack.vec3(), (5, 2)), (tack.mat(2, 3), (5,)), (tack.f32, (5, 2, 3))):
        for source in (host, host.tolist(), tack.array(host), tack.array(host, tack.vec3())):
            made = tack.array(source, element)
            assert (made.shape, made.dtype) == (shape, element)
            assert_holds(made, host)
    assert tack.array([1, 2, 3], tack.vec3()).shape == ()
    assert tack.array([], tack.mat2()).numpy().shape == (0, 2, 2)


def test_array_of_an_array_is_a_copy():
    first = tack.array([[1, 2]], tack.vec2(tack.i32))
    second = tack.array(first)
    first[0] = 0
    assert second.dtype == first.dtype
    assert_holds(second, [[1, 2]], np.int32)


@pytest.mark.parametrize("shape", [(), 0, 7, (3, 0, 2), [2, np.int8(3)], np.array([2, 1, 17])])
@pytest.mark.parametrize("element", [tack.f32, tack.vec3(tack.u8), tack.mat(2, 3)], ids=str)
def test_filled_arrays(shape, element):
    extents = np.empty(shape).shape
    ones = np.ones(extents + element.shape, element.scalar)
    model = tack.empty(shape, element)
    assert (model.shape, model.dtype, model.device) == (extents, element, tack.get_default_device())
    assert tack.empty_like(model).numpy().shape == ones.shape
    assert_holds(tack.ones(shape, element), ones)
    assert_holds(tack.zeros(shape, element), 0 * ones)
    assert_holds(tack.full(shape, 7, element, device=model.device), 7 * ones)
    assert_holds(tack.zeros_like(model), 0 * ones)
    assert_holds(tack.ones_like(ones), ones)
    assert_holds(tack.full_like(model, 3, tack.u8), np.full(extents, 3, np.uint8))


def test_the_default_type_is_f32():
    for made in (tack.empty(1), tack.zeros(1), tack.ones(1), tack.full(1, 3)):
        assert made.dtype is tack.f32


def test_zeros_are_zero_in_recycled_memory():
    tack.full(100_000, 7)
    assert not tack.zeros(100_000).numpy().any()


@pytest.mark.parametrize(
    ("bounds", "asked", "dtype"),
    [
        ((37,), None, np.int32),
        ((0,), None, np.int32),
        ((5, 2), None, np.int32),
        ((np.int8(10), -11, -3), None, np.int32),
        ((-(2**31), 2**31, 2**28 + 1), None, np.int32),
        ((-(2**31), 2**31, 2**32 - 1), None, np.int32),
        ((2**31 - 2, 2**31 + 1), None, np.int64),
        ((2**64 - 3, 2**64), None, np.uint64),
        ((255, -1, -1), tack.u8, np.uint8),
        ((2.0**24, 2.0**24 + 5), tack.i32, np.int32),
        ((5,), tack.f32, np.float32),
    ],
)
def test_arange_of_whole_numbers(bounds, asked, dtype):
    assert_holds(tack.arange(*bounds, dtype=asked), list(range(*map(int, bounds))), dtype)


@pytest.mark.parametrize("bounds", [(2.5,), (0, 1, 0.1), (1, -1, -0.3), (1.0, 0), (1, 1.3, 0.1)])
def test_arange_of_floats(bounds):
    expected = np.arange(*bounds).astype(np.float32)
    np.testing.assert_allclose(tack.arange(*bounds).numpy(), expected, atol=2e-7, strict=True)


def test_concat():
    host = values_of(tack.i16, (9, 2, 3))
    parts = [host[:4], host[4:4], host[4:]]
    assert_holds(tack.concat([tack.array(parts[0]), *parts[1:]]), host)
    joined = tack.concat(tack.array(part, tack.vec3(tack.i16)) for part in parts)
    assert (joined.shape, joined.dtype) == ((9, 2), tack.vec3(tack.i16))
    assert_holds(joined, host)
    alone = tack.concat([joined])
    joined[0] = 0
    assert_holds(alone, host)


def test_a_type_that_the_device_lacks_is_unsupported(monkeypatch):
    monkeypatch.setattr(get_backend(), "supported_dtypes", (tack.f32,))
    for make in (
        lambda: tack.empty(1, tack.vec2(tack.f64)),
        lambda: tack.array(np.zeros(1)),
        lambda: tack.array_from_ptr(0, 0, tack.f64),
    ):
        with pytest.raises(tack.UnsupportedError, match=f"{get_backend().device} has no f64"):
            make()


BAD_CALLS = {
    "tack.zeros(-1)": (ValueError, "must not be negative"),
    "tack.zeros((0, 2**63))": (ValueError, "pass i64"),
    "tack.zeros(2.0)": (TypeError, "a shape is an integer or a tuple"),
    "tack.zeros((2, None))": (TypeError, "a shape is an integer or a tuple"),
    "tack.empty((2**40, 2**40))": (MemoryError, "no room"),
    "tack.empty(2**58)": (MemoryError, "no room"),
    "tack.zeros(1, np.float16)": (TypeError, "not a scalar type"),
    "tack.zeros(1, tack.vec3)": (TypeError, r"tack.vec3\(\)"),
    "tack.zeros(1, 'i8')": (TypeError, "ambiguous"),
    "tack.zeros(1, device='tpu')": (ValueError, "not a device"),
    "tack.zeros_like([1])": (TypeError, "must be an array"),
    "tack.full(1, 256, tack.u8)": (ValueError, "does not fit in u8"),
    "tack.full(1, np.nan, tack.i32)": (ValueError, "NaN"),
    "tack.full(1, '1')": (TypeError, "not str"),
    "tack.full(2, (1, 2))": (ValueError, "not that of one f32"),
    "tack.array(['1'])": (TypeError, "not str"),
    "tack.array([1, None], tack.f32)": (TypeError, "not NoneType"),
    "tack.array([1j], tack.f32)": (TypeError, "take their .real"),
    "tack.array(x for x in [1])": (TypeError, "not generator"),
    "tack.array([[1], [2, 3]])": (ValueError, "inhomogeneous"),
    "tack.array([2**64])": (ValueError, "no integer type holds"),
    "tack.array([-1, 2**63])": (ValueError, "no integer type holds"),
    "tack.array([-1], tack.u32)": (ValueError, "does not fit in u32"),
    "tack.array(range(300), tack.u8)": (ValueError, "does not fit in u8"),
    "tack.array(np.ma.array([1, 2], mask=[0, 1]))": (TypeError, "masked"),
    "tack.array([[1, 2]], tack.vec3())": (ValueError, r"do not end in the \(3,\)"),
    "tack.array(1, tack.vec3())": (ValueError, "do not end in"),
    "tack.arange(0, 1, 0)": (ValueError, "not zero"),
    "tack.arange(np.inf)": (ValueError, "finite"),
    "tack.arange(1e39, 3e39, 1e39)": (ValueError, "f32 cannot count"),
    "tack.arange('3')": (TypeError, "stop must be a number"),
    "tack.arange(300, dtype=tack.u8)": (ValueError, "do not fit in u8"),
    "tack.arange(0, 2, 0.5, tack.i32)": (ValueError, "give a float dtype"),
    "tack.arange(10**30)": (ValueError, "pass i64"),
    "tack.concat([])": (ValueError, "at least one"),
    "tack.concat(tack.empty(3))": (TypeError, "a list of arrays"),
    "tack.concat([tack.empty(())])": (ValueError, "cannot be joined"),
    "tack.concat([tack.empty(1), tack.empty(1, tack.i32)])": (ValueError, r"arrays\[1\].*i32"),
    "tack.concat([tack.empty((1, 2)), tack.empty((1, 3))])": (ValueError, r"arrays\[1\]"),
}


@pytest.mark.parametrize("call", BAD_CALLS)
def test_bad_input(call):
    error, message = BAD_CALLS[call]
    with pytest.raises(error, match=message):
        eval(call)
