"""Histograms against NumPy's, count for count."""

import numpy as np
import pytest

import tack
from tack.algorithms import histogram
from tack.algorithms.binning import _GROUP_SHARE, _MAX_SHARED_BINS
from tack.arrays import CountingArray
from tack.runtime.dispatch import get_backend
from tests.algorithms.samples import around, awkward, every_scalar, floats
from tests.arrays.samples import assert_holds, values_of

pytestmark = pytest.mark.usefixtures("backend")


def check(host, *options, values=None):
    counts, edges = histogram(host if values is None else values, *options)
    with np.errstate(all="ignore"):
        expected, expected_edges = np.histogram(host, *options)
    assert_holds(counts, expected, np.int32)
    if not get_backend().supports_f64:
        expected_edges = expected_edges.astype(np.float32)
    np.testing.assert_array_equal(edges.numpy(), expected_edges)


@every_scalar
def test_every_type(scalar):
    host = values_of(scalar, 3000)
    check(host)
    check(host, 77)
    check(host[:1], 3, (0, 9))
    check(awkward(scalar, 3000), 16, (-2.5, 130))
    check(awkward(scalar, 3000), [-1e30, -1, 0, 0, 0.5, 1, 100, 1e30])


@floats
def test_values_on_and_beside_every_edge(scalar):
    for count, span in (10, (0, 1)), (997, (-0.3, 7.1)), (50, (1000, 1001)):
        edges = np.histogram_bin_edges(values_of(scalar, 1), count, span).astype(scalar)
        host = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        host = host[(host == 0) | (abs(host) >= np.finfo(scalar).tiny)]
        check(host, count, span)
        check(host, count)


@pytest.mark.quick
def test_sizes_and_bin_counts_at_the_boundaries():
    for size in around(_GROUP_SHARE):
        check(values_of(tack.f32, size, size))
    for count in around(_MAX_SHARED_BINS)[1:]:
        check(values_of(tack.f32, 5000), count)


def test_equal_values_vectors_and_computed_arrays():
    check(np.full(100, 3, np.float32))
    host = values_of(tack.f32, (40, 5, 3))
    check(host, 9, values=tack.array(host, tack.vec3()))
    check(np.arange(1000), 7, values=CountingArray(1000, dtype=tack.i32))
