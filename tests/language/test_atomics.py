"""Atomics. Where the order of iterations shows, the tests accept every order."""

import numpy as np
import pytest

import tack
from tack.lang.types import SCALAR_TYPES
from tests.language.helpers import COUNT, assert_refused, integers, run
from tests.support import cpu_threads


@tack.kernel
def every_atomic(cells, values, old):
    for i in range(len(values)):
        value = values[i]
        old[0, i] = tack.atomic_add(cells, (0, i % 3), value)
        old[1, i] = tack.atomic_min(cells, (1, i % 3), value)
        old[2, i] = tack.atomic_max(cells, (2, i % 3), value)
        old[3, i] = tack.atomic_exchange(cells, (3, i % 3), value)
        old[4, i] = tack.atomic_cas(cells, (4, i % 3), 1, value)
        if cells.dtype not in (tack.f32, tack.f64):
            old[5, i] = tack.atomic_or(cells, (5, i % 3), value)


@pytest.mark.parametrize("dtype", SCALAR_TYPES, ids=str)
def test_every_atomic_on_every_type(backend, dtype):
    if dtype not in backend.supported_atomic_dtypes:
        assert dtype not in (tack.i32, tack.u32, tack.f32)
        with pytest.raises(tack.UnsupportedError, match=backend.name):
            every_atomic(*(tack.zeros(shape, dtype) for shape in ((6, 3), 3, (6, 3))))
        return
    # Negative values are large ones to an unsigned type. None is 1, so one swap wins.
    values = (2 * integers(COUNT, -30, 30)).astype(dtype)
    cells, _, old = run(every_atomic, np.ones((6, 3), dtype), values, np.zeros((6, COUNT), dtype))
    for k in range(3):
        cell, given, seen = cells[:, k], values[k::3], old[:, k::3]
        everything = np.append(given, dtype(1))
        assert cell[0] == everything.sum(dtype=dtype)
        assert (cell[1], cell[2]) == (everything.min(), everything.max())
        # In any order, each update starts from the first value or from another's result.
        results = [seen[0] + given, np.minimum(seen[1], given), np.maximum(seen[2], given), given]
        results.append(np.where(seen[4] == 1, given, seen[4]))
        if not dtype.is_float:
            results.append(seen[5] | given)
            assert cell[5] == np.bitwise_or.reduce(everything)
        for row, result in enumerate(results):
            assert sorted([*seen[row], cell[row]]) == sorted([*result, 1]), row
        assert np.count_nonzero(seen[4] == 1) == 1


def test_no_update_is_lost_between_threads(backend):
    @tack.kernel
    def tickets(counter, weight, taken):
        for i in range(len(taken)):
            taken[tack.atomic_add(counter, 0, 1)] = i
            tack.atomic_add(weight, i % 2, 1.0)

    size = 400_000
    with cpu_threads(4):
        for _ in range(3):
            arrays = np.zeros(1, np.int32), np.zeros(2, np.float32), np.zeros(size, np.int32)
            counter, weight, taken = run(tickets, *arrays)
            assert (counter[0], *weight) == (size, size / 2, size / 2)
            np.testing.assert_array_equal(np.sort(taken), np.arange(size))


def test_a_retry_loop_of_compare_and_swap_fills_a_hash_table(backend):
    @tack.kernel
    def insert(keys, table):
        for i in range(len(keys)):
            slot = keys[i] % 7
            while tack.atomic_cas(table, slot, -1, keys[i]) not in (-1, keys[i]):
                slot += 1

    keys = integers(500, 0, 50)
    _, table = run(insert, keys, np.full(64, -1, np.int32))
    assert sorted(table[table >= 0]) == sorted(set(keys))


def test_vector_elements_are_updated_by_component_at_a_vector_index(backend):
    @tack.kernel
    def scatter(cells, grid, stress, first):
        for i in range(len(cells)):
            if i % 5:
                tack.atomic_add(grid, cells[i], [1.0, i])
            tack.atomic_max(stress, -1, tack.mat2(i, -i, 2, 0))
            first[i] = tack.atomic_exchange(first, i, 7) + [1, 2]  # noqa: RUF005

    cells = integers((COUNT, 2), 0, 3)
    grid, stress = tack.zeros((3, 3), tack.vec2()), tack.ones(2, tack.mat2(tack.i32))
    first = tack.ones(COUNT, tack.vec2(tack.u32))
    scatter(tack.array(cells, tack.vec2(tack.i32)), grid, stress, first)
    expected = np.zeros((3, 3, 2))
    for i in filter(lambda i: i % 5, range(COUNT)):
        expected[tuple(cells[i])] += [1, i]
    np.testing.assert_array_equal(grid, expected)
    assert stress.numpy().tolist() == [[[1, 1], [1, 1]], [[COUNT - 1, 1], [2, 1]]]
    assert first.numpy().tolist() == [[2, 3]] * COUNT


def test_float_atomics_with_nan_and_signed_zero(backend):
    @tack.kernel
    def special(cells, nan, zero):
        for _ in range(1):
            tack.atomic_min(cells, 0, nan)
            tack.atomic_max(cells, 1, -3.0)
            tack.atomic_cas(cells, 2, nan, 5.0)
            tack.atomic_cas(cells, 3, zero, 6.0)

    cells = np.array([2, np.nan, np.nan, -0.0], np.float32)
    assert run(special, cells, np.float32(np.nan), 0.0)[0].tolist() == [2, -3, 5, 0]


def test_an_iteration_sees_its_own_atomics_also_in_scratch(backend):
    @tack.kernel
    def own(a, out):
        for i in range(len(a)):
            before = a[i]
            tack.atomic_add(a, i, 5)
            private = tack.local_array(tack.i32, 2)
            tack.atomic_add(private, i % 2, 3)
            out[i] = 100 * before + a[i] + 1000 * tack.atomic_or(private, i % 2, 4)

    assert (
        run(own, np.ones(COUNT, np.int32), np.zeros(COUNT, np.int32))[1].tolist() == [3106] * COUNT
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("tack.atomic_add(s, 1.0)", "an element of an array"),
        ("tack.atomic_add(v[i], 0, 1.0)", "takes an array"),
        ("tack.atomic_or(out, i, 1)", "needs integers"),
        ("tack.atomic_add(out, s, 1)", "must be an integer"),
        ("tack.atomic_add(out, (i, i), 1)", "1 dimension"),
        ("tack.atomic_add(v, i, [1, 2])", "a vector of 2"),
    ],
)
def test_what_is_refused(call, words):
    assert_refused(call, call, words)
