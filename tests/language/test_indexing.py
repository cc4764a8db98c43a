"""Reading and writing arrays and scratch."""

import mmap

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, assert_like_python, assert_refused, integers, run
from tests.support import load


def test_indices_of_every_integer_type(backend):
    @tack.kernel
    def pick(x, at, out):
        for i in range(len(at)):
            k = at[i]
            out[i, 0] = x[tack.u8(k), tack.u8(k)]
            out[i, 1] = x[tack.i16(k), tack.u16(k)]
            out[i, 2] = x[tack.u32(k), tack.i8(k % 100)]
            out[i, 3] = x[tack.u64(k), tack.i64(k)]

    x = np.arange(256 * 256, dtype=np.int32).reshape(256, 256)
    assert_like_python(pick, x, integers(COUNT, 100, 256), np.zeros((COUNT, 4), np.int32))


def test_an_integer_vector_or_a_tuple_is_an_index(backend):
    @tack.kernel
    def neighbours(x, cells, out):
        for i in range(len(cells)):
            here = (cells[i].x, cells[i].y)
            out[i] = x[cells[i]] + 100 * x[cells[i] + tack.vec2(1, 0)] + 10000 * x[here]

    x, cells, out = integers((6, 5), 0), integers((COUNT, 2), 0, 5), tack.zeros(COUNT, tack.i32)
    neighbours(tack.array(x), tack.array(cells, tack.vec2(tack.i32)), out)
    a, b = cells.T
    np.testing.assert_array_equal(out, 10001 * x[a, b] + 100 * x[a + 1, b])


LAST = tack.constant(-1)


def test_a_negative_literal_counts_from_the_end(backend):
    @tack.kernel
    def ends(x, out):
        for i in range(x.shape[-2]):
            out[i, -1] = x[i, -1] + 10 * x[-2, 0] + 100 * x[LAST, -3] + 1000 * (1, 2, i)[-1]

    assert_like_python(ends, integers((COUNT, 4)), np.zeros((COUNT, 2), np.int32))


@pytest.mark.quick
def test_a_load_is_not_moved_out_of_a_loop_that_stores_to_it(backend):
    @tack.kernel
    def thrice(a):
        for i in range(len(a)):
            for _ in range(3):
                a[i] += 1

    assert run(thrice, np.zeros(COUNT, np.int32))[0].tolist() == [3] * COUNT


def test_arguments_may_be_the_same_array(backend):
    @tack.kernel
    def relay(a, b, out):
        for i in range(len(out)):
            old = b[i]
            a[i] = old + 5
            out[i] = 100 * old + b[i]

    a, b, out = (tack.ones(COUNT, tack.i32) for _ in range(3))
    relay(a, b, out)
    assert out.numpy().tolist() == [101] * COUNT
    relay(b, b, out)
    assert out.numpy().tolist() == [106] * COUNT


def test_arguments_may_overlap_with_other_starts_and_shapes(backend):
    @tack.kernel
    def relay(pairs, shifted, out):
        for i in range(len(out)):
            shifted[2 * i] = 1
            for k in range(3):
                pairs[i, 1] += k
                out[i] += shifted[2 * i]

    store, out = tack.zeros(2 * COUNT, tack.i32), tack.zeros(COUNT, tack.i32)
    relay(store.reshape((COUNT, 2)), store[1:], out)
    assert out.numpy().tolist() == [1 + 2 + 4] * COUNT


@pytest.mark.slow
def test_offsets_are_64_bit(backend):
    @tack.kernel
    def corner(a, at):
        for i in range(a.shape[1] - 20, a.shape[1]):
            a[-1, i] = 7
            a[at[0], at[0] - (a.shape[1] - 1 - i)] = a[a.shape[0] - 1, i] + 1
        return a[-1, -1]

    # An anonymous mapping takes memory only for the pages that are touched.
    side = 48_000
    a = np.frombuffer(mmap.mmap(-1, side * side), np.uint8).reshape(side, side)
    assert corner(a, np.array([side - 2], np.int32)) == 7
    assert a[-1, -21:].tolist() == [0] + [7] * 20
    assert a[-2, -22:].tolist() == [0] + [8] * 20 + [0]


SLOTS = tack.constant(8)


def test_each_iteration_sorts_in_its_own_scratch(backend):
    @tack.func
    def insert(row, count, value):
        while count > 0 and row[count - 1] > value:
            row[count] = row[count - 1]
            count -= 1
        row[count] = value

    @tack.kernel
    def sort_rows(x):
        for i in range(len(x)):
            row = tack.local_array(x.dtype, SLOTS)
            for k in range(len(row)):
                insert(row, k, x[i, k])
            for k in range(row.shape[0]):
                x[i, k] = row[k]

    x = integers((5000, SLOTS))
    np.testing.assert_array_equal(run(sort_rows, x)[0], np.sort(x))


def test_scratch_starts_as_zeros_wherever_it_is_declared(backend):
    @tack.func
    def bump(k):
        own = tack.local_array(tack.i32, 4)
        own[k] += 1
        return own[k]

    @tack.kernel
    def fresh(x, out):
        early = tack.local_array(tack.i32, SLOTS // 2)
        for i in range(len(x)):
            early[x[i]] += 1
            out[i] = early[0] + early[1] + early[2] + early[-1]
            for _ in range(x[i]):
                inner = tack.local_array(tack.u8, 4)
                inner[x[i]] += 257
                out[i] += 10 * inner[x[i]] + 100 * (bump(x[i]) + bump(x[i]))

    x = integers(COUNT, 0, 4)
    np.testing.assert_array_equal(run(fresh, x, np.zeros_like(x))[1], 1 + 210 * x)


def test_scratch_has_any_rank_and_element_type(backend):
    @tack.kernel
    def grid(x, out):
        for i in range(len(x)):
            cells = tack.local_array(tack.vec2(tack.i32), (2, 3))
            for a, b in tack.ndindex(*cells.shape):
                cells[a, b] = [a + i, b]
            cells[1, x[i]].y += 10
            out[i] = cells[1, x[i]] + cells[0, 2]

    x, out = integers(COUNT, 0, 3), tack.zeros(COUNT, tack.vec2(tack.i32))
    grid(tack.array(x), out)
    np.testing.assert_array_equal(out, np.stack([2 * np.arange(COUNT) + 1, x + 12], 1))


def test_the_most_scratch_fits_on_every_thread(backend):
    def with_scratch_of(size):
        size = tack.constant(size)

        @tack.kernel
        def large(x, out):
            for i in range(len(x)):
                table = tack.local_array(tack.i32, size)
                table[x[i]] = i
                out[i] = table[x[i]] + table[size - 1 - x[i]]

        return large

    most = 30 * 1024 if backend.name == "hip" else 64 * 1024
    if backend.name == "cuda":  # Its limit follows the device's memory.
        most = backend.compiler.limits.scratch_bytes // 4
    fits = 1024 if backend.name == "metal" else most  # Only its driver knows the stack's size.
    x = integers(400, 0, fits)
    np.testing.assert_array_equal(run(with_scratch_of(fits), x, np.zeros_like(x))[1], range(400))
    with pytest.raises((tack.CompileError, tack.UnsupportedError), match="scratch"):
        run(with_scratch_of(most + 1), x, x)


@pytest.mark.parametrize("mode", ["ir", "source"])
def test_code_does_not_grow_with_a_scratch_table(backend, mode):
    source = """
        @tack.kernel
        def table(out):
            for i in range(len(out)):
                cells = tack.local_array(tack.f32, SIDE * SIDE)
                for a in range(SIDE):
                    for b in range(SIDE):
                        cells[a * SIDE + b] = a * i + b
                for k in range(SIDE * SIDE):
                    out[i] += cells[k]
    """
    small, large = (
        tack.inspect(load(source, SIDE=tack.constant(side)).table, tack.zeros(1), mode=mode)
        for side in (20, 70)
    )
    # The table grows twelvefold. A long loop may gain a check for interrupts, and no more.
    assert large.count("\n") < 1.5 * small.count("\n")


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("out[i, 0] = 1", "out[i, 0]", "1 dimension.*not 2"),
        ("out[i] = v[i, 0]", "v[i, 0]", r"a\[i\]\[k\]"),
        ("out[i] = x[i][0]", "x[i][0]", "a float cannot be indexed"),
        ("out[i / 2] = 1", "out[i / 2]", "must be an integer.*int()"),
        ("out[::n] = 1", "out[::n]", "step of a slice must be a constant"),
        ("out[i] = x", "out[i]", "index it"),
        ("out[i] = v[i]", "out[i]", "a vector of 3"),
        ("x.shape[0] = 1", "x.shape[0]", "cannot be changed"),
        ("out[i] = x.shape[1]", "x.shape[1]", "index 1 is out of bounds for extent 1"),
        ("t = tack.local_array(tack.f32, i)", "tack.local_array(tack.f32, i)", "their shapes"),
        ("t = tack.local_array(tack.f32, 0)", "tack.local_array(tack.f32, 0)", "positive"),
        ("t = tack.local_array(4, tack.f32)", "tack.local_array(4, tack.f32)", "a type such as"),
        ("t = tack.local_array(tack.f32, 4)\nt[4] = 1", "t[4]", "out of bounds for extent 4"),
        ("t = tack.zeros(4)", "tack.zeros(4)", "local_array"),
        ("for j in tack.ndindex(x.shape): pass", "tack.ndindex(x.shape)", r"\*a.shape"),
    ],
)
def test_what_is_refused(body, span, words):
    assert_refused(body, span, words)


def test_scratch_carries_nothing_into_or_out_of_the_loop():
    declared = "t = tack.local_array(tack.f32, 4)"
    assert_refused("out[i] = t[0]", "t[0]", "np.zeros", before=declared + "\nt[0] = 1")
    assert_refused("t[0] = 1", "t[0]", "np.zeros", before=declared, after="return t[0]")


def test_a_shape_is_not_taken_for_a_start_and_a_stop():
    @tack.kernel
    def clear(a):
        for index in tack.ndindex(a.shape):
            print(index)

    with pytest.raises(tack.CompileError, match=r"\*a.shape"):
        clear(tack.zeros((3, 3)))
