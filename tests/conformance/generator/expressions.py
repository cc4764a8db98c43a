"""Random expressions. Each is well typed, stays within its arrays, and has one specified value.

Text between ⟦ and ⟧ is for the serial run alone. It spells out the two things that Python cannot
see from the path it is on: the type that paths promote to, and that a vector is a value.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.conformance.oracles import integers
from tests.conformance.oracles.scalars import NUMPY, is_float, promote


class Value(NamedTuple):
    """An expression or a local. `width` is a vector's length, and 0 for a number."""

    text: str
    type: str
    width: int = 0
    uniform: bool = False


@dataclass
class Scope:
    """What is known at one point of one function.

    Attributes:
        fixed: The names that must not be assigned, such as a loop's counter.
        offsets: Names that hold small indices, which are safe in any input.
        limits: For each local that a loop carries, its type at that loop's head.
        casts: Whether such locals are assigned only explicit casts to that type.
        trips: The most times that this point is reached in one iteration.
        jumps: The statements that may leave from here.
    """

    locals: dict = field(default_factory=dict)
    fixed: frozenset = frozenset()
    offsets: tuple = ()
    limits: dict = field(default_factory=dict)
    casts: bool = False
    trips: int = 1
    depth: int = 0
    jumps: tuple = ()
    returns: tuple = ()


def spelled(value, type):
    """`value` as one path into a join of this type."""
    return f"⟦tack.{type}(⟧{value}⟦)⟧"


class Expressions:
    """The half of the generator that makes expressions. `uniform` asks for one value per gang."""

    def pick(self, **weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def chance(self, probability):
        return self.random.random() < probability

    def has(self, feature):
        return feature in self.features

    def number(self, depth=2, uniform=False):
        if depth <= 0:
            return self.leaf(uniform)
        if self.has("complex numbers") and self.chance(0.15):
            return self.part_of_complex(depth - 1, uniform)
        kind = self.pick(
            leaf=3,
            arithmetic=8,
            sum_of_products=1.5,
            bitwise=2,
            unary=1.5,
            conversion=1,
            conditional=1,
            truth=0.5,
            of_vector=0 if uniform else self.taste["vectors"],
            call=0 if uniform or self.nesting > 1 else self.taste["helpers"],
            own_atomic=0 if uniform else 0.15,
        )
        if kind == "leaf":
            return self.leaf(uniform)
        return getattr(self, kind)(depth - 1, uniform)._replace(uniform=uniform)

    def part_of_complex(self, depth, uniform):
        type = self.random.choice(list(filter(is_float, self.types)))
        a, b, c, d = (self.typed(type, depth - 1, uniform).text for _ in range(4))
        other = self.random.choice((f"complex({c}, {d})", f"complex({c}, {d}).conjugate()"))
        part, symbol = self.random.choice(("real", "imag")), self.random.choice("+-*")
        return Value(f"(complex({a}, {b}) {symbol} {other}).{part}", type, uniform=uniform)

    def leaf(self, uniform):
        names = [
            value
            for value in self.scope.locals.values()
            if not value.width and (value.uniform or not uniform)
        ]
        if names and self.chance(0.6):
            return self.random.choice(names[-6:] if self.chance(0.7) else names)
        if not uniform and self.chance(0.25):
            return self.component(self.own_place())
        return self.component(self.load(uniform), uniform)

    def typed(self, type, depth=2, uniform=False):
        return self.convert(self.number(depth, uniform), type)

    def integer(self, depth=1, uniform=False):
        value = self.number(depth, uniform)
        if is_float(value.type) and self.chance(0.3):
            return value._replace(text=f"int(max(min({value.text}, 1e12), -1e12))", type="i64")
        return self.convert(value, "i32") if is_float(value.type) else value

    def small(self, bound, uniform=False, depth=1):
        """The text of an i64 in `range(bound)`. Most are masks, which compile fastest."""
        text = self.convert(self.integer(depth, uniform), "i64").text
        if self.chance(0.1):
            return f"({text} % {bound})"
        return f"({text} & {self.random.choice((bound - 1, 2 ** (bound.bit_length() - 1) - 1))})"

    def convert(self, value, type, always=False):
        if value.type == type and not always:
            return value
        text = value.text
        if is_float(value.type) and not is_float(type):
            text = f"max(min({text}, 120.5), {-120.5 if type[0] == 'i' else 0.0})"
        return value._replace(text=f"tack.{type}({text})", type=type)

    def literal(self, type):
        """A weak number that can meet this type."""
        if self.chance(0.6 if is_float(type) else 0.04):
            return self.random.choice((0.5, 0.1, -1.75, 3.0, 1e-3, 0.0, -0.0, 1 / 3, 16777217.0))
        if self.chance(0.15):
            wide = (255, 256, 70000, 2**31, 2**32 + 1)
            return self.random.choice(wide if type != "u64" else (2**63 + 5, 2**64 - 1))
        return self.random.randint(0 if type == "u64" else -3, 9)

    def combine(self, symbol, a, b):
        """`a symbol b`, where `b` may be a Python number and the sides may be swapped."""
        if not isinstance(b, Value):
            sample = b
            is_argument = isinstance(b, float) and self.chance(0.3)
            b = Value("weak" if is_argument else f"({b!r})" if repr(b)[0] == "-" else repr(b), None)
            if self.has("outside names") and symbol != "**" and sample < 2**63:
                self.helpers.insert(
                    0, f"{(name := self.fresh('G'))} = {b.text.replace('weak', '0.7')}"
                )
                b = Value(name, None)
        else:
            if "u64" in (a.type, b.type) and {a.type[0], b.type[0]} != {"u"}:
                b = self.convert(b, a.type)
            sample = NUMPY[b.type](1)
        sides = [(a.text, NUMPY[a.type](1)), (b.text, sample)]
        if symbol != "**" and self.chance(0.1 if symbol in integers.SHIFTS else 0.3):
            sides.reverse()
        (left, x), (right, y) = sides
        text = f"{symbol}({left}, {right})" if symbol.isalpha() else f"({left} {symbol} {right})"
        return Value(text, self.result_type(symbol, x, y), a.width or b.width)

    def partner(self, value, depth, uniform):
        return self.literal(value.type) if self.chance(0.35) else self.number(depth, uniform)

    def arithmetic(self, depth, uniform):
        a = self.number(depth, uniform)
        weights = {
            "+": 6,
            "-": 4,
            "*": 4,
            "/": 1,
            "//": 0.4,
            "%": 0.4,
            "**": 0.3,
            "min": 1,
            "max": 1,
        }
        symbol = self.pick(**weights)
        if symbol != "**":
            return self.combine(symbol, a, self.partner(a, depth, uniform))
        if is_float(a.type) or self.chance(0.7):
            return self.combine("**", a, 2)
        exponent = self.typed("i8", 0, uniform)
        return self.combine("**", a, exponent._replace(text=f"({exponent.text} & 127)"))

    def sum_of_products(self, depth, uniform):
        def product():
            a = self.typed(type, depth - 1, uniform)
            return self.combine("*", a, self.partner(a, 0, uniform))

        type = self.random.choice(list(filter(is_float, self.types)))
        other = product() if self.chance(0.3) else self.number(depth, uniform)
        return self.combine(self.random.choice("+-"), product(), other)

    def bitwise(self, depth, uniform):
        symbol, a = self.random.choice(("&", "|", "^", "<<", ">>")), self.integer(depth, uniform)
        b = self.random.randint(0, 9) if self.chance(0.5) else self.integer(depth, uniform)
        return self.combine(symbol, a, b)

    def unary(self, depth, uniform):
        a = self.number(depth, uniform)
        name = self.random.choice(("-", "-", "abs", "~", "floor", "ceil", "round", "sqrt", "float"))
        if name in ("-", "~", "abs"):
            name = "-" if name == "~" and is_float(a.type) else name
            return Value(f"abs({a.text})" if name == "abs" else f"({name}{a.text})", a.type)
        text = f"sqrt(abs({a.text}))" if name == "sqrt" else f"{name}({a.text})"
        return Value(text, a.type if is_float(a.type) else self.rules.default_float)

    def conversion(self, depth, uniform):
        if self.chance(0.15):
            bits = self.convert(self.number(depth, uniform), "u32", always=True)
            return Value(f"tack.bitcast({bits.text}, tack.i32)", "i32")
        return self.typed(self.random.choice(self.types), depth, uniform)

    def conditional(self, depth, uniform):
        a, b = self.number(depth, uniform), self.number(depth, uniform)
        if self.chance(0.3):
            # A literal is weak at a join too, but gives an integer at least 32 bits.
            type = a.type if is_float(a.type) or integers.bits(a.type) >= 32 else "i32"
            b = Value("0.1" if is_float(type) else "7", type)
        elif "u64" in (a.type, b.type):
            b = self.convert(b, a.type)
        type = promote(a.type, b.type)
        a, b = self.random.sample((a, b), 2)
        test = self.condition(depth, uniform or self.chance(0.3))
        return Value(spelled(f"({a.text} if {test} else {b.text})", type), type)

    def truth(self, depth, uniform):
        return Value(f"(({self.condition(depth, uniform)} > 0) + 0)", "i64")

    def condition(self, depth=1, uniform=False):
        """The text of a test. Most split the lanes, some rarely hold, and some split by gang."""
        kind = self.pick(
            compare=4,
            remainder=4,
            position=0 if uniform else self.taste["positions"],
            logic=2 * (depth > 0),
            chain=0.5,
            mask=0 if uniform or depth <= 0 else self.taste["vectors"] / 2,
        )
        symbol = self.random.choice(list(integers.COMPARISONS))
        if kind == "compare":
            a = self.number(depth, uniform)
            return self.combine(symbol, a, self.partner(a, 0, uniform)).text
        if kind == "remainder":
            test = self.random.choice(("& 1", "& 2", "% 3 == 0", "% 4 != 1", "& 7 == 3"))
            return f"({self.integer(depth, uniform).text} {test})"
        if kind == "position":
            moving = ("i", "i", "n - i", "2 * i - 5", "i << 61", "-i << 62", *self.scope.offsets)
            fixed = ("0", "3", "8", "n - 1", "n // 2", "n - i")
            return f"({self.random.choice(moving)} {symbol} {self.random.choice(fixed)})"
        if kind == "chain":
            a, b = (self.typed("i32", depth, uniform).text for _ in range(2))
            return f"(-2 < {a} {symbol} {b})"
        if kind == "mask":
            a = self.vector(self.random.choice(self.widths), 0)
            mask = self.combine(symbol, a, self.partner(a, 0, False))
            return f"{self.random.choice(('any', 'all'))}({mask.text})"
        a, b = (self.condition(depth - 1, uniform or self.chance(0.3)) for _ in range(2))
        return self.random.choice((f"({a} and {b})", f"({a} or {b})", f"(not {a})"))

    # Memory

    def load(self, uniform=False, width=None):
        array = self.random.choice([a for a in self.inputs if width in (None, a.width)])
        offsets = [x for x in self.scope.offsets if self.scope.locals[x].uniform or not uniform]
        offset = self.random.choice((*offsets, *offsets, "0", "1", "3"))
        if uniform:
            index = self.random.choice((offset, offset, "n", "-1"))
        elif self.chance(0.15):
            index = self.small(8, depth=0)
        else:
            dense = ("i", "i", "n - 1 - i", f"i + {offset}", offset)
            sparse = (f"2 * i + {offset}", "3 * i", "4 * (n - i)", "5 * i + 1", "i // 2")
            sparse += (f"max(i - {offset}, 0)", "min(i + 2, n - 1)", "min(max(n - i, 3), 12)")
            index = self.random.choice(dense if self.chance(0.7) else sparse)
        return Value(f"{array.name}[{index}]", array.type, array.width, uniform)

    def own_index(self, array):
        """An index of an element that no other iteration touches."""
        if "{k}" not in array.layout:
            return array.layout
        if self.chance(0.5):
            return array.layout.format(k=self.random.randrange(3))
        return array.layout.format(k=self.small(3, self.chance(0.5), depth=0))

    def own_place(self):
        array = self.random.choice(self.outputs + self.scratch)
        return Value(f"{array.name}[{self.own_index(array)}]", array.type, array.width)

    def own_atomic(self, depth, uniform):
        arrays = [a for a in self.outputs if a.type in ("i32", "u32") and not a.width]
        if not arrays:
            return self.leaf(uniform)
        array = self.random.choice(arrays)
        name = self.random.choice(("add", "min", "max", "or", "exchange", "cas"))
        values = [self.integer(depth).text for _ in range(1 + (name == "cas"))]
        arguments = ", ".join([array.name, f"({self.own_index(array)})", *values])
        return Value(f"tack.atomic_{name}({arguments})", array.type)

    # Vectors

    def component(self, value, uniform=False):
        """One number of a vector, as something to read or to assign."""
        if not value.width:
            return value
        k = self.random.randrange(value.width)
        kind = self.pick(name=1, index=1, run_time=1)
        if kind == "run_time":
            k = self.small(value.width, uniform or self.chance(0.3), depth=0)
        suffix = f".{'xyzw'[k]}" if kind == "name" else f"[{k}]"
        return value._replace(text=value.text + suffix, width=0)

    def vector(self, width, depth=1):
        names = [value for value in self.scope.locals.values() if value.width == width]
        kind = self.pick(
            name=4 * bool(names),
            load=3 * any(array.width == width for array in self.inputs),
            build=1,
            arithmetic=5 * (depth > 0),
            select=depth > 0,
        )
        if kind in ("name", "load"):
            value = self.random.choice(names) if kind == "name" else self.load(width=width)
            # A row is a view, unlike an element that is a vector.
            copy = ".copy()" if self.has("rows") and kind == "load" else "⟦.copy()⟧"
            return value._replace(text=value.text + copy, uniform=False)
        if kind == "build":
            type = self.random.choice(self.types)
            items = ", ".join(self.typed(type, 0).text for _ in range(width))
            return Value(f"tack.vec{width}({items})", type, width)
        a = self.vector(width, depth - 1)
        if kind == "select":
            b = self.convert(self.vector(width, 0), a.type)
            return a._replace(text=f"tack.select({b.text} > 1, {a.text}, {b.text})")
        b = self.vector(width, depth - 1) if self.chance(0.5) else self.partner(a, 0, False)
        return self.combine(self.random.choice(("+", "+", "-", "*", "*", "min", "max")), a, b)

    def of_vector(self, depth, uniform):
        value = self.vector(self.random.choice(self.widths), depth)
        return self.component(value)
