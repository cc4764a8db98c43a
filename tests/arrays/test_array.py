"""An array's attributes, elements, views and copies, against NumPy's."""

import copy
import pickle

import numpy as np
import pytest

import tack
from tests.arrays.samples import INTEGERS, SCALARS, assert_holds, values_of

pytestmark = pytest.mark.usefixtures("backend")


@tack.kernel
def negate(a):
    for index in tack.ndindex(*a.shape):
        a[index] = -a[index]


def test_sizes_count_elements():
    a = tack.zeros((5, 3), tack.mat2(tack.i16))
    assert (a.shape, a.ndim, a.size, len(a), a.nbytes) == ((5, 3), 2, 15, 5, 120)
    assert a.numpy().shape == np.asarray(a).shape == (5, 3, 2, 2)
    one = tack.array(2.5)
    assert (one.shape, one.ndim, one.size, one.nbytes, one[()]) == ((), 0, 1, 4, 2.5)
    for use in (len, list):
        with pytest.raises(TypeError, match="zero-dimensional"):
            use(one)


def test_numpy_and_asarray_copy():
    a = tack.array([1, 2])
    a.numpy()[0] = np.asarray(a)[1] = 9
    assert_holds(a, [1, 2], np.int32)
    assert np.asarray(a, float).dtype == float
    with pytest.raises(ValueError, match="from_dlpack"):
        np.asarray(a, copy=False)


def test_elements_are_python_numbers_or_numpy_values():
    a = tack.array([[1, 2**64 - 1]])
    assert [(x, type(x)) for x in (a[0, 1], tack.array([0.5])[-1])] == [
        (2**64 - 1, int),
        (0.5, float),
    ]
    assert [list(row) for row in a] == [[1, 2**64 - 1]]
    v = tack.zeros(2, tack.vec3())
    v[1] = (1, 2, 3)
    v[1] += 1
    v[0] = 7
    assert v[np.int8(-1)].tolist() == [2, 3, 4]
    assert_holds(v, [[7, 7, 7], [2, 3, 4]], np.float32)


@pytest.mark.quick
@pytest.mark.parametrize("element", [tack.i32, tack.vec3(tack.u8)], ids=str)
def test_random_views_of_views_read_and_write_like_numpys(element):
    rng = np.random.default_rng(1)

    def bound():
        return None if rng.random() < 0.4 else int(rng.integers(-7, 8))

    host = values_of(element.scalar, (4, 5, 3, *element.shape))
    whole = tack.array(host, element)
    for trial in range(300):
        view, expected = whole, host
        while isinstance(view, tack.Array) and rng.random() < 0.8:
            depth = rng.integers(view.ndim + 1) if view.size else 0
            index = tuple(int(rng.integers(-n, n)) for n in view.shape[:depth])
            index += (slice(bound(), bound()),) if depth < view.ndim else ()
            np.testing.assert_array_equal(view[index], expected[index])
            new = values_of(element.scalar, np.shape(expected[index]), trial)
            view[index] = expected[index] = new
            view, expected = view[index], expected[index]
        assert_holds(whole, host)


def test_whole_trailing_axes_may_be_written_out():
    host = values_of(tack.i32, (4, 3))
    a = tack.array(host)
    for index in (np.s_[1:3, :], np.s_[1:3, 0:3], np.s_[2, ...], np.s_[...], np.s_[::1]):
        assert_holds(a[index], host[index])
    a[...] = 5
    assert_holds(a, np.full_like(host, 5))


def test_kernels_see_views():
    host = values_of(tack.f32, (6, 7, 3))
    a = tack.array(host)
    negate(a[1:3].reshape(2, -1))
    negate(a.view(tack.vec3())[4:, :])
    negate(a[3:3].reshape(0, 5))
    host[[1, 2, 4, 5]] *= -1
    assert_holds(a, host)


def test_a_kernel_indexes_a_zero_dimensional_array():
    a = tack.array(3)
    negate(a)
    assert a[()] == -3


@pytest.mark.parametrize("shape", [(12,), (-1,), (2, -1, 3), ((4, 3),), ([1, 12],)])
def test_reshape(shape):
    host = values_of(tack.i8, (3, 4))
    assert_holds(tack.array(host).reshape(*shape), host.reshape(*shape))


def test_reshape_counts_elements():
    assert tack.empty(6, tack.vec2()).reshape(2, -1).numpy().shape == (2, 3, 2)
    assert tack.empty(1).reshape(()).reshape(1, 1).shape == (1, 1)
    assert tack.empty((0, 3)).reshape(-1, 5).shape == (0, 5)


@pytest.mark.parametrize("scalar", SCALARS, ids=str)
def test_fill_is_exact_and_stays_inside_its_view(scalar):
    host = values_of(scalar, 70)
    a = tack.array(host)
    extremes = (scalar.min, scalar.max) if scalar in INTEGERS else (0.3, -np.inf, np.nan)
    for value in extremes:
        a[3:60].fill(value)
        host[3:60] = value
        assert_holds(a, host)


def test_fill_with_an_element():
    a = tack.empty((2, 11), tack.mat(2, 3, tack.i32))
    a.fill([[1, 2, 3], [4, 5, 6]])
    assert_holds(a, np.tile([[1, 2, 3], [4, 5, 6]], (2, 11, 1, 1)), np.int32)


@pytest.mark.parametrize(
    ("old", "new"),
    [(tack.i32, tack.u8), (tack.i8, tack.u64), (tack.u64, tack.f32), (tack.f64, tack.f32)],
    ids=str,
)
def test_astype_converts_like_numpy_and_keeps_components(old, new):
    host = values_of(old, (19, 2))
    converted = tack.array(host, tack.vec2(old)).astype(new)
    assert converted.dtype == tack.vec2(new)
    assert_holds(converted, host.astype(new))


def test_astype_truncates_floats():
    assert_holds(tack.array([-1.9, 0.9, 2.5]).astype(np.int16), [-1, 0, 2], np.int16)


def test_copies_are_separate():
    host = values_of(tack.u16, (4, 2))
    a = tack.array(host, tack.vec2(tack.u16))
    copies = (a.copy(), a.astype(a.dtype), copy.copy(a), pickle.loads(pickle.dumps(a)))
    a[:] = 0
    for made in copies:
        assert (made.dtype, made.device) == (a.dtype, a.device)
        assert_holds(made, host)
    assert a.to_device(a.device) is a.to_device(str(a.device)) is a


def test_copyto():
    host, a = values_of(tack.i16, (4, 3)), tack.empty(4, tack.vec3())
    swapped = np.asfortranarray(host.astype(">i2"))
    for source in (host, swapped, host.tolist(), tack.array(host), tack.array(host, tack.vec3())):
        a[:] = 0
        tack.copyto(a, source)
        assert_holds(a, host, np.float32)
    tack.copyto(a, host[1])
    assert_holds(a, host[[1] * 4], np.float32)


@pytest.mark.parametrize(("dst", "src"), [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])])
def test_overlapping_copies(dst, src):
    host = values_of(tack.i32, 100_000)
    a = tack.array(host)
    a[dst], host[dst] = a[src], host[src]
    assert_holds(a, host)


def test_repr_shows_only_a_few_values():
    device = tack.get_default_device()
    assert (
        repr(tack.array([1, 2])) == f"tack.Array([1, 2], shape=(2,), dtype=i32, device='{device}')"
    )
    assert repr(tack.empty(99, tack.vec3())).startswith("tack.Array(shape=(99,), dtype=vec3(f32)")


BAD_USES = {
    "a[2]": (IndexError, r"index 2 is out of bounds for axis 0 of \(2, 3\)"),
    "a[0, -4] = 1": (IndexError, "index -4 is out of bounds for axis 1"),
    "a[0, 0, 0]": (IndexError, "3 indices"),
    "a[:0][0]": (IndexError, "out of bounds"),
    "a[::0]": (ValueError, "zero"),
    "a[:, 99]": (IndexError, "out of bounds for axis 1"),
    "a[1.0]": (TypeError, "not float"),
    "a[True]": (TypeError, "not bool"),
    "a[[0, 1]]": (TypeError, "not list"),
    "a[np.array([0])]": (TypeError, "not ndarray"),
    "a[a]": (TypeError, "not Array"),
    "a[0] = [1, 2]": (ValueError, r"shape \(2,\) into \(3,\)"),
    "a[0] = [1, 2, 256]": (ValueError, "does not fit in u8"),
    "a[0, 0] = None": (TypeError, "not NoneType"),
    "a.reshape(4)": (ValueError, r"cannot reshape \(2, 3\) to 4"),
    "a.reshape(4, -1)": (ValueError, "cannot reshape"),
    "a.reshape(-2, -3)": (ValueError, "cannot reshape"),
    "a.reshape(6, -1, -1)": (ValueError, "cannot reshape"),
    "a.view(tack.i8)": (TypeError, "astype"),
    "a.view(tack.vec2(tack.u8))": (ValueError, "do not end in"),
    "a.astype(tack.vec3())": (TypeError, "view"),
    "a.fill([1, 2, 3])": (ValueError, "not that of one u8"),
    "a.to_device('gpu')": (ValueError, "not a device"),
    "tack.copyto(a, a.reshape(3, 2))": (ValueError, r"cannot copy \(3, 2\) of u8 into \(2, 3\)"),
    "tack.copyto(a.numpy(), a)": (TypeError, "dst must be a stored tack.Array"),
}


@pytest.mark.parametrize("statement", BAD_USES)
def test_bad_input_changes_nothing(statement):
    error, message = BAD_USES[statement]
    host = values_of(tack.u8, (2, 3))
    a = tack.array(host)
    with pytest.raises(error, match=message):
        exec(statement)
    assert_holds(a, host)


def test_a_type_equals_numpy_s_spellings_of_it_and_no_others():
    for spelled in (np.float32, np.dtype("float32"), tack.f32):
        assert tack.empty(1).dtype == spelled
        assert tack.empty(1, tack.i32).dtype != spelled
        assert tack.empty(1, tack.vec2()).dtype != spelled
