"""Formats that store only scalars: their variables as fields of scalars, vectors and tensors."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.loaders import Request

Variables: TypeAlias = Mapping[str, Callable[[], HostArray]]
"""For each name in a file, a function that loads its values."""

_TENSOR = re.compile(r"(.+?)([xyz]{2}|[XYZ]{2})")
_VECTOR = re.compile(r"(.+)([xyzXYZ])")
_FULL = tuple(row + column for row in "xyz" for column in "xyz")
_SYMMETRIC = ("xx", "yy", "zz", "xy", "yz", "xz")


class FieldArrays(NamedTuple):
    """The arrays that are to be fields."""

    on_points: dict[str, HostArray]
    on_cells: dict[str, HostArray]


def load_fields(
    on_points: Variables, on_cells: Variables, dimension: int, request: Request
) -> FieldArrays:
    """Load the wanted fields. A component that is asked for alone is a field of its own."""
    fields = FieldArrays({}, {})
    taken: set[str] = set()
    for variables, arrays in ((on_points, fields.on_points), (on_cells, fields.on_cells)):
        # A field that must be renamed would no longer answer to its components' names.
        groups = {
            name: members
            for name, members in group_components(variables, dimension).items()
            if name not in taken or taken.issuperset(filter(None, members))
        }
        owners = {member: name for name, members in groups.items() for member in members}
        names = _free_names([*variables, *groups], taken)
        for name in dict.fromkeys(owners.get(each, each) for each in variables):
            members = {index: member for index, member in enumerate(groups.get(name, ())) if member}
            if request.wants(names[name]) and members:
                loads = {index: variables[member] for index, member in members.items()}
                arrays[names[name]] = _stacked(loads, len(groups[name]))
            elif request.wants(names[name]):
                arrays[names[name]] = variables[name]()
            for member in () if names[name] in (request.fields or ()) else members.values():
                if names[member] in (request.fields or ()):
                    arrays[names[member]] = variables[member]()
        taken.update(names.values())
    return fields


def group_components(names: Collection[str], dimension: int) -> dict[str, list[str | None]]:
    """The vectors and tensors among some names, each with its components in Tack's order.

    None stands for a component that is 0 because the space has only two dimensions.
    """
    tensors = {
        stem: members
        for stem, members in _by_stem(_TENSOR, names).items()
        # VELOCITYX, VELOCITYY and VELOCITYZ are no row of a tensor.
        if stem.endswith("_") or len({suffix[0] for suffix in members}) > 1
    }
    in_tensors = {name for members in tensors.values() for name in members.values()}
    vectors = _by_stem(_VECTOR, [name for name in names if name not in in_tensors])
    groups: dict[str, list[str | None]] = {}
    for stem, members in (*tensors.items(), *vectors.items()):
        name, ordered = stem.removesuffix("_"), _in_order(members, dimension)
        if name and ordered and name not in names and name not in groups:
            groups[name] = ordered
    return groups


def _by_stem(pattern: re.Pattern[str], names: Collection[str]) -> dict[str, dict[str, str]]:
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(pattern.fullmatch, names)):
        stems[match[1]][match[2].lower()] = match[0]
    return stems


def _in_order(members: dict[str, str], dimension: int) -> list[str | None]:
    """Nothing, unless the suffixes make a whole vector or tensor.

    A plane tensor needs its ZZ, which is not 0 in plane strain just because it was not saved.
    """
    unordered = {"".join(sorted(suffix)): name for suffix, name in members.items()}
    symmetric = unordered if len(unordered) == len(members) else {}
    for given, order, plane in (
        (members, ("x", "y", "z"), {"x", "y"}),
        (symmetric, _SYMMETRIC, {"xx", "yy", "zz", "xy"}),
        (members, _FULL, {"xx", "yy", "zz", "xy", "yx"}),
    ):
        if given.keys() == set(order) or (dimension == 2 and given.keys() == plane):
            return [given.get(suffix) for suffix in order]
    return []


def _free_names(names: list[str], taken: set[str]) -> dict[str, str]:
    """A cell variable with a point variable's name is `NAME_cells`."""
    free = {}
    for given in names:
        name = given
        while name in taken or (name != given and name in names):
            name += "_cells"
        free[given] = name
    return free


def _stacked(loads: dict[int, Callable[[], HostArray]], width: int) -> HostArray:
    columns = {index: load() for index, load in loads.items()}
    zero = np.zeros_like(columns[0])
    return np.column_stack([columns.get(index, zero) for index in range(width)])
