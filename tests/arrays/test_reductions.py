"""sum, min, max and mean, against Python's integers and math.fsum."""

import math

import numpy as np
import pytest

import tack
from tack.arrays import ConstantArray, reductions
from tests.arrays.samples import INTEGERS, SCALARS, values_of
from tests.support import cpu_threads

pytestmark = pytest.mark.usefixtures("backend")

FLOATS = [tack.f32, tack.f64]


@pytest.mark.parametrize("scalar", INTEGERS, ids=str)
def test_integer_sums_are_exact(scalar):
    for host in (
        *(values_of(scalar, size) for size in (1, 7, 33, 4099, 70_001)),
        *(np.full(70_001, extreme, scalar) for extreme in (scalar.min, scalar.max)),
    ):
        a, exact = tack.array(host), sum(host.tolist())
        assert (a.sum(), type(a.sum()), a.mean()) == (exact, int, exact / len(host))


def test_a_sum_too_long_for_one_launch_is_exact(monkeypatch):
    monkeypatch.setattr(reductions, "_MAX_EXACT", 16)
    host = values_of(tack.i64, 100)
    assert tack.array(host).sum() == sum(host.tolist())


@pytest.mark.parametrize("scalar", SCALARS, ids=str)
def test_extremes_are_found_wherever_they_are(scalar):
    for size in (1, 2, 15, 4099):
        host = np.sort(values_of(scalar, size))
        for shift in (0, 1, size // 2, -1):
            a = tack.array(np.roll(host, shift))
            assert (a.min(), a.max()) == (host[0].item(), host[-1].item())
            assert type(a.min()) is type(a.max()) is type(host[0].item())


@pytest.mark.quick
def test_every_component_counts():
    host = values_of(tack.i16, (4, 5, 2, 3))
    a, part = tack.array(host, tack.mat(2, 3, tack.i16))[1:3], host[1:3]
    assert (a.sum(), a.min(), a.max(), a.mean()) == (
        part.sum(),
        part.min(),
        part.max(),
        part.mean(),
    )
    assert tack.array(np.int16(-3)).sum() == -3


@pytest.mark.parametrize("scalar", FLOATS, ids=str)
def test_float_sums_are_as_accurate_as_pairwise(scalar):
    bound = 4 * float(np.finfo(scalar).eps)
    for host in (values_of(scalar, 300_001) + 1000, np.full(300_001, 0.1, scalar)):
        a, exact = tack.array(host), math.fsum(host.tolist())
        assert a.sum() == pytest.approx(exact, rel=bound, abs=0)
        assert a.mean() == pytest.approx(exact / len(host), rel=bound, abs=0)


@pytest.mark.parametrize("scalar", FLOATS, ids=str)
def test_nan_propagates_and_infinities_count(scalar):
    host = values_of(scalar, 5003)
    for place in (0, 1, 2500, -1):
        a = tack.array(host)
        a[place] = math.inf
        assert a.sum() == a.max() == a.mean() == math.inf > a.min()
        a[7] = -math.inf
        assert math.isnan(a.sum()) and a.min() == -math.inf
        a[7], a[place] = 0, math.nan
        assert all(map(math.isnan, (a.sum(), a.min(), a.max(), a.mean())))


@pytest.mark.parametrize("scalar", FLOATS, ids=str)
def test_the_bits_depend_on_neither_threads_nor_address(scalar):
    # These cancel so heavily that most other orders of additions would show.
    half = values_of(scalar, 1_000_001) * scalar(10) ** (values_of(scalar, 1_000_001, 1) * 6)
    host = np.concatenate([half, -half[::-1]])
    sums = set()
    for threads in (1, 2, 3, 7):
        a = tack.concat([host[:threads], host])[threads:]
        with cpu_threads(threads):
            sums |= {a.sum() for _ in range(3)}
    assert len(sums) == 1
    assert {tack.array(np.roll(host, k * 12_345)).sum() for k in range(1, 5)} != sums


def test_empty_arrays():
    floats, integers = tack.empty((3, 0)), tack.empty(0, tack.vec2(tack.u8))
    assert [(x, type(x)) for x in (floats.sum(), integers.sum())] == [(0, float), (0, int)]
    for a in (floats, integers):
        assert math.isnan(a.mean())
        for name in ("min", "max"):
            with pytest.raises(ValueError, match=f"an empty array has no {name}"):
                getattr(a, name)()


@pytest.mark.slow
@pytest.mark.backends("cpu-auto", "cpu-lanes", "opencl")
def test_a_sum_of_over_four_billion_numbers_is_exact():
    count = 2**32 + 5
    assert ConstantArray(count, 2**32 - 1, tack.u32).sum() == count * (2**32 - 1)
