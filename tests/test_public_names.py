"""Every public name and signature is in `public_names.txt`, so that none changes by accident.

`python -m tests.test_public_names` rewrites that file.
"""

import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
import tomllib
import typing
from pathlib import Path

import click
import pytest

import tack.cli
import tack.interop

SNAPSHOT = Path(__file__).with_name("public_names.txt")
REWRITE = "python -m tests.test_public_names"

MODULES = [
    "tack",
    *(f"tack.{name}" for name in ("math", "random", "arrays", "algorithms", "dataset")),
    "tack.dataset.toolkit",
    "tack.rendering",
    "tack.live",
    "tack.io",
    *(module.name for module in pkgutil.iter_modules(tack.interop.__path__, "tack.interop.")),
    "tack.runtime.dispatch",
]
"""What is in their `__all__` is public."""

PARTLY_PUBLIC = {
    "tack.runtime.backends.base:Backend": """
        name description device prefers_workgroups supported_atomic_dtypes supported_dtypes
        supports_device_reductions supports_f64 supports_workgroups""",
    "tack.dataset.shapes:Shape": "code dimension name",
    "tack.dataset.topology.ragged:RaggedArray": """
        __array__ __getitem__ __iter__ __len__ count item numpy offsets values""",
    "tack.dataset.views.entities:PointView": "__len__ cell_id entity_id num_cells position",
    "tack.dataset.views.entities:EdgeView": "__len__ corner_position entity_id num_points point_id",
    "tack.dataset.views.entities:FaceView": """
        __len__ corner_position entity_id num_points num_sides point_id side_cell""",
    "tack.dataset.views.cells:CellView": """
        __len__ centroid code corner_position dimension edge_corner edge_id entity_id face_corner
        face_id face_side face_size face_vector is_fixed jacobian measure normal num_edges
        num_faces num_points point_id position""",
    "tack.dataset.views.fields:NodalOnCells": """
        __getitem__ __setitem__ at corner_value gradient integral mean value""",
    "tack.dataset.views.fields:PointsOnEntities": "corner_value side_value",
}
"""Users are handed these, but their other members serve Tack's own layers."""

INTERNAL = tomllib.loads((SNAPSHOT.parents[1] / "tools/internal_members.toml").read_text("utf-8"))

_PLUMBING = re.compile(
    r"_[^_].*|__(copy|del|get|getstate|hash|init|new|post_init|reduce|repr|setattr|slots|tack_\w+)__"
)


def public_names():
    """The snapshot's sections. Each has its names, with what follows a name on its line.

    A class that is not exported is there if the annotations say that something public gives it.
    """
    sections, described, met = {}, set(), {}
    for module in map(importlib.import_module, MODULES):
        names = sections[module.__name__] = {}
        for name in getattr(module, "__all__", ()):
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            names[path] = _describe(value, is_constructed=value is not tack.Array)
            if inspect.isclass(value):
                described.add(value)
                names |= _members(path, value, met)
            else:
                met |= _classes_given_by(value)
    handed = sections["What those give, by the name of its class"] = {}
    partly = {pkgutil.resolve_name(place): names for place, names in PARTLY_PUBLIC.items()}
    for cls, members in partly.items():
        handed |= _members(cls.__name__, cls, met, only=members.split())
    while cls := next((cls for cls in met if cls not in described), None):
        described.add(cls)
        if not issubclass(cls, tuple(partly)):
            handed[cls.__name__] = _describe(cls)
            handed |= _members(cls.__name__, cls, met)
    sections["The command line"] = _commands("tack", tack.cli._tack)
    return sections


def _describe(value, *, is_constructed=False):
    if isinstance(value, enum.Enum):
        return f" = {value.value}"
    if not inspect.isclass(value):
        return _signature(value) if inspect.isroutine(value) else ""
    base = next(base for base in value.__mro__ if not _is_ours(base)).__name__
    kind = ": class" if base in ("object", "ABC", "Generic") else f": class, a kind of {base}"
    if hasattr(value, "_fields"):
        return _signature(value.__new__, bound=True) + ": named tuple"
    if is_constructed and base != "Protocol" and _is_ours(value.__init__):
        return _signature(value.__init__, bound=True) + kind
    return kind


def _signature(function, *, bound=False):
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return str(plain)


def _members(path, cls, met, only=None):
    """A class's members, inherited ones too. The classes that they give are added to `met`."""
    members = {}
    internal = [name for base in cls.__mro__ for name in INTERNAL.get(base.__name__, "").split()]
    for base in filter(_is_ours, reversed(cls.__mro__)):
        for name, annotation in _declared_in(base).items():
            if _PLUMBING.fullmatch(name) or name in internal or (only and name not in only):
                continue
            member = cls[name] if name in getattr(cls, "__members__", ()) else vars(base).get(name)
            if inspect.isfunction(member):
                members[f"{path}.{name}"] = _signature(member, bound=True)
            elif isinstance(member, classmethod | staticmethod | enum.Enum):
                members[f"{path}.{name}"] = _describe(getattr(cls, name))
            else:
                members[f"{path}.{name}"] = ""
            met |= _classes_named(annotation, sys.modules[base.__module__])
    return members


@functools.cache
def _declared_in(cls):
    """Members and their types, from the source, where no version of Python has added its own."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    declared, statements = {}, list(definition.body)
    for statement in statements:
        match statement:
            case ast.If(body=body):
                statements += body
            case ast.FunctionDef(name=name, returns=returns):
                declared.setdefault(name, ast.unparse(returns) if returns else "")
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation):
                declared[name] = ast.unparse(annotation)
            case ast.Assign(value=ast.Constant(value=None)):
                pass  # As in `__iter__ = None`, which says that there is no such method.
            case ast.Assign(targets=[ast.Name(id=name)]):
                declared[name] = ""
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                declared.setdefault(name, "")
    return declared


def _classes_given_by(value):
    if not inspect.isroutine(value):
        return dict.fromkeys(filter(_is_ours, [type(value)]))
    function = inspect.unwrap(value)
    met = {}
    for variant in function, *typing.get_overloads(function):
        annotation = str(variant.__annotations__.get("return"))
        met |= _classes_named(annotation, inspect.getmodule(function))
    return met


def _classes_named(annotation, module):
    values = [getattr(module, name, None) for name in re.findall(r"\w+", annotation)]
    return dict.fromkeys(value for value in values if inspect.isclass(value) and _is_ours(value))


def _is_ours(value):
    return str(getattr(value, "__module__", None)).startswith("tack.")


def _commands(path, command):
    names = {path: "".join(f" {x.name.upper()}" for x in command.params if _is_argument(x))}
    for option in command.params:
        if not _is_argument(option):
            *short, long = sorted(option.opts + option.secondary_opts, key=len)
            names[f"{path} {long}"] = _describe_option(option, short)
    for name, subcommand in getattr(command, "commands", {}).items():
        names |= _commands(f"{path} {name}", subcommand)
    return names


def _is_argument(parameter):
    return isinstance(parameter, click.Argument)


def _describe_option(option, other_spellings):
    notes = [f"or {spelling}" for spelling in other_spellings]
    notes += ["required"] * option.required + ["repeatable"] * option.multiple
    if not option.is_flag and isinstance(option.default, str | int | float):
        notes.append(f"default {option.default}")
    choices = "|".join(getattr(option.type, "choices", ()))
    value = "" if option.is_flag else f" {option.metavar or choices or option.type.name.upper()}"
    return value + (f": {', '.join(notes)}" if notes else "")


def snapshot():
    lines = [f"# Tack's public names. `{REWRITE}` writes this file."]
    for title, names in public_names().items():
        if names:
            lines += ["", f"# {title}", *(name + names[name] for name in sorted(names))]
    return "\n".join(lines) + "\n"


def differences(old, new):
    """What vanished, changed or appeared between two snapshots, worst first."""
    before, after = (
        {re.match(r"[\w.]+( [a-z-]+)*", line)[0]: line for line in re.findall(r"(?m)^\w.*", text)}
        for text in (old, new)
    )
    changed = [name for name in before if after.get(name, before[name]) != before[name]]
    return [
        *(f"vanished: {before[name]}" for name in before if name not in after),
        *(f"changed:  {before[name]}\n     to:  {after[name]}" for name in changed),
        *(f"new:      {after[name]}" for name in after if name not in before),
    ]


@pytest.mark.quick
def test_the_public_names_are_those_in_the_snapshot():
    if found := differences(SNAPSHOT.read_text("utf-8"), snapshot()):
        advice = (
            "Programs rely on a released name and its parameters for good. "
            f"If all of this is meant, run: {REWRITE}"
        )
        pytest.fail("\n".join([*found, advice]), pytrace=False)


def test_a_lost_name_a_changed_default_and_a_new_name_are_reported(monkeypatch):
    old = snapshot()
    monkeypatch.setattr(tack, "__all__", [*{*tack.__all__} - {"zeros"}, "io"])
    monkeypatch.setattr(tack.ones, "__defaults__", (tack.f64,))
    assert differences(old, snapshot()) == [
        "vanished: tack.zeros(shape, dtype=f32, *, device=None)",
        "changed:  tack.ones(shape, dtype=f32, *, device=None)\n"
        "     to:  tack.ones(shape, dtype=f64, *, device=None)",
        "new:      tack.io",
    ]


if __name__ == "__main__":
    SNAPSHOT.write_text(snapshot(), "utf-8")
