"""Views with strides, against NumPy's."""

import pickle

import numpy as np
import pytest

import tack

INDICES = np.s_[::2, :, 1], np.s_[::-1], np.s_[..., None, 1:], np.s_[:, 9:], np.s_[1, ::-2, 0]


@pytest.mark.parametrize("index", INDICES, ids=str)
def test_a_view_reads_and_writes_as_numpy_s(backend, index):
    host = np.arange(60, dtype=np.int32).reshape(3, 5, 4)
    whole = tack.array(host)
    view, expected = whole[index].T, host[index].T
    np.testing.assert_array_equal(view.numpy(), expected, strict=True)
    np.testing.assert_array_equal(view.reshape(-1).numpy(), expected.reshape(-1))
    assert (view.sum(), view.nbytes) == (expected.sum(), expected.nbytes)
    view[...], expected[...] = view[::-1], expected[::-1].copy()
    view[1:].fill(7)
    view[:1], expected[:1], expected[1:] = -1, -1, 7
    np.testing.assert_array_equal(whole.numpy(), host)


def test_a_view_regroups_its_components(backend):
    host = np.arange(24, dtype=np.float32).reshape(6, 4)
    points = tack.array(host)[::2, 1:].view(tack.vec3())
    points[1] = (0, 0, 0)
    host[2, 1:] = 0
    np.testing.assert_array_equal(points.view(tack.f32).T.astype(tack.i32).numpy(), host[::2, 1:].T)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(points)).numpy(), host[::2, 1:])


def test_a_reshape_that_must_copy_cannot_lose_a_write():
    turned = tack.zeros((2, 3)).T
    assert not turned.is_contiguous
    assert turned.T.is_contiguous
    with pytest.raises(ValueError, match="read-only"):
        turned.reshape(-1).fill(1)


def test_strides_pass_through_dlpack_both_ways():
    host = np.arange(12.0).reshape(3, 4)
    shared = np.from_dlpack(tack.from_dlpack(host[::-1, 1::2]).T)
    shared[0, 0] = -1
    assert host[2, 1] == -1
    np.testing.assert_array_equal(shared, host[::-1, 1::2].T)


def test_the_algorithms_take_views_and_write_into_them(backend):
    host = np.random.default_rng(0).integers(0, 99, (3000, 2)).astype(np.int32)
    table = tack.array(host)
    np.testing.assert_array_equal(tack.algorithms.sort(table[::-1, 0]).numpy(), np.sort(host[:, 0]))
    tack.algorithms.inclusive_scan(table[:, 0], out=table[:, 1])
    np.testing.assert_array_equal(table.numpy(), np.c_[host[:, 0], np.cumsum(host[:, 0])])
