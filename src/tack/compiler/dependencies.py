"""Everything outside a kernel's own text that its compiled form depends on.

The front end makes each lookup in the Python world through `Dependencies`, which records it as a
step from an object that it already knows. Replaying the steps tells whether code from the disk
cache is still right, and repeating the lookups on each call notices a helper or constant that
has been rebound, as notebooks do all the time.

A number or an array that a lookup finds is a `Variable`. It is not compiled in: the runtime reads
it at each call, and passes it after the call's own arguments.
"""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import enum
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tack.lang.constants import Constant
from tack.lang.decorators import annotations_of_record, is_device_class, is_record_class
from tack.lang.errors import CompileError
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


@dataclass(frozen=True)
class Variable:
    """A name outside a kernel. `home` identifies its namespace, which `read` keeps alive."""

    home: int
    name: str
    read: Lookup = field(compare=False)


class PerDevice:
    """State of the library's, of which each device has its own. Kernels read it as a variable."""

    def on(self, device: str | None) -> object:
        """That of a device, or of the default one."""
        raise NotImplementedError


class Dependencies:
    """Looks names up, and remembers doing so.

    Attributes:
        steps: The lookups, in order. Each one's result joins the known objects, after the roots.
        guards: Pairs of a lookup that could change in this process and the object that it gave.
        known: The roots, and then what each step found.
        unread: The variables that were found and that the call does not pass yet.
    """

    def __init__(self, roots: Iterable[object], passed: Sequence[Variable] = ()) -> None:
        self.known, self._passed = list(roots), passed
        self.unread: list[Variable] = []
        self._numbers = {id(root): number for number, root in enumerate(self.known)}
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

    def number_of(self, value: object) -> int | None:
        """Its place among the known objects."""
        return self._numbers.get(id(value))

    def replay(self, steps: Sequence[Step]) -> bool:
        """Whether recorded steps still find the same things."""
        return all(self._step(*step[:3]) == step for step in steps)

    def _step(self, number: int, kind: str, name: str) -> Step:
        owner = self.known[number]
        lookup = _LOOKUPS[kind](owner, name)
        value = self._found[id(owner), kind, name] = lookup()
        if kind in ("name", "attribute") and (
            isinstance(value, PerDevice) or (_holds_variables(owner) and is_variable(value))
        ):
            return self._variable(number, kind, Variable(_home(owner, kind, name), name, lookup))
        self._numbers.setdefault(id(value), len(self.known))
        self.known.append(value)
        if kind in ("name", "attribute", "member") and _may_be_rebound(owner, value):
            self.guards.append((lookup, value))
        elif kind == "name" and isinstance(owner, FunctionType) and name not in owner.__globals__:
            self._guard_absence(owner, name)
        self.steps.append(Step(number, kind, name, fingerprint(value)))
        return self.steps[-1]

    def _variable(self, number: int, kind: str, variable: Variable) -> Step:
        self._found[id(self.known[number]), kind, variable.name] = variable
        self.known.append(None)
        place = self._passed.index(variable) if variable in self._passed else None
        if place is None and variable not in self.unread:
            self.unread.append(variable)
        self.steps.append(Step(number, kind, variable.name, f"variable {place}"))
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
        with contextlib.suppress(CompileError) if where else contextlib.nullcontext():
            # An object may hold a lambda whose text is lost, as long as no kernel calls it.
            return hashlib.sha256(f"{source.text}{where}".encode()).hexdigest()
    match value:
        case tuple() | list():
            kind = f"{type(value).__name__}{getattr(value, '_fields', '')}"
            return f"{kind}({', '.join(map(fingerprint, value))})"
        case Constant():
            return f"constant {value.scalar} {value!r}"
        case None | enum.Enum() | int() | float() | complex() | str() | np.generic() | np.dtype():
            return repr(value)
        case ScalarType() | TensorType():
            return repr(value)
        case ModuleType():
            return f"module {value.__name__}"
        case type():
            bases = " < ".join(f"{base.__module__}.{base.__qualname__}" for base in value.__mro__)
            return f"{bases} {annotations_of_record(value)}" if is_record_class(value) else bases
    name = value.__name__ if isinstance(value, np.ufunc) else getattr(value, "__qualname__", "")
    return f"{type(value).__name__} {getattr(value, '__module__', '')}.{name}"


def is_variable(value: object) -> bool:
    """Whether it is data, which is passed, unlike a function, a type or a constant."""
    if isinstance(value, Constant | enum.Enum):
        return False
    if isinstance(value, tuple):
        return any(map(is_variable, value))
    cls = type(value)
    return (
        isinstance(value, int | float | complex | list | np.number | np.bool_ | np.void)
        or hasattr(cls, "__tack_argument__")
        or hasattr(cls, "__dlpack__")
        or is_device_class(cls)
        or (is_record_class(cls) and not isinstance(value, ScalarType | TensorType))
    )


def _holds_variables(owner: object) -> bool:
    return not (_is_fixed(owner) or is_device_class(owner))


def _home(owner: Any, kind: str, name: str) -> int:
    """Every function that can see a name finds the same variable."""
    if kind == "attribute":
        return id(vars(owner) if isinstance(owner, ModuleType) else owner)
    names = owner.__code__.co_freevars
    return id(owner.__closure__[names.index(name)] if name in names else owner.__globals__)


def _is_fixed(owner: object) -> bool:
    """Whether the names in a module, class or function are a library's, which stay as they are."""
    home = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
    return str(home).partition(".")[0] in ("tack", "math", "cmath", "numpy")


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
        return functools.partial(cell_contents, cell)
    fallback = getattr(builtins, name, MATH_FUNCTIONS.get(name, MISSING))
    return functools.partial(function.__globals__.get, name, fallback)


def cell_contents(cell: CellType) -> object:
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
    return _scalar_type(annotations_of(function).get(parameter), lambda x: _name(function, x)())


def _fields(cls: Any, _: str) -> Lookup:
    """A record's fields: for each its name, the scalar type that annotates it, and its default."""
    if issubclass(cls, tuple):
        written = annotations_of_record(cls)
        found = [(x, written.get(x), cls._field_defaults.get(x, MISSING)) for x in cls._fields]
    else:
        found = [(x.name, x.type, x.default) for x in dataclasses.fields(cls)]
    home = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    return lambda: tuple(
        (name, _scalar_type(type, home.get), MISSING if value is dataclasses.MISSING else value)
        for name, type, value in found
    )


def _scalar_type(annotation: object, find: Callable[[str], object]) -> ScalarType | None:
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        first, *rest = annotation.strip("'\"").split(".")
        annotation = find(first)
        for name in rest:
            annotation = getattr(annotation, name, None)
    return annotation if isinstance(annotation, ScalarType) else None


_LOOKUPS: dict[str, Callable[[Any, str], Lookup]] = {
    "name": _name,
    "attribute": _attribute,
    "member": _member,
    "inherited": _inherited,
    "item": _item,
    "fields": _fields,
    "default": _default,
    "annotation": _annotation,
}
