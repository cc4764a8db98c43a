"""Objects as arguments."""

import dataclasses
import functools
import gc
import re
import weakref

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, integers, refusal, run
from tests.support import load


@tack.device_class
class Ramp:
    POWER = 1

    def __init__(self, slope):
        self.slope = slope

    @tack.func
    def __call__(self, x):
        return self.slope * x**self.POWER + self.bias()

    @tack.func
    def bias(self):
        return 0

    @tack.kernel
    def tabulate(self, out, start=0):
        for i in range(len(out)):
            out[i] = self(i + start)


class Lifted(Ramp):
    POWER = 2

    @tack.func
    def bias(self):
        return super().bias() + 100


class Raised(Ramp):
    @tack.func
    def bias(self):
        return super().bias() + 1000


class Both(Lifted, Raised):
    @tack.func
    def bias(self):
        return 2 * super().bias() + Lifted.POWER + Ramp.bias(self)


@tack.device_class
class Sum:
    def __init__(self, *terms):
        self.terms = terms

    @tack.func
    def __call__(self, x):
        return sum(term(x) for term in self.terms)


def table(function, **options):
    out = tack.zeros(4)
    Ramp.tabulate(function, out, **options)
    return out.numpy().tolist()


@pytest.mark.quick
def test_an_instance_s_numbers_are_read_at_each_call(backend):
    ramp, out = Ramp(2.0), tack.zeros(3)
    code = tack.inspect(ramp.tabulate, out)
    for ramp.slope in (2.0, -0.5):
        ramp.tabulate(out, start=1)
        assert out.numpy().tolist() == [ramp(1), ramp(2), ramp(3)]
        assert tack.inspect(ramp.tabulate, out) == code


@pytest.mark.parametrize("cls", [Lifted, Both])
def test_overriding_and_super_follow_python(backend, cls):
    assert table(cls(3)) == [cls(3)(x) for x in range(4)]


def test_objects_nest_and_their_structure_is_compiled_in(backend):
    for function in (
        Sum(Ramp(1), Sum(Lifted(2.0), Sum(Ramp(-5), tack.func(lambda x: 7 * x)))),
        Sum(Raised(4).__call__),
    ):
        assert table(function) == [function(x) for x in range(4)]


def test_changes_to_a_class_or_to_an_instance_s_members_are_noticed(backend):
    class Local(Ramp):
        pass

    ramp = Local(1)
    assert table(ramp) == [0, 1, 2, 3]
    Local.POWER = 3
    assert table(ramp) == [0, 1, 8, 27]
    ramp.POWER = 2
    assert table(ramp) == [0, 1, 4, 9]
    ramp.bias = tack.func(lambda: 0.5)
    assert table(ramp) == [0.5, 1.5, 4.5, 9.5]


@tack.device_class
class Ring:
    def __init__(self, values):
        self.values = values

    @tack.func
    def __len__(self):
        return len(self.values)

    @tack.func
    def __getitem__(self, i):
        return self.values[i % len(self)]

    @tack.func
    def __setitem__(self, i, value):
        self.values[i % len(self)] = value


def test_objects_may_be_indexed_and_assigned_into(backend):
    @tack.kernel
    def rotate(source, target):
        for i in range(len(source)):
            target[i + 1] = source[i]
            target[i + 1] *= 2
            target[i + 1].y += source[-1].x

    values = integers((COUNT, 2))
    source = Ring(Ring(tack.array(values, tack.vec2(tack.i32))))
    target = Ring(tack.zeros(COUNT, tack.vec2(tack.i32)))
    rotate(source, target)
    expected = 2 * np.roll(values, 1, 0) + np.array([0, values[-1, 0]])
    np.testing.assert_array_equal(target.values, expected)


def test_objects_may_be_looped_over_in_parallel_and_in_sequence(backend):
    @tack.device_class
    class Interior:
        def __init__(self, cells):
            self.cells = cells

        @tack.func
        def __iter__(self):
            return tack.ndindex((1, self.cells.shape[0] - 1), (1, self.cells.shape[1] - 1))

        @tack.func
        def __setitem__(self, index, value):
            self.cells[index] = value

    @tack.kernel
    def stamp(grid, digits):
        for i, j in grid:
            number = j
            for digit in digits:
                number = 10 * number + digit
            grid[i, j] = number

    @tack.kernel
    def squares(ring):
        total = 0
        for value in ring:
            total += value * value
        return total

    grid, digits = Interior(tack.zeros((3, 4), tack.i32)), Ring(tack.array([7, 8]))
    stamp(grid, digits)
    assert grid.cells.numpy().tolist() == [[0] * 4, [0, 178, 278, 0], [0] * 4]
    assert squares(digits) == 49 + 64


@pytest.mark.parametrize("options", [{}, {"frozen": True, "slots": True}], ids=["plain", "slots"])
def test_dataclasses_and_every_kind_of_member(backend, options):
    @tack.device_class
    @dataclasses.dataclass(**options)
    class Body:
        CORNERS = (1, 2, 3)
        positions: tack.Array
        origin: tuple = (10.0, 20.0)
        mass: float = 2.0
        damping: float | None = None
        notes: dict = dataclasses.field(default_factory=dict)

        @property
        @tack.func
        def weight(self):
            return self.mass * 10

        @staticmethod
        @tack.func
        def half(a):
            return a / 2

        @classmethod
        @tack.func
        def corners(cls):
            return cls.CORNERS.sum()

        @tack.kernel
        def move(self):
            for i in range(len(self.positions)):
                self.positions[i] += self.half(self.origin) + [self.weight, self.corners()]  # noqa: RUF005
                if self.damping is not None:
                    self.positions[i] *= self.damping

    body = Body(tack.zeros(2, tack.vec2()))
    body.move()
    assert body.positions.numpy().tolist() == [[25, 16]] * 2
    dataclasses.replace(body, mass=0.0, damping=0.5).move()
    assert body.positions.numpy().tolist() == [[15, 16]] * 2


def test_swapped_and_shared_arrays_are_followed(backend):
    @tack.device_class
    class Pair:
        def __init__(self):
            self.__step = 1
            self.old, self.new = tack.zeros(COUNT), tack.zeros(COUNT)

        @tack.kernel
        def advance(self):
            for i in range(len(self.old)):
                self.new[i] = self.old[i] + self.__step
                self.new[i] += self.old[i]

    pair = Pair()
    for _ in range(3):
        pair.advance()
        pair.old, pair.new = pair.new, pair.old
    assert pair.old.numpy().tolist() == [7] * COUNT
    pair.new = pair.old
    pair.advance()
    assert pair.old.numpy().tolist() == [16] * COUNT


def test_an_f64_array_inside_an_object_sets_the_default_float(f64_backend):
    @tack.kernel
    def third(ring, out):
        for i in range(len(out)):
            ring[i] = 1.0 / (i + 3)

    ring = Ring(Ring(tack.zeros(1, tack.f64)))
    run(third, ring, np.zeros(1, np.float32))
    assert ring.values.values[0] == 1 / 3


def test_a_kernel_does_not_keep_its_arguments_alive(backend):
    ramp = Ramp(1.0)
    table(ramp)
    reference = weakref.ref(ramp)
    del ramp
    gc.collect()
    assert reference() is None


def test_an_object_that_holds_itself_is_named():
    ramp = Ramp(1.0)
    ramp.owner = Sum(ramp)
    with pytest.raises(ValueError, match=r"`self`.*holds itself"):
        table(ramp)


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("self.count = 1", "self.count", "keep it in an array"),
        ("self.count += 1", "self.count += 1", "keep it in an array"),
        ("self.origin.x = 1", "self.origin.x", "keep it in an array"),
        ("t = self.cuont", "self.cuont", "Thing.*no attribute `cuont`"),
        ("t = self.history[0]", "self.history", "`Thing.history`.*list.*tack.array"),
        ("t = self.other.size", "self.other", "device_class"),
        ("t = self.SHARED[0]", "self.SHARED", "`Thing.SHARED`"),
        ("self.on_host()", "self.on_host()", "@tack.func"),
        ("self.k()", "self.k()", "cannot call a kernel"),
        ("self.forever()", "self.forever()", "calls itself"),
        ("t = self[0]", "self[0]", "no __getitem__"),
        ("self[0] = 1", "self[0]", "no __setitem__"),
        ("for t in self: pass", "self", "no __len__"),
        ("t = Thing()", "Thing()", "pass it in"),
    ],
)
def test_what_is_refused(body, span, words):
    module = load(f"""
        @tack.device_class
        class Thing:
            SHARED = tack.zeros(2)

            def __init__(self):
                self.count, self.origin, self.history, self.other = 0, (0, 0), [], object()

            def on_host(self):
                pass

            @tack.func
            def forever(self):
                self.forever()

            @tack.kernel
            def k(self):
                for i in range(2):
                    {body}

        thing = Thing()
    """)
    error = refusal(module.thing.k)
    assert error.positions[-1].span == span
    assert re.search(words, error.message), error.message


def test_a_cached_property_is_computed_only_for_a_kernel_that_reads_it(backend):
    computed = []

    @tack.device_class
    class Samples:
        def __init__(self, values):
            self.values = tack.array(values)

        @functools.cached_property
        def sums(self):
            computed.append("sums")
            return tack.algorithms.inclusive_scan(self.values)[0]

        @functools.cached_property
        def order(self):
            computed.append("order")

    @tack.kernel
    def both(pair, out):
        for i in range(len(out)):
            out[i] = 100 * pair[0].sums[i] + pair[1].sums[i]

    out = tack.empty(2, tack.i32)
    for _ in range(3):
        pair = Samples([1, 2]), Samples([3, 4])
        both(pair, out)
        both(pair, out)
        assert out.numpy().tolist() == [103, 307]
    assert computed == ["sums"] * 6
    assert "sums" in tack.inspect(both, (Samples([1]), Samples([2])), out, mode="ir")
