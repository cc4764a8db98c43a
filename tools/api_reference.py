"""A Griffe extension, which mkdocs.yml loads to prepare the source for the API reference."""

from __future__ import annotations

import inspect
import pkgutil
import re
import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe

from tack.dataset.shapes import Shape
from tack.lang.types import ScalarType

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.M)
_INTERNAL = tomllib.loads(Path(__file__).with_name("internal_members.toml").read_text("utf-8"))


class ApiReference(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        """What a factory makes, such as `sqrt` or `f32`, can be described only at run time."""
        for name, member in list(mod.members.items()):
            if isinstance(member, griffe.Attribute) and _is_made(member):
                value = pkgutil.resolve_name(f"{mod.path}:{name}")
                if isinstance(value, ScalarType):
                    text = f"The type that NumPy calls `{value.dtype}`. Call it to convert a value."
                    member.docstring, member.value = griffe.Docstring(text), None
                elif isinstance(value, Shape):
                    text = f"The shape of a {value.name}, whose type code is {value.code}."
                    member.docstring, member.value = griffe.Docstring(text), None
                elif inspect.isroutine(value) and value.__doc__:
                    mod.set_member(name, _function(name, value))

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        """`td.amr` is the function, which hides the package that it is from."""
        function = pkg["dataset.amr.building.amr"]
        function.parent, pkg["dataset"].members["amr"] = pkg["dataset"], function

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        cls.members.pop("__getstate__", None)
        if cls.parent.is_module and cls.path.startswith(("tack.dataset.", "tack.arrays.")):
            for base in getattr(import_module(cls.parent.path), cls.name, object).__mro__:
                for name in _INTERNAL.get(base.__name__, "").split():
                    cls.members.pop(name, None)
        if cls.name == "Array":  # Functions make arrays: users do not call the class.
            cls.members.pop("__init__", None)

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        """A default is shown by its value, since the reader cannot look up a module's constant."""
        for parameter in func.parameters:
            if isinstance(default := parameter.default, griffe.ExprName) and default.name.isupper():
                parameter.default = repr(pkgutil.resolve_name(f"{func.module.path}:{default}"))

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """Outside a section of examples, Markdown would take `>>>` for three nested quotations."""
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def _is_made(attribute: griffe.Attribute) -> bool:
    is_computed = isinstance(attribute.value, griffe.ExprCall | griffe.ExprAttribute)
    return is_computed and not attribute.is_private and not attribute.docstring


def _function(name: str, value: Any) -> griffe.Function:
    parameters = (
        griffe.Parameter(
            each.name,
            kind=griffe.ParameterKind[each.kind.name.lower()],
            default=None if each.default is each.empty else repr(each.default),
        )
        for each in inspect.signature(value).parameters.values()
    )
    return griffe.Function(
        name,
        parameters=griffe.Parameters(*parameters),
        docstring=griffe.Docstring(value.__doc__, parser="google"),
    )
