"""The distinct meshes among XDMF's grids. FEniCS writes a grid for each function on one mesh."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import Grid, Unstructured, first_with_same_nodes
from tack.io.formats.xdmf.document import Document
from tack.io.formats.xdmf.meshes import read_mesh
from tack.io.formats.xdmf.series import Leaf


class Member(NamedTuple):
    """A grid, and which of a block's cells it has, unless it has them all in their order."""

    leaf: Leaf
    cells: HostArray | None = None


@dataclass
class XdmfBlock:
    """A mesh, and the grids that have data on it."""

    document: Document
    topology: Element
    geometry: Element
    members: list[Member]

    @property
    def name(self) -> str:
        return self.members[0].leaf.name

    @cached_property
    def mesh(self) -> Grid | Unstructured:
        return read_mesh(self.document, self.topology, self.geometry)


def blocks_of(document: Document, leaves: list[Leaf]) -> list[XdmfBlock]:
    """The members of a collection in space stay apart, and are not loaded to compare them."""
    meshes = [(_child(document, x, "Topology"), _child(document, x, "Geometry")) for x in leaves]
    in_time = {x for leaf, mesh in zip(leaves, meshes, strict=True) if leaf.step for x in mesh}
    apart: list[XdmfBlock] = []
    whole: dict[Hashable, XdmfBlock] = {}
    for leaf, (topology, geometry) in zip(leaves, meshes, strict=True):
        is_bare = not any(document.children(leaf.grid, tag) for tag in ("Attribute", "Set"))
        if is_bare and topology in in_time and geometry not in in_time:
            continue  # It only lends its cells to a series that moves them.
        block = XdmfBlock(document, topology, geometry, [])
        if all(parent is leaf.series for parent in leaf.parents[1:]):
            block = whole.setdefault((*map(document.spelling, (topology, geometry)),), block)
        else:
            apart.append(block)
        block.members.append(Member(leaf))
    return _merged([*whole.values()]) + apart


def _merged(blocks: list[XdmfBlock]) -> list[XdmfBlock]:
    """The blocks, less those whose cells an earlier one has. That one gets their members."""
    if len(blocks) < 2:
        return blocks
    kept: list[XdmfBlock] = []
    by_points: dict[bytes, list[tuple[XdmfBlock, Unstructured]]] = defaultdict(list)
    for block in blocks:
        if isinstance(mesh := block.mesh, Grid):
            kept.append(block)
            continue
        earlier = by_points[mesh.points.tobytes()]
        for other, its in earlier:
            if all(map(np.array_equal, mesh.cells[:3], its.cells[:3])):
                other.members += block.members
                break
            if (cells := _cells_among(mesh, its)) is not None:
                other.members += [Member(member.leaf, cells) for member in block.members]
                break
        else:
            kept.append(block)
            earlier.append((block, mesh))
    return kept


def _child(document: Document, leaf: Leaf, tag: str) -> Element:
    """A grid's Topology or Geometry. A step that has none takes the first in the file."""
    found = document.children(leaf.grid, tag)
    if not found and leaf.series is not None:
        found = [*itertools.islice(document.root.iter(tag), 1)]
    if not found:
        raise BadFileError(f"the Grid {leaf.name!r} has no {tag}")
    return found[0]


def _cells_among(some: Unstructured, mesh: Unstructured) -> HostArray | None:
    """The mesh's number for each of some cells, if it has them all and they are of one type."""
    both = some.cells, mesh.cells
    kinds = [
        np.concatenate([c.types for c in both]),
        np.concatenate([np.diff(c.offsets) for c in both]),
    ]
    if any(each.min() != each.max() for each in kinds):
        return None
    nodes = np.concatenate([mesh.cells.connectivity, some.cells.connectivity])
    count = len(mesh.cells.types)
    cells = first_with_same_nodes(nodes.reshape(len(kinds[0]), -1))[count:]
    return cells if (cells < count).all() else None
