"""A Griffe extension, which mkdocs.yml loads to prepare the docstrings for the API reference."""

from __future__ import annotations

import inspect
import pkgutil
import re
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.M)


class ApiReference(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        """Functions that a factory makes, such as `sqrt`, have a docstring only at run time."""
        for name, member in list(mod.members.items()):
            if isinstance(member, griffe.Attribute) and _is_made(member):
                value = pkgutil.resolve_name(f"{mod.path}:{name}")
                if inspect.isroutine(value) and value.__doc__:
                    mod.set_member(name, _function(name, value))

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """Markdown would take an example's `>>>` for three nested quotations."""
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
