"""Statements and evaluation order inside an iteration, against Python on the same source."""

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, assert_like_python, assert_refused, integers, run


def columns(count):
    return np.zeros((COUNT, count), np.int64)


@pytest.mark.quick
def test_branches_and_conditional_expressions(backend):
    @tack.kernel
    def classify(x, y, out):
        for i in range(len(x)):
            a, b = x[i], y[i]
            if a < -3:
                kind = 1
            elif a < b:
                kind = 2 if b % 2 else 3
            elif not a:
                kind = 4
            else:
                kind = 5
            out[i, 0] = kind
            out[i, 1] = -5 < a <= b != 4
            out[i, 2] = (a > 0 and b > 0) or not (a > -5 or b > -5)
            out[i, 3] = a in (1, 2, b)
            out[i, 4] = a not in range(-2, 6, 2)
            out[i, 5] = (a % 2, b % 2) == (0, 1)

    assert_like_python(classify, integers(), integers(seed=1), columns(6))


def test_sequential_ranges_take_any_step(backend):
    @tack.kernel
    def walk(starts, stops, steps, out):
        for i in range(len(out)):
            for k in range(starts[i], stops[i], steps[i]):
                out[i, 0] = out[i, 0] * 3 + k
            for k in range(stops[i], starts[i], -2):
                out[i, 1] = out[i, 1] * 3 + k
            stop = stops[i]
            for k in range(stop):
                stop -= 1
                k *= 2
                out[i, 2] += k + stop

    steps = np.resize(np.array([1, -1, 2, -3, 5], np.int32), COUNT)
    assert_like_python(walk, integers(), integers(seed=1), steps, columns(3))


def test_sequential_loops_over_boxes_vectors_tuples_and_arrays(backend):
    @tack.kernel
    def walk(x, digits, out):
        for i in range(len(x)):
            for a, b in tack.ndindex(2, (-1, x[i] // 3)):
                out[i, 0] = out[i, 0] * 3 + 2 * a + b
            for item in [x[i], 2, i]:
                out[i, 1] = out[i, 1] * 100 + item
            for step, weight in ((-1, 2), (0, 3), (1, 5)):
                out[i, 2] += weight * x[(i + step) % len(x)]
            for digit in digits:
                out[i, 3] = out[i, 3] * 10 + digit + x[i]
            for k, (p, q) in enumerate(zip((1, 2), [x[i], i], strict=True)):
                out[i, 4] += (k + 1) * p * q

    assert_like_python(walk, integers(), integers(5, 0), columns(5))


def test_break_and_continue_in_every_kind_of_loop(backend):
    @tack.kernel
    def leave(x, out):
        for i in range(len(x)):
            for a in range(6):
                if a == x[i]:
                    continue
                for b in range(a):
                    if a + b > x[i] + 5:
                        break
                    out[i, 0] += a * b + 1
                if a * 2 == x[i]:
                    break
            for a, b in tack.ndindex(3, 4):
                if b == 1:
                    continue
                if 4 * a + b >= x[i]:
                    break
                out[i, 1] += 1
            for item in (1, 3, 5, 7):
                if item == x[i]:
                    continue
                if item < -x[i]:
                    break
                out[i, 2] += item
            n = 0
            while True:
                n += 1
                if n % 3 == 0:
                    continue
                if n > x[i]:
                    break
                out[i, 3] += n
            out[i, 4] = n

    assert_like_python(leave, integers(), columns(5))


def test_while_loops_that_end_at_different_times(backend):
    @tack.kernel
    def collatz(out):
        for i in range(len(out)):
            n, steps, peak = i + 1, 0, 0
            while n != 1:
                n = 3 * n + 1 if n % 2 else n // 2
                steps, peak = steps + 1, max(peak, n)
            out[i, 0], out[i, 1] = steps, peak

    assert_like_python(collatz, columns(2))


def test_chained_and_tuple_assignment(backend):
    @tack.kernel
    def assign(start, out):
        for i in range(len(out)):
            a, b = start[1], start[1]
            a = b = a + b
            out[i, 0], out[i, 1] = a, b
            a, b = start[0], start[1]
            a, b = b, a + b
            out[i, 2], out[i, 3] = a, b
            (a, b), [c, d] = (b + 4, a), (i, 9)
            for _ in range(i):
                a, b, c = b, c, a
            out[i, 4] = 1000 * a + 100 * b + 10 * c + d
            k = 0
            k, out[i, k] = 5, 77

    _, out = run(assign, np.array([0, 1]), columns(6))
    assert out[:, :4].tolist() == [[2, 2, 1, 1]] * COUNT
    assert_like_python(assign, np.array([0, 1]), columns(6))


@tack.func
def note(log, i, mark, value):
    """Appends `mark` to row `i` of the log, whose first column is its length."""
    log[i, 0] += 1
    log[i, log[i, 0]] = mark
    return value


@tack.func
def weigh(a, b=0, c=0):
    return a + 10 * b + 100 * c


def test_operands_are_evaluated_once_and_in_python_s_order(backend):
    @tack.kernel
    def order(log, out):
        for i in range(len(log)):
            out[note(log, i, 1, i), note(log, i, 2, 0)] = note(log, i, 3, 7)
            out[i, note(log, i, 4, 1)] += note(log, i, 5, 2) * note(log, i, 6, 3) - note(
                log, i, 7, 1
            )
            out[i, 2] = weigh(note(log, i, 8, 1), c=note(log, i, 9, 2), b=note(log, i, 10, 3))
            out[i, note(log, i, 11, 3)], out[i, note(log, i, 12, 4)] = note(log, i, 13, (1, 2))
            out[i, 5] = log[i, 0] + note(log, i, 14, 0) + 100 * log[i, 0]
            log[i, 0] += note(log, i, 15, 2)
            for _ in range(note(log, i, 16, 0), note(log, i, 17, 2)):
                out[i, 6] = [note(log, i, 18, 1), note(log, i, 19, 2)][note(log, i, 20, 1)]

    assert_like_python(order, columns(30), columns(7))


def test_short_circuits_skip_their_side_effects(backend):
    @tack.kernel
    def skip(x, log, out):
        for i in range(len(x)):
            a = x[i]
            out[i, 0] = note(log, i, 1, a > 0) and note(log, i, 2, a > 4) and note(log, i, 3, True)
            out[i, 1] = note(log, i, 4, a > 0) or note(log, i, 5, a > -4)
            out[i, 2] = note(log, i, 6, -3) < note(log, i, 7, a) < note(log, i, 8, 5)
            out[i, 3] = note(log, i, 9, 1) if note(log, i, 10, a % 2) else note(log, i, 11, 2)
            while note(log, i, 12, a > 6):
                a -= 1

    assert_like_python(skip, integers(), columns(20), columns(4))


def test_a_guarded_read_is_not_made(backend):
    @tack.kernel
    def guarded(x, far, out):
        for i in range(len(x)):
            j = far[i]
            out[i, 0] = j < len(x) and x[j] > 0
            out[i, 1] = x[j] if j < len(x) else -1
            if len(x) > 1000:
                out[i, 2] = x[far[0]]

    far = np.where(np.arange(COUNT) % 3, np.arange(COUNT), 2**44)
    assert_like_python(guarded, integers(), far, columns(3))


def test_a_name_may_be_bound_on_just_the_paths_that_reach_its_read(backend):
    @tack.kernel
    def paths(x, out):
        for i in range(len(x)):
            if x[i] > -5:
                a = x[i]
            else:
                continue
            while True:
                b = a
                if a > 3:
                    break
                a += 2
            if x[i] > 0:
                unused = 1  # noqa: F841
            for k in range(2):
                a += k
            k = 5
            out[i, 0] = a + 10 * b + k

    assert_like_python(paths, integers(), columns(1))


def test_python_s_functions_of_sequences(backend):
    @tack.kernel
    def backwards(x, out):
        for i in range(len(x)):
            for k in reversed(range(-3, x[i], 2)):
                out[i, 0] = out[i, 0] * 5 + k
            for k in reversed((1, 2, x[i])):
                out[i, 1] = out[i, 1] * 10 + k
            out[i, 2], out[i, 3] = divmod(x[i], -4)
            out[i, 4] = sum(tuple([i, x[i]]), 100)  # noqa: C409
            out[i, 5] = i in range(x[i], 7)

    assert_like_python(backwards, integers(), columns(6))


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("if False:\n    t = 1\nout[i] = t", "t", "`t` may be unassigned"),
        ("if x[i] > 0:\n    t = 1\nout[i] = t", "t", "`t` may be unassigned"),
        ("for j in range(n):\n    t = j\nout[i] = t", "t", "`t` may be unassigned"),
        ("while x[i] > 9:\n    t = 1\nout[i] = t", "t", "`t` may be unassigned"),
        ("for j in range(n):\n    if j: out[i] = t\n    t = j", "t", "`t` may be unassigned"),
        ("out[i] = t\nt = 1", "t", "`t` may be unassigned"),
        ("t += 1", "t += 1", "`t` may be unassigned"),
        ("t: int\nout[i] = t", "t", "`t` may be unassigned"),
        ("out[i] = len(x)\nlen = 2", "len", "`len` may be unassigned"),
        ("for j in range(n): pass\nout[i] = j", "j", "`j` is a loop variable"),
        ("j = 0\nfor j in (1, 2): pass\nout[i] = j", "j", "`j` is a loop variable"),
        ("t = [j for j in range(2)]\nout[i] = j", "j", "`j` is not defined"),
        ("for j in range(0, n, 0): pass", "range(0, n, 0)", "must not be zero"),
        ("for j in range(s): pass", "range(s)", "convert it with int"),
        ("for j in n: pass", "n", "cannot loop over an integer"),
        ("a, b = 1, 2, 3", "a, b", "cannot unpack a tuple of 3 into 2"),
        ("a, *b = 1, 2, 3", "a, *b", "starred"),
        ("for j in range(n): pass\nelse: out[i] = 1", "out[i] = 1", "`else`.*flag"),
        ("if n is 3.0 * s: pass", "n is 3.0 * s", "use `==`"),
        ("if x: pass", "x", "not a truth value"),
        ("a = (x if n else out)[i]", "(x if n else out)[i]", "several arrays that has no name"),
    ],
)
def test_what_is_refused(body, span, words):
    assert_refused(body, span, words)


def test_a_helper_may_leave_an_endless_loop_only_by_returning(backend):
    @tack.func
    def next_multiple(n):
        while True:
            n += 1
            if n % 7 == 0:
                return n

    @tack.kernel
    def multiples(x, out):
        for i in range(len(x)):
            total = 0
            for k in range(2):
                total += next_multiple(x[i] + 5 * k)
            out[i, 0] = total

    assert_like_python(multiples, integers(), columns(1))
