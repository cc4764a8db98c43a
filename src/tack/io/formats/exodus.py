"""Exodus II files. Each element block is a block, with its share of the side sets and node sets.

VTK's reader can give each block only the nodes that it uses, but it then narrows their coordinates
to f32, and follows ids unchecked. So it is asked for all the nodes, and blocks take theirs here.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.interop.host.ragged import offsets_of
from tack.interop.host.side_sets import Sides
from tack.interop.vtk.arrays import named_arrays, new_vtk, numbers_of, text_of, vtk_of
from tack.interop.vtk.blocks import distinct_names
from tack.io.checks.containers import check_container
from tack.io.errors import BadFileError
from tack.io.parts import Part, Request
from tack.io.vtk_readers import output_of, reader_of, times_of

Ids = npt.NDArray[Any]

_NODE_IDS = "GlobalNodeId"
_UNNAMED = re.compile(r"Unnamed (?:block|set) ID: (-?\d+).*")
_CACHE_MEGABYTES = 1 << 20
"""The reader would otherwise load each nodal variable again for each block."""


class _SideSet(NamedTuple):
    sides: Sides
    elements: Ids


def load(path: Path, request: Request) -> list[Part]:
    reader = _open(path)
    time = request.time_among(times_of(reader))
    names = _names(reader, reader.ELEM_BLOCK, "block")
    sizes = [reader.GetNumberOfEntriesInObject(reader.ELEM_BLOCK, i) for i in range(len(names))]
    if not (filled := [index for index, size in enumerate(sizes) if size]):
        raise BadFileError("it has no elements")
    if not (blocks := request.share(filled)):
        return []
    node_names = _names(reader, reader.NODE_SET, "node_set")
    side_names = _names(reader, reader.SIDE_SET, "side_set")
    _enable(reader, reader.ELEM_BLOCK, blocks)
    _enable(reader, reader.NODE_SET, range(len(node_names)))
    _enable(reader, reader.SIDE_SET, range(len(side_names)))
    _enable_variables(reader, request)
    reader.SetSqueezePoints(False)
    reader.GenerateGlobalElementIdArrayOn()
    reader.SetTimeStep(step := request.step % max(reader.GetNumberOfTimeSteps(), 1))

    output = output_of(reader)
    node_sets = {name: _cells(mesh).nodes for name, mesh in _sets(output, "Node", node_names)}
    side_sets = {
        name: _SideSet(_cells(mesh), _array(mesh.GetCellData(), "SourceElementId") + 1)
        for name, mesh in _sets(output, "Side", side_names)
    }
    meshes, variables = _group(output, "Element Blocks"), _array_names(reader, reader.GLOBAL)
    parts = [Part(meshes[block], names[block], time) for block in blocks]
    for part in parts:
        _keep_one_step(part.mesh, variables, step)
        _share_sets(part, _keep_own_nodes(part), node_sets, side_sets)
    if request.wants(_NODE_IDS):
        for part, ids in zip(parts, _node_ids(path, blocks), strict=True):
            part.mesh.GetPointData().AddArray(vtk_of(ids, _NODE_IDS))
    return parts


def times(path: Path) -> list[float]:
    return times_of(_open(path))


def _open(path: Path) -> Any:
    if not check_container(path):
        raise BadFileError("it is neither a netCDF nor an HDF5 file, as an Exodus file is")
    reader = reader_of(path, "IOExodus.vtkExodusIIReader")
    reader.SetApplyDisplacements(False)
    reader.SetCacheSize(_CACHE_MEGABYTES)
    return reader


def _keep_own_nodes(part: Part) -> Ids:
    """Drop the nodes that a block does not use. Gives the file's numbers for the rest."""
    mesh, count = part.mesh, part.mesh.GetNumberOfPoints()
    mesh.GetCellData().RemoveArray("PedigreeElementId")
    lists = (cells for cells in (mesh.GetCells(), mesh.GetPolyhedronFaces()) if cells is not None)
    uses = [numbers_of(cells.GetConnectivityArray()) for cells in lists]
    for node in (extreme(ids, initial=0) for ids in uses for extreme in (np.min, np.max)):
        if not 0 <= node < count:
            raise BadFileError(
                f"the block {part.name!r} has the node {node + 1:,}, and there are {count:,}"
            )
    is_used = np.zeros(count, bool)
    is_used[uses[0]] = True
    if len(nodes := np.flatnonzero(is_used)) < count:
        numbers = np.zeros(count, np.int64)
        numbers[nodes] = np.arange(len(nodes))
        for ids in uses:
            ids[:] = numbers[ids]
        points, arrays = new_vtk("CommonCore.vtkPoints"), mesh.GetPointData()
        points.SetData(vtk_of(numbers_of(mesh.GetPoints().GetData())[nodes]))
        mesh.SetPoints(points)
        for name, array in list(named_arrays(arrays)):
            arrays.AddArray(vtk_of(numbers_of(array)[nodes], name))
    return nodes


def _node_ids(path: Path, blocks: Sequence[int]) -> Iterator[Ids]:
    """The solver's ids of each block's nodes. Asked for those of all nodes, the reader crashes."""
    times_of(reader := _open(path))
    _enable(reader, reader.ELEM_BLOCK, blocks)
    reader.GenerateGlobalNodeIdArrayOn()
    reader.GenerateImplicitNodeIdArrayOn()
    meshes = _group(output_of(reader), "Element Blocks")
    for arrays in (meshes[block].GetPointData() for block in blocks):
        yield _array(arrays, _NODE_IDS)[np.argsort(_array(arrays, "ImplicitNodeId"))]


def _share_sets(
    part: Part, nodes: Ids, node_sets: dict[str, Ids], side_sets: dict[str, _SideSet]
) -> None:
    for name, members in node_sets.items():
        part.node_sets[name] = np.flatnonzero(np.isin(nodes, members))
    elements = _array(part.mesh.GetCellData(), "GlobalElementId")
    for name, (sides, owners) in side_sets.items():
        own, counts = np.isin(owners, elements), np.diff(sides.offsets)
        places = np.searchsorted(nodes, sides.nodes[np.repeat(own, counts)])
        part.side_sets[name] = Sides(offsets_of(counts[own]), places)


def _sets(output: Any, kind: str, names: list[str]) -> Iterator[tuple[str, Any]]:
    meshes = zip(names, _group(output, f"{kind} Sets"), strict=True)
    return ((name, mesh) for name, mesh in meshes if mesh.GetNumberOfCells())


def _names(reader: Any, kind: int, word: str) -> list[str]:
    """The names of the blocks or sets. One that has none is called by its id, as in `block_3`."""
    given = (reader.GetObjectName(kind, i) for i in range(reader.GetNumberOfObjects(kind)))
    return distinct_names([_UNNAMED.sub(rf"{word}_\1", text_of(name)) for name in given])


def _enable(reader: Any, kind: int, chosen: Collection[int]) -> None:
    for index in range(reader.GetNumberOfObjects(kind)):
        reader.SetObjectStatus(kind, index, index in chosen)


def _enable_variables(reader: Any, request: Request) -> None:
    for kind in (reader.NODAL, reader.ELEM_BLOCK):
        for index, name in enumerate(_array_names(reader, kind)):
            reader.SetObjectArrayStatus(kind, index, request.wants(text_of(name)))
    reader.SetAllArrayStatus(reader.GLOBAL, True)
    for block in range(reader.GetNumberOfObjects(reader.ELEM_BLOCK)):
        for index in range(reader.GetNumberOfObjectAttributes(reader.ELEM_BLOCK, block)):
            reader.SetObjectAttributeStatus(reader.ELEM_BLOCK, block, index, True)


def _array_names(reader: Any, kind: int) -> list[str]:
    return [reader.GetObjectArrayName(kind, i) for i in range(reader.GetNumberOfObjectArrays(kind))]


def _keep_one_step(mesh: Any, variables: Sequence[str], step: int) -> None:
    """The reader gives a global variable's whole history."""
    for name in variables:
        if (history := mesh.GetFieldData().GetArray(name)) and step < history.GetNumberOfTuples():
            mesh.GetFieldData().AddArray(vtk_of(numbers_of(history)[step : step + 1].copy(), name))


def _group(output: Any, name: str) -> list[Any]:
    names = [output.GetMetaData(i).Get(output.NAME()) for i in range(output.GetNumberOfBlocks())]
    group = output.GetBlock(names.index(name))
    return [group.GetBlock(index) for index in range(group.GetNumberOfBlocks())]


def _cells(mesh: Any) -> Sides:
    cells = mesh.GetCells()
    return Sides(numbers_of(cells.GetOffsetsArray()), numbers_of(cells.GetConnectivityArray()))


def _array(owner: Any, name: str) -> Ids:
    return numbers_of(owner.GetArray(name))
