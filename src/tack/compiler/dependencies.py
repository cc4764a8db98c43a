"""Everything outside a kernel's own text that its compiled form depends on.

The front end makes each lookup in the Python world through `Dependencies`, which records it as a
step from an object that it already knows. Replaying the steps tells whether code from the disk
cache is still right, and repeating the lookups on each call notices a helper or constant that
has been rebound, as notebooks do all the time.
"""

from __future__ import annotations

import builtins
import enum
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tack.lang.constants import Constant
from tack.lang.math import MATH_FUNCTIONS
from tack.lang.source import annotations_of, signature_of, source_of
from tack.lang.types import ScalarType, TensorType

MISSING: Any = type("Missing", (), {"__repr__": lambda self: "<missing>"})()

Lookup: TypeAlias = Callable[[], object]


class Step(NamedTuple):
    """One lookup: `kind` of `name` in the known object number `owner`, and what it found."""

    owner: int
    kind: str
    name: str
    fingerprint: str


class Dependencies:
    """Looks names up, and remembers doing so.

    Attributes:
        steps: The lookups, in order. Each one's result joins the known objects, after the roots.
        guards: Pairs of a lookup that could change in this process and the object that it gave.
    """

    def __init__(self, roots: Iterable[object]) -> None:
        self._known = list(roots)
        self._numbers = {id(root): number for number, root in enumerate(self._known)}
        self._found: dict[tuple[int, str, str], object] = {}
        self._absent: dict[int, list[str]] = {}
        self.steps: list[Step] = []
        self.guards: list[tuple[Lookup, object]] = []

    def look_up(self, owner: object, kind: str, name: str) -> Any:
        """What `name` is in `owner`, or MISSING. `kind` is a key of `_LOOKUPS`."""
        key = (id(owner), kind, name)
        if key not in self._found:
            if id(owner) in self._numbers:
                self._step(self._numbers[id(owner)], kind, name)
            else:
                # A function of the prelude, which the cache's key already covers.
                self._found[key] = _LOOKUPS[kind](owner, name)()
        return self._found[key]

    def adopt_items(self, items: tuple[object, ...]) -> None:
        """Make a known tuple's items known, so that lookups can start from them."""
        for index, item in enumerate(items):
            if not isinstance(item, int | float):
                self.look_up(items, "item", str(index))

    def replay(self, steps: Sequence[Step]) -> bool:
        """Whether recorded steps still find the same things."""
        return all(self._step(*step[:3]) == step for step in steps)

    def _step(self, number: int, kind: str, name: str) -> Step:
        owner = self._known[number]
        lookup = _LOOKUPS[kind](owner, name)
        value = self._found[id(owner), kind, name] = lookup()
        self._numbers.setdefault(id(value), len(self._known))
        self._known.append(value)
        if kind in ("name", "attribute", "member") and _may_be_rebound(owner, value):
            self.guards.append((lookup, value))
        elif kind == "name" and isinstance(owner, FunctionType) and name not in owner.__globals__:
            self._guard_absence(owner, name)
        self.steps.append(Step(number, kind, name, fingerprint(value)))
        return self.steps[-1]

    def _guard_absence(self, function: FunctionType, name: str) -> None:
        """Notice a global that comes to hide a built-in name, with one guard for each module."""
        namespace = function.__globals__
        if _is_fixed(function) or name in function.__code__.co_freevars:
            return
        if id(namespace) not in self._absent:
            names = self._absent[id(namespace)] = []
            self.guards.append((functools.partial(namespace.keys().isdisjoint, names), True))
        self._absent[id(namespace)].append(name)


def fingerprint(value: object) -> str:
    """Text that is the same, in any process, for objects that compile to the same code."""
    if source := source_of(value):
        if source.in_library:
            return (
                f"library {value.__module__}.{source.code.co_qualname} {source.code.co_firstlineno}"
            )
        import hashlib  # It is slow to load, and `import tack` has no need of it.

        # Several lambdas can share their text, which is their file's.
        where = list(source.code.co_positions()) if source.name == "<lambda>" else ""
        return hashlib.sha256(f"{source.text}{where}".encode()).hexdigest()
    match value:
        case tuple() | list():
            kind = f"{type(value).__name__}{getattr(value, '_fields', '')}"
            return f"{kind}({', '.join(map(fingerprint, value))})"
        case Constant():
            return f"constant {value.scalar} {value!r}"
        case None | enum.Enum() | int() | float() | str() | np.generic() | np.dtype():
            return repr(value)
        case ScalarType() | TensorType():
            return repr(value)
        case ModuleType():
            return f"module {value.__name__}"
        case type():
            return " < ".join(f"{base.__module__}.{base.__qualname__}" for base in value.__mro__)
    name = getattr(value, "__qualname__", "")
    return f"{type(value).__name__} {getattr(value, '__module__', '')}.{name}"


def _is_fixed(owner: object) -> bool:
    """Whether the names in a module, class or function are a library's, which stay as they are."""
    home = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
    return str(home).partition(".")[0] in ("tack", "math", "numpy")


def _may_be_rebound(owner: object, value: object) -> bool:
    """Whether a lookup is worth repeating on every call."""
    if isinstance(value, ModuleType | MethodType) or value is MISSING or _is_fixed(owner):
        return False
    origin = str(getattr(value, "__module__", ""))
    is_builtin = origin in ("builtins", "math") or origin.startswith("tack.lang")
    return not (is_builtin and callable(value) and not isinstance(value, ScalarType))


def _name(function: FunctionType, name: str) -> Lookup:
    """A name that is not local, by Python's rules and then among the math functions."""
    if name in function.__code__.co_freevars and function.__closure__:
        cell = function.__closure__[function.__code__.co_freevars.index(name)]
        return functools.partial(_cell_contents, cell)
    fallback = getattr(builtins, name, MATH_FUNCTIONS.get(name, MISSING))
    return functools.partial(function.__globals__.get, name, fallback)


def _cell_contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _attribute(owner: object, name: str) -> Lookup:
    return functools.partial(getattr, owner, name, MISSING)


def _member(cls: type, name: str) -> Lookup:
    """A class attribute as it was written, with no descriptor applied."""
    attribute = _attribute(cls, name)
    written = functools.partial(inspect.getattr_static, cls, name, MISSING)
    return attribute if attribute() is written() else written


def _inherited(cls: type, place: str) -> Lookup:
    """What `super()` finds. `place` is "N name": the search starts at `cls.__mro__[N]`."""
    start, name = place.split()
    bases = cls.__mro__[int(start) :]
    return lambda: next((vars(base)[name] for base in bases if name in vars(base)), MISSING)


def _item(sequence: Sequence[object], index: str) -> Lookup:
    return lambda: sequence[int(index)]


def _default(function: FunctionType, parameter: str) -> Lookup:
    return lambda: signature_of(function).parameters[parameter].default


def _annotation(function: FunctionType, parameter: str) -> Lookup:
    return functools.partial(annotated_type, function, parameter)


def annotated_type(function: FunctionType, parameter: str) -> ScalarType | None:
    """The scalar type that annotates a parameter, or "return", if one does."""
    annotation = annotations_of(function).get(parameter)
    if isinstance(annotation, str):
        first, *rest = annotation.strip("'\"").split(".")
        annotation = _name(function, first)()
        for name in rest:
            annotation = getattr(annotation, name, None)
    return annotation if isinstance(annotation, ScalarType) else None


_LOOKUPS: dict[str, Callable[[Any, str], Lookup]] = {
    "name": _name,
    "attribute": _attribute,
    "member": _member,
    "inherited": _inherited,
    "item": _item,
    "default": _default,
    "annotation": _annotation,
}
