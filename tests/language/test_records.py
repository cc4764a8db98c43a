"""Named tuples, frozen dataclasses and structured arrays."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pytest

import tack
from tests.language.helpers import SOME_BACKENDS, floats, integers, refusal, run


class Hit(NamedTuple):
    distance: float
    index: int = -1

    @tack.func
    def nearer(self, other):
        return self if self.distance <= other.distance else other


@dataclasses.dataclass(frozen=True)
class Dual:
    value: float
    slope: float = 0.0

    @tack.func
    def __mul__(self, other):
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)


@tack.kernel
def search(x, base):
    best, power = Hit(99.0), Dual(1.0)
    for i in tack.serial(range(len(x))):
        best = best.nearer(Hit(index=i, distance=abs(x[i])))
        if x[i] > 0:
            power = power * base
    return best._replace(index=best.index + 100), dataclasses.replace(power, value=-power.value)


@SOME_BACKENDS
def test_records_are_made_passed_chosen_and_returned(backend):
    x, base = integers(9, dtype=np.float32), Dual(1.5, slope=1.0)
    found = search(tack.array(x), base)
    assert found == search.__wrapped__(x, base)
    assert [type(each) for each in found] == [Hit, Dual]


def test_a_field_s_annotation_converts():
    class Pixel(NamedTuple):
        level: tack.u8
        weight: float

    assert tack.kernel(lambda n: Pixel(n, n))(300) == Pixel(44, 300)


def test_misuse_of_a_record_is_explained():
    @dataclasses.dataclass
    class Loose:
        a: int

    @tack.kernel
    def change(record):
        record.value = 1

    assert "dataclasses.replace" in refusal(change, Dual(1.0)).message
    assert "frozen=True" in refusal(tack.kernel(lambda: Loose(1))).message
    assert "'distance'" in refusal(tack.kernel(lambda: Hit())).message
    with pytest.raises(TypeError, match="frozen=True"):
        change(Loose(1))


FIELDS = [("id", "u1"), ("mass", "f4"), ("at", "f4", 3), ("inner", [("on", "?"), ("count", "i8")])]


def particles(align, count=37):
    p = np.zeros(count, np.dtype(FIELDS, align=align))
    p["id"], p["mass"], p["at"] = range(count), floats(count), floats((count, 3))
    p["inner"]["on"], p["inner"]["count"] = integers(count) > 0, integers(count) * np.int64(2**33)
    return p


@tack.kernel
def move(p, copies):
    for i in range(len(p)):
        one = p[i]
        if one.inner.on:
            one.at += p[i]["mass"]
        p["at"][i].z = p.id[i]
        p[i].inner["count"] += 1
        copies[-1 - i] = p[i]
    copies[0].inner = (True, len(copies))


def moved(p):
    p = p.copy()
    p["at"] += np.where(p["inner"]["on"], p["mass"], 0)[:, None]
    p["at"][:, 2] = p["id"]
    p["inner"]["count"] += 1
    copies = p[::-1].copy()
    copies["inner"][0] = True, len(p)
    return [p, copies]


@pytest.mark.parametrize("align", [False, True])
def test_structured_arrays_packed_or_aligned(backend, align):
    p = particles(align)
    np.testing.assert_array_equal(run(move, p, np.zeros_like(p)), moved(p))


def test_numpy_s_structured_arrays_are_used_in_place_even_with_fields_of_text():
    p = particles(False)
    expected = moved(p[::2])
    move(p[::2], copies := np.zeros_like(p[::2]))
    np.testing.assert_array_equal([p[::2], copies], expected)
    named = np.array([("a", 2.0), ("b", 3.0)], [("name", "U3"), ("mass", "f8")])
    assert tack.kernel(lambda p: p.mass.sum())(named) == 5
    assert "holds <U3" in refusal(tack.kernel(lambda p: p[0].name), named).message
    assert "is it `mass`" in refusal(tack.kernel(lambda p: p[0].mas), named).message


def test_a_field_with_a_shape_is_an_array_as_in_numpy():
    @tack.kernel
    def scale(p):
        p["at"][:] *= p["mass"]
        for i in range(len(p)):
            at = p[i]["at"]
            at *= 2
            p[i]["mass"] = at[0]

    scale.__wrapped__(expected := particles(False, 3))
    scale(p := particles(False, 3))
    np.testing.assert_array_equal(p, expected)


def test_a_field_that_iterations_share_must_be_aligned():
    @tack.kernel
    def deposit(p, picks):
        for i in range(len(picks)):
            p[picks[i]].mass += 1

    picks = integers(100_000, 0, 3)
    assert "align=True" in refusal(deposit, particles(False), picks).message
    deposit(p := np.zeros(3, np.dtype(FIELDS, align=True)), picks)
    assert p["mass"].tolist() == np.bincount(picks).tolist()


@SOME_BACKENDS
def test_a_structured_tack_array_on_the_host(backend):
    p = tack.array(host := particles(False, 5))
    p["mass"][1:] = 7
    p[0]["id"] = 9
    host["mass"][1:], host[0]["id"] = 7, 9
    np.testing.assert_array_equal(p[::-2].numpy(), host[::-2])
    assert (p["at"].dtype, p[4]["mass"], p["id"].sum()) == (tack.vec3(), 7, 19)


def test_a_record_can_be_copied_and_a_field_may_have_any_name():
    @tack.kernel
    def swap(p):
        first = p[0].copy()
        p[0] = p[1]
        p[1] = first
        return first.shape + first["size"], p.size

    p = tack.zeros(2, np.dtype([("shape", "i4"), ("size", "f4")]))
    p[0].shape, p[0].size = 1, 0.5
    assert swap(p) == (1.5, 2)
    assert p.numpy().tolist() == [(0, 0), (1, 0.5)]
    with pytest.raises(AttributeError, match="sise"):
        p[0].sise = 1


def test_fields_that_are_annotated_unalike_are_no_vector():
    class Sample(NamedTuple):
        x: int
        y: float

    assert (
        tack.kernel(lambda a, sample: a[sample.x] * sample.y)(np.arange(4.0), Sample(3, 0.5)) == 1.5
    )
