"""Random statements and helpers. Each method gives lines of source, and keeps the scope true."""

from contextlib import contextmanager
from dataclasses import replace

from tests.conformance.generator.expressions import Expressions, Scope, Value, spelled
from tests.conformance.oracles import integers
from tests.conformance.oracles.scalars import is_float, promote

_MAX_TRIPS = 4


def indented(lines):
    return [f"    {line}" for line in lines]


def fits(narrow, wide):
    """Whether a value of one type becomes the other at a join, with nothing lost or refused."""
    if "u64" in (narrow, wide):
        return narrow == wide
    exact = is_float(narrow) or not is_float(wide) or integers.bits(narrow) <= 16
    return exact and promote(narrow, wide) == wide


class Statements(Expressions):
    def fresh(self, prefix):
        return f"{prefix}{next(self.serials)}"

    @contextmanager
    def inside(self, **changes):
        outer = self.scope
        self.scope = replace(outer, locals=dict(outer.locals), depth=outer.depth + 1, **changes)
        yield self.scope
        self.scope = outer

    def block(self, most):
        lines = []
        for _ in range(self.random.randint(1, most)):
            self.budget -= 1
            nests = self.budget > 0 and self.scope.depth < 4
            kind = self.pick(
                define=1,
                assign=4,
                update=3,
                several=1,
                store=3,
                set_component=self.taste["vectors"],
                move_cursor=4 if self.scope.depth else 0.7,
                set_literal=4 * self.taste["literals"],
                contribute=self.taste["sharing"],
                use_helper=6 * self.taste["helpers"] * (nests and self.nesting < 2),
                branch=6 * nests,
                loop=7 * (nests and self.scope.trips * _MAX_TRIPS <= 64),
                leave_early=bool(self.scope.jumps) * (7 if self.scope.depth else 0.3),
            )
            lines += getattr(self, kind)()
        return lines

    # Assignments

    def any_value(self, width=0):
        if width:
            return self.vector(width)
        return self.number(self.random.choice((0, 0, 1, 1, 2)), self.chance(self.taste["uniform"]))

    def variable(self):
        names = [v for v in self.scope.locals.values() if v.text not in self.scope.fixed]
        return self.random.choice(names)

    def suited(self, target, value):
        """`value`, cast if the joins ahead need that."""
        if self.taste["literals"]:
            return self.convert(value, target.type)
        limit = self.scope.limits.get(target.text)
        if limit and (self.scope.casts or not fits(value.type, limit)):
            return self.convert(value, limit, always=self.scope.casts)
        return self.convert(value, target.type) if "u64" in (target.type, value.type) else value

    def bind(self, name, value):
        self.scope.locals[name] = value._replace(text=name)

    def define(self):
        width = self.random.choice(self.widths) if self.chance(self.taste["vectors"] / 4) else 0
        name, value = self.fresh("v"), self.any_value(width)
        self.bind(name, value)
        # A change to a plain copy of an element is refused if nothing uses it.
        return [f"{name} = {self.convert(value, value.type, always=bool(width)).text}"]

    def use_helper(self):
        name, value = self.fresh("v"), self.call(0, uniform=False)
        self.bind(name, value)
        return [f"{name} = {value.text}"]

    def assign(self):
        target = self.variable()
        value = self.suited(target, self.any_value(target.width))
        self.bind(target.text, value)
        return [f"{target.text} = {value.text}"]

    def update(self):
        target, symbol = self.variable(), self.random.choice("++-*")
        operand = self.any_value(self.random.choice((0, target.width)))
        if "u64" in (target.type, operand.type):
            operand = self.convert(operand, target.type)
        result = target._replace(
            text=f"({target.text} {symbol} {operand.text})",
            type=promote(target.type, operand.type),
            uniform=target.uniform and operand.uniform,
        )
        value = self.suited(target, result)
        self.bind(target.text, value)
        if value == result:
            return [f"{target.text} {symbol}= {operand.text}"]
        return [f"{target.text} = {value.text}"]

    def several(self):
        """Tuple and chained assignment, where a later target's index sees an earlier target."""
        a, b = self.variable(), self.variable()
        if a.width or b.width:
            return self.assign()
        if self.chance(0.5):
            value = self.suited(a, self.any_value())
            self.bind(a.text, value)
            place = self.component(self.own_place())
            if is_float(value.type) and not is_float(place.type):
                place = Value(self.fresh("v"), value.type)
                self.bind(place.text, value)
            return [f"{a.text} = {place.text} = {value.text}"]
        if self.nesting < 2 and self.chance(self.taste["helpers"] / 2):
            call = self.invoke((a.type, b.type))
            first, second = self.fresh("v"), self.fresh("v")
            self.bind(first, a._replace(uniform=False))
            self.bind(second, b._replace(uniform=False))
            if self.has("records"):
                pair = self.fresh("pair")
                return [
                    f"{pair} = Pair(*{call})",
                    f"{first}, {second} = {pair}.first, {pair}.second",
                ]
            return [f"{first}, {second} = {call}"]
        x, y = self.suited(a, b), self.suited(b, a if self.chance(0.5) else self.any_value())
        self.bind(a.text, x)
        self.bind(b.text, y)
        # Python 3.11.2 is wrong about `v, v = x, y`, so it could be no oracle for that.
        first = "unused" if a.text == b.text else a.text
        return [f"{first}, {b.text} = {x.text}, {y.text}"]

    def store(self):
        place = self.own_place()
        place = self.component(place) if self.chance(0.4) else place
        value = self.any_value(place.width if self.chance(0.8) else 0)
        # Where ownership is hard to see, an update is atomic, and floats may round otherwise.
        may_update = not is_float(place.type) or (self.is_loop_plain and "order" not in place.text)
        symbol = self.random.choice(("=", "=", "+=", "-=")[: 4 if may_update else 2])
        symbol = symbol if place.type in self.updated else "="
        if is_float(value.type) > is_float(place.type) or "u64" in (place.type, value.type):
            value = self.convert(value, place.type)
        return [f"{place.text} {symbol} {value.text}"]

    def set_component(self):
        target = self.variable()
        if not target.width:
            return self.define()
        value = self.convert(self.any_value(), target.type, always=True)
        return [f"{self.component(target).text} {self.random.choice(('=', '+='))} {value.text}"]

    def move_cursor(self):
        """The cursor is an index that is uniform, affine or varying, by the path taken."""
        if "cursor" not in self.scope.offsets:
            return self.assign()
        self.reach += 2 * self.scope.trips * 4**self.nesting
        moves = (
            "+= 1",
            "+= 2",
            "+= 1",
            "= i",
            "= 2 * i",
            "= n - i",
            "= n % 2",
            "= i - n",
            "= i - n - 1",
            f"= {self.small(4)}",
        )
        return [f"cursor {self.random.choice(moves)}"]

    def set_literal(self):
        """`flag` and `count` are known at compile time, until paths that disagree on them join."""
        flag = self.random.choice(("True", "False", "not flag", f"not {self.test()}"))
        count = self.random.choice(("= 0", "= 2", "+= 1", "+= 1", "= 3 - count"))
        return [f"flag = {flag}" if self.chance(0.5) else f"count {count}"]

    def contribute(self):
        """A reduction, an atomic or a store whose result does not depend on the order."""
        if self.nesting or not self.reductions or self.chance(0.4):
            array = self.random.choice(self.tallies)
            index = self.small(len(array.values), self.chance(0.3))
            index += f" - {len(array.values)}" * self.chance(0.3)
            if array.layout == "store":
                return [f"{array.name}[{index}] = n"]
            value = self.convert(self.integer(), "i8") if is_float(array.type) else self.integer()
            if self.chance(0.45):
                place, term = f"{array.name}[at]", self.convert(value, array.type).text
                symbol = {"add": self.random.choice("+-"), "or": "|"}.get(array.layout)
                plain = f"{symbol}= term" if symbol else f"= {array.layout}({place}, term)"
                return [f"at, term = {index}, {term}", f"{place} {plain}"]
            return [f"tack.atomic_{array.layout}({array.name}, {index}, {value.text})"]
        name, (operation, type) = self.random.choice(list(self.reductions.items()))
        value = self.any_value()
        if operation != "add":
            return [f"{name} = {operation}({name}, {self.convert(value, type, always=True).text})"]
        # Small whole numbers sum exactly, in any order.
        value = self.convert(value, "i8") if is_float(type) else value
        type = self.random.choice(("u8", "i32", "i64")) if type == "i64" else type
        return [f"{name} {self.random.choice('+-')}= {self.convert(value, type, always=True).text}"]

    # Control

    def test(self):
        test = self.condition(1, self.chance(self.taste["uniform"]))
        if not self.chance(self.taste["literals"] / 2):
            return test
        known = self.random.choice(("flag", "(not flag)", "(count == 0)", "(count > 1)"))
        return self.random.choice((known, known, f"({known} and {test})", f"({known} or {test})"))

    def mark(self):
        """Makes the results depend on the path, whatever else happens on it."""
        return [f"path = path * 31 + {next(self.serials) % 100}"] if self.chance(0.4) else []

    def promotions(self, locals):
        """What brings the current locals to the types that they have after a join."""
        return [
            f"⟦{name} = tack.{value.type}({name})⟧"
            for name, value in locals.items()
            if self.scope.locals[name].type != value.type
        ]

    def branch(self):
        test, arms, born = self.test(), [], self.fresh("v") if self.chance(0.2) else None
        has_else = born or self.chance(0.5)
        for present in (True, has_else):
            with self.inside() as scope:
                lines = self.mark() + self.block(3) if present else []
                if born:
                    value = self.suited(Value(born, "i64"), self.any_value())
                    self.bind(born, value)
                    lines.append(f"{born} = {value.text}")
            arms.append((lines, scope.locals))
        (first, a), (second, b) = arms
        joined = {
            name: a[name]._replace(
                type=promote(a[name].type, b[name].type),
                uniform=a[name].uniform and b[name].uniform,
            )
            for name in a
            if name in b
        }
        self.scope.locals = joined
        lines = [f"if {test}:", *indented(first), *(["else:", *indented(second)] * bool(has_else))]
        changed = [name for name in joined if a[name].type != b[name].type]
        return lines + [f"⟦{name} = tack.{joined[name].type}({name})⟧" for name in changed]

    def leave_early(self):
        test = self.test()
        with self.inside():
            return [f"if {test}:", *indented(self.ending())]

    def ending(self):
        """Statements that no path gets to the end of."""
        lines = self.mark() + (self.block(2) if self.budget > 0 and self.chance(0.5) else [])
        if self.scope.depth < 4 and self.chance(0.15):
            lines += self.leave_early()
            with self.inside():
                return [*lines, "else:", *indented(self.ending())]
        jump = self.random.choice(self.scope.jumps)
        if jump == "return":
            return [*lines, self.result(exact=False)]
        return [*lines, *self.back_to_head(), jump]

    def back_to_head(self):
        locals, limits = self.scope.locals, self.scope.limits
        return self.promotions({x: locals[x]._replace(type=type) for x, type in limits.items()})

    def loop(self):
        before, header, first, counters = self.loop_header()
        last = []
        unrolled = "range" not in header and "ndindex" not in header and header.startswith("for")
        if not unrolled and not self.taste["literals"] and self.chance(0.35):
            entry, last = self.widening()
            before += entry
        scope = self.scope
        limits = {name: value.type for name, value in scope.locals.items()}
        with self.inside(
            limits=limits,
            casts=scope.casts or unrolled or bool(last),
            fixed=scope.fixed | {counter.text for counter in counters},
            offsets=scope.offsets + tuple(c.text for c in counters if not unrolled),
            trips=scope.trips * _MAX_TRIPS,
            jumps=("break", "break", "continue", *["return"] * 2 * bool(scope.returns)),
        ):
            self.scope.locals.update({counter.text: counter for counter in counters})
            body = first + self.mark() + self.block(4)
            for target in last:
                value = self.convert(self.any_value(), target.type, always=True)
                body.append(f"{target.text} = tack.{target.type}({target.text}) + {value.text}")
                self.bind(target.text, target)
            body += self.ending() if not last and self.chance(0.07) else self.back_to_head()
        return [*before, header, *indented(body)]

    def widening(self):
        """A local that enters a loop as a literal or in a narrower type than the loop gives it."""
        name, type = self.fresh("v"), self.random.choice(self.types)
        if self.chance(0.5):
            entry = self.random.choice(("0", "1", "0.1") if is_float(type) else ("0", "1"))
            type = type if integers.bits(type) >= 32 else "i32"
        else:
            narrow = self.random.choice([each for each in self.types if fits(each, type)] or [type])
            entry = self.typed(narrow, 1, self.chance(0.5)).text
        self.bind(name, Value(name, type))
        return [f"{name} = {spelled(entry, type)}"], [Value(name, type)]

    def loop_header(self):
        """The lines before a loop, its first line, those that start its body, and its counters."""
        k, uniform = self.fresh("k"), self.chance(self.taste["uniform"] + 0.1)
        counter = Value(k, "i64", uniform=True)
        bound = self.small(4, uniform) if self.chance(0.7) else "3"
        if self.chance(self.taste["literals"] / 3):
            bound = "(count & 3)"
        kind = self.pick(count=5, span=2, step=1, ndindex=1, while_=3, forever=1, unrolled=0.7)
        if kind == "count":
            return [], f"for {k} in range({bound}):", [], [counter]
        if kind == "span":
            start = self.small(4, uniform)
            limits = self.random.choice((f"{start}, 4", f"{start}, -1, -1", f"i, i + {bound}"))
            return [], f"for {k} in range({limits}):", [], [counter._replace(uniform=False)]
        if kind == "step":
            step = f"({self.small(2, uniform)} + 1) * (1 if {self.test()} else -1)"
            return [], f"for {k} in range(2, {bound}, {step}):", [], [counter]
        if kind == "ndindex":
            other, axes = (
                self.fresh("k"),
                f"{self.small(3, uniform)}, (1, {self.small(4, uniform)})",
            )
            counters = [counter, counter._replace(text=other)]
            return [], f"for {k}, {other} in tack.ndindex({axes}):", [], counters
        if kind == "unrolled":
            items = self.vector(self.random.choice(self.widths), 0)
            return [], f"for {k} in {items.text}:", [], [Value(k, items.type)]
        start = [f"{k} = tack.i64(0)"]
        if kind == "while_":
            return start, f"while {k} < 4 and {self.test()}:", [f"{k} += 1"], [counter]
        return start, "while True:", [f"if {k} >= {bound}:", "    break", f"{k} += 1"], [counter]

    # Helpers

    def result(self, exact):
        texts = []
        for type in self.scope.returns:
            value = self.any_value()
            if self.chance(0.5):
                value = self.convert(self.combine("^", self.integer(), self.path()), type)
            if exact or self.taste["literals"] or not fits(value.type, type):
                value = self.convert(value, type)
            texts.append(spelled(value.text, type))
        return f"return {', '.join(texts)}"

    def path(self):
        return self.scope.locals["path"]

    def call(self, depth, uniform):
        type = self.random.choice(self.types)
        return Value(self.invoke((type,)), type)

    def invoke(self, returns):
        """The text of a call of a new helper, which can read and write all that its caller can."""
        name, shared = self.fresh("helper"), ", ".join(self.shared_names())
        arguments = [self.number(0, self.chance(self.taste["uniform"])) for _ in range(2)]
        outer, self.nesting = self.scope, self.nesting + 1
        self.scope = Scope(
            {x: outer.locals[x] for x in ("i", "n", "path")},
            fixed=frozenset(("i", "n", "path")),
            depth=1,
            trips=outer.trips,
            jumps=("return",),
            returns=returns,
        )
        for parameter, argument in zip("ab", arguments, strict=True):
            self.bind(parameter, argument)
        body = self.block(2) + (self.leave_early() if self.chance(0.3) else [])
        body.append(self.result(exact=True))
        self.scope, self.nesting = outer, self.nesting - 1
        self.helpers += ["@tack.func", f"def {name}(a, b, {shared}):", *indented(body), ""]
        return f"{name}({arguments[0].text}, {arguments[1].text}, {shared})"
