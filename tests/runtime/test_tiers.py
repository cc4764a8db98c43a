"""When the library's kernels run as quick code, and when that is replaced."""

import numpy as np
import pytest

import tack
from tack.codegen.llvm import quick
from tack.runtime import dispatch, settings


@pytest.fixture(autouse=True)
def _as_the_library(monkeypatch):
    monkeypatch.setenv("TACK_CACHE", "off")
    monkeypatch.setattr(settings, "mode", settings.Mode(False, None, None))
    monkeypatch.setattr(dispatch, "PACKAGE_FOLDER", __file__)


def compiles(kernel, *args):
    with tack.profile() as p:
        kernel(*args)
    assert p.launches == 1
    return p.compiles


def is_quick(kernel):
    ((specialization,),) = kernel._compiled.values()
    return specialization.allowance is not None


def new_increment():
    @tack.kernel
    def increment(x):
        for i in range(len(x)):
            x[i] += 1

    return increment


def test_a_large_array_gets_optimized_code_at_once_or_later():
    small, large = np.zeros(9, "f4"), np.zeros(2**20, "f4")
    first, second = new_increment(), new_increment()
    assert (compiles(first, large), is_quick(first)) == (1, False)
    assert (compiles(second, small), is_quick(second)) == (1, True)
    assert (compiles(second, large), is_quick(second)) == (1, False)
    assert compiles(second, small) == 0
    assert (set(small), set(large)) == ({2}, {2})


def test_so_does_a_small_array_in_a_large_job():
    first, second, x = new_increment(), new_increment(), np.zeros(9, "f4")
    with dispatch.job(1000):
        first(x)
    with dispatch.job(10**6), dispatch.job(1000):
        second(x)
    assert (is_quick(first), is_quick(second)) == (True, False)


def test_many_iterations_get_optimized_code_though_no_array_is_large():
    @tack.kernel
    def count(n):
        total = 0
        for i in range(n):
            total += i % 3 == 0
        return total

    assert (count(9), is_quick(count)) == (3, True)
    assert (count(30_000_000), is_quick(count)) == (10_000_000, False)


def test_quick_code_is_replaced_once_it_has_run_for_long():
    increment, x, calls = new_increment(), np.zeros(100_000, "i4"), 1
    increment(x)
    while is_quick(increment):
        increment(x)
        calls += 1
        assert calls < 100_000
    assert calls > 1
    assert set(x) == {calls}


def test_a_user_s_kernel_is_always_optimized(monkeypatch):
    monkeypatch.setattr(dispatch, "PACKAGE_FOLDER", quick.PACKAGE_FOLDER)
    (increment := new_increment())(np.zeros(3))
    assert not is_quick(increment)


def test_so_is_one_with_a_user_s_loop_of_unknown_length():
    @tack.kernel
    def halve(x, steps):
        for i in range(len(x)):
            for _ in range(steps):
                x[i] /= 2

    halve(np.ones(3), 2)
    assert not is_quick(halve)


def test_a_declined_launch_prints_nothing_twice(capsys):
    @tack.kernel
    def greet(n):
        print("starting")
        total = 0
        for i in range(n):
            total += i & 1
        return total

    assert greet(100_000_000) == 50_000_000
    assert capsys.readouterr().out == "starting\n"


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [7, 1000, 70_001])
def test_float_sums_round_alike_in_both_tiers(dtype, count):
    @tack.kernel
    def total(x):
        found = 0.0
        for i in range(len(x)):
            found += tack.math.exp(x[i]) * x[i]
        return found

    x, sums = np.random.default_rng(0).normal(0, 5, count).astype(dtype), set()
    for tier in "quick", "optimized":
        settings.mode = settings.mode._replace(tier=tier)
        sums.add(total(x))
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(np.exp(x, dtype="f8") @ x, rel=1e-5)
