"""From Gmsh's nodes and elements, which refer to each other by tags, to a mesh with its groups."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from tack.algorithms.ids import id_type
from tack.interop.host.cell_types import Cells, codes_in
from tack.interop.host.ragged import HostArray, take_rows
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import ArrayMesh, Unstructured, joined
from tack.io.formats.gmsh import version2, version4
from tack.io.formats.gmsh.elements import Elements, element_type, put_in_vtk_order
from tack.io.formats.gmsh.sections import MshFile, Section

_NAME = re.compile(r'^[ \t]*(?:([0-3])[ \t]+)?(-?\d+)[ \t]+"?([^"\r\n]*)', re.M)
_ENTITIES = "point", "curve", "surface", "volume"


class Numbering:
    """Finds nodes or elements by their tags.

    Args:
        rows: What each tag stands for, if not its own place in `tags`.
    """

    def __init__(self, tags: HostArray, rows: HostArray | None = None) -> None:
        self._tags, self._rows = tags, rows

    def __call__(self, wanted: HostArray) -> HostArray:
        """The row of each tag, or -1."""
        tags = self._tags
        if not len(tags):
            return np.full(len(wanted), -1)
        rows = np.arange(len(tags)) if self._rows is None else self._rows
        if tags.min() > 0 and tags.max() < 8 * len(tags) + 1024:
            table = np.full(tags.max() + 2, -1, id_type(len(tags)).dtype)
            table[tags] = rows
            return table.take(wanted, mode="clip")
        order = np.argsort(tags, kind="stable")
        found = order.take(np.searchsorted(tags[order], wanted), mode="clip")
        return np.where(tags[found] == wanted, rows[found], -1)


def read_mesh(file: MshFile) -> tuple[ArrayMesh, Numbering, Numbering]:
    """The mesh, and the numberings of its nodes and of its cells."""
    version = version4 if file.version >= 4 else version2
    nodes = version.read_nodes(file, _only(file, "Nodes", "ParametricNodes"))
    elements: Elements = version.read_elements(file, _only(file, "Elements"))
    of_nodes, of_cells = Numbering(nodes.tags), Numbering(elements.tags)
    if elements.originals is not None:
        elements, of_cells = _without_copies(elements, elements.originals)
    rows = of_nodes(nodes.tags)
    for row in np.flatnonzero(rows != np.arange(len(rows))):
        if (nodes.positions[row] != nodes.positions[rows[row]]).any():
            raise BadFileError(f"node {nodes.tags[row]} has two positions")

    points = np.array(nodes.positions, order="C")
    mesh = ArrayMesh(Unstructured(points, _cells(elements, of_nodes)), cell_arrays=elements.labels)
    if nodes.entities is not None:
        mesh.point_arrays["gmsh:dim_tags"] = nodes.entities
    _add_groups(mesh, file, elements)
    return mesh, of_nodes, of_cells


def _only(file: MshFile, *names: str) -> Section:
    """A file to which steps were appended may repeat its mesh with each."""
    if not (sections := file.named(*names)):
        raise BadFileError(
            f"it has no ${names[0]}: it is cut short, or its mesh is in another file"
        )
    first, *others = sections
    for other in others:
        if file.content[other.start : other.stop] != file.content[first.start : first.stop]:
            raise BadFileError(f"it has several ${names[0]} that differ: save each mesh by itself")
    return first


def _without_copies(elements: Elements, originals: HostArray) -> tuple[Elements, Numbering]:
    is_kept = originals == np.arange(len(originals))
    kept, cells = np.flatnonzero(is_kept), (is_kept.cumsum() - 1)[originals]
    distinct = Elements(
        elements.tags[kept],
        elements.types[kept],
        *take_rows(elements.offsets, elements.nodes, kept),
        {name: values[kept] for name, values in elements.labels.items()},
        {key: cells[rows] for key, rows in elements.groups.items()},
    )
    return distinct, Numbering(elements.tags, cells)


def _cells(elements: Elements, of_nodes: Numbering) -> Cells:
    nodes, codes = of_nodes(elements.nodes), np.zeros(256, np.uint8)
    if nodes.min(initial=0) < 0:
        place = nodes.argmin()
        tag = elements.tags[np.searchsorted(elements.offsets, place, "right") - 1]
        raise BadFileError(
            f"element {tag} has the node {elements.nodes[place]}, which $Nodes lacks"
        )
    for number in codes_in(elements.types):
        codes[number] = element_type(number).code
    types = codes[elements.types]
    put_in_vtk_order(nodes, types, elements.offsets)
    return Cells(types, elements.offsets, nodes)


def _add_groups(mesh: ArrayMesh, file: MshFile, elements: Elements) -> None:
    """Groups of one name are one set. Early files name a tag in every dimension at once."""
    names: dict[tuple[int, int], str] = {}
    members = defaultdict(list)
    for section in file.named("PhysicalNames"):
        text = file.content[section.start : section.stop].decode(errors="replace")
        for dimension, tag, name in _NAME.findall(text):
            names |= {(d, int(tag)): name for d in ([int(dimension)] if dimension else range(4))}
            if name:
                members[name].append(np.empty(0, int))
            if name and dimension:
                mesh.metadata[name] = np.array([int(tag), int(dimension)])
    for (dimension, tag), rows in sorted(elements.groups.items()):
        name = names.get((dimension, tag)) or f"physical_{_ENTITIES[dimension]}_{tag}"
        members[name].append(rows)
    mesh.cell_sets = {name: joined(rows) for name, rows in members.items()}
