"""MED's fields: on nodes, on cells, on each cell's nodes and on Gauss points."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import ArrayMesh, BrokenField, scattered
from tack.io.formats.med.meshes import CellRange
from tack.io.formats.med.storage import (
    Step,
    indices_in,
    members,
    names_in,
    step_of,
    table_in,
    text_of,
)
from tack.notices import warn

_NO_PROFILE = "", "MED_NO_PROFILE_INTERNAL"
_AT_NODES = "MED_GAUSS_ELNO"
_SYMMETRIC = ["XX", "YY", "ZZ", "XY", "YZ", "XZ"]
_FULL = [row + column for row in "XYZ" for column in "XYZ"]


class FieldSteps(NamedTuple):
    """A field on one mesh.

    Attributes:
        group: The path of its group in the file.
        holders: For each step, the paths of the groups that have its values, by where those are:
            `NOE` for nodes, `MAI.TE4` for tetrahedra and `NOE.TE4` for the nodes of each.
    """

    name: str
    mesh: str
    group: Any
    times: dict[Step, float]
    holders: dict[Step, dict[str, Any]]


def fields_in(file: Any) -> list[FieldSteps]:
    fields: dict[tuple[str, str], FieldSteps] = {}
    for name, group in members(file, "CHA").items():
        for mesh, at, holders in _stored_steps(group):
            field = fields.setdefault((name, mesh), FieldSteps(name, mesh, group.name, {}, {}))
            field.times[step := step_of(at)] = float(at.attrs["PDT"])
            field.holders.setdefault(step, {}).update({x: each.name for x, each in holders.items()})
    return [*fields.values()]


def _stored_steps(field: Any) -> Iterator[tuple[str, Any, Any]]:
    """Version 3 nests a step, a place and a profile. Version 2 has a place, a step and a mesh."""
    if "MAI" in field.attrs:
        mesh = text_of(field.attrs["MAI"])
        yield from ((mesh, step, step) for step in field.values())
        return
    for place, steps in members(field).items():
        for step in steps.values():
            yield from ((mesh, step, {place: each}) for mesh, each in members(step).items())


def add_field(
    file: Any, mesh: ArrayMesh, ranges: dict[str, CellRange], field: FieldSteps, step: Step
) -> None:
    """Add a field's values at a step. A field of one step belongs to them all."""
    holders = (
        field.holders.get(step, {}) if len(field.times) > 1 else field.holders[min(field.times)]
    )
    holders, attributes = {x: file[each] for x, each in holders.items()}, file[field.group].attrs
    name, width = field.name, int(attributes["NCO"])
    components = names_in(attributes.get("NOM", ""), 16, width)
    on_nodes, on_cells, broken, averaged, lost = [], [], [], False, []
    for place, profile, stored in _profiles(holders):
        of_type = ranges.get(place.replace("NOE.", "MAI."))
        if place != "NOE" and not of_type:
            lost.append(place)
            continue
        rows = _rows(stored.file, profile, of_type.cells if of_type else range(mesh.num_nodes))
        values, count = table_in(stored["CO"], width), int(stored.attrs.get("NGA", 1))
        if len(values) != len(rows) * count:
            raise BadFileError(
                f"the field {name!r} has {len(values):,} values for {len(rows) * count:,} places"
            )
        values = _in_tensor_order(values, components)
        rule = text_of(stored.attrs.get("GAU", ""))
        if not of_type:
            on_nodes.append((rows, values))
        elif place.startswith("NOE.") or rule == _AT_NODES:
            if (cells := mesh.breakable) and count == len(of_type.order):
                starts = cells.cells.offsets[rows, None]
                broken.append(((starts + np.argsort(of_type.order)).ravel(), values))
            else:
                lost.append(place)
        else:
            averaged |= count > 1
            on_cells.append((rows, _mean(stored.file, rule, values, count)))

    if on_nodes:
        mesh.point_arrays[name] = scattered(mesh.num_nodes, on_nodes)
    if on_cells:
        mesh.cell_arrays[name] = scattered(mesh.num_cells, on_cells)
    if broken and mesh.breakable:
        apart = mesh.breakable.broken()
        mesh.broken_fields[name] = BrokenField(apart, scattered(len(apart.points), broken))
    if holders and width > 1 and any(components) and not _tensor_order(components):
        mesh.metadata[f"{name}:components"] = components
    if averaged:
        warn(f"the field {name!r} is on Gauss points, and each cell gets the mean of its own")
    if lost:
        warn(f"the values of {name!r} on {', '.join(lost)} are left out: they fit no cells")


def _profiles(holders: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each place and profile that has values, and the group with them."""
    for place, holder in holders.items():
        if "CO" in holder:
            yield place, text_of(holder.attrs.get("PFL", "")), holder
        else:
            yield from ((place, *each) for each in members(holder).items())


def _rows(file: Any, profile: str, among: range) -> HostArray:
    """A profile lists the nodes, or the cells of one type, that have values."""
    if profile in _NO_PROFILE:
        return np.arange(among.start, among.stop)
    rows = indices_in(members(file, "PROFILS")[profile]["PFL"])
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(among):
        raise BadFileError(f"the profile {profile!r} has a number outside 1 to {len(among):,}")
    return rows + among.start


def _mean(file: Any, rule: str, values: HostArray, count: int) -> HostArray:
    """The mean over each cell's Gauss points, by their weights where the file has some."""
    if count == 1:
        return values
    stored = members(file, "GAUSS").get(rule)
    weights = stored["VAL"][()] if stored and stored["VAL"][()].sum() > 0 else None
    mean: HostArray = np.average(values.reshape(-1, count, values.shape[1]), 1, weights)
    return mean


def _tensor_order(components: list[str]) -> list[int]:
    """Where a tensor's components are, by names such as SIXX. It is empty for anything else."""
    axes = [name[-2:].upper() for name in components]
    if len({name[:-2] for name in components}) != 1:
        return []
    if sorted(axes) == _FULL:
        return [*map(axes.index, _FULL)]
    axes = ["".join(sorted(each)) for each in axes]
    wanted = _SYMMETRIC[: len(axes)]
    return [*map(axes.index, wanted)] if len(axes) in (4, 6) and {*axes} == {*wanted} else []


def _in_tensor_order(values: HostArray, components: list[str]) -> HostArray:
    """A plane problem's tensor lacks YZ and XZ, which are zero."""
    if len(order := _tensor_order(components)) != values.shape[1]:
        return values
    return np.pad(values[:, order], [(0, 0), (0, max(len(_SYMMETRIC) - len(order), 0))])
