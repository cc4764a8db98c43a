"""Exodus II files. Each element block is a block, with its share of the sets."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack import from_dlpack
from tack.dataset.topology.masks import mask_of
from tack.interop.host.attributes import EXODUS_IDS
from tack.interop.host.cell_types import Cells
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.exodus.blocks import ElementBlock, blocks_of, cells_of
from tack.io.formats.exodus.database import Database, opened, prepare
from tack.io.formats.exodus.sets import Sets
from tack.io.loaders import Format, RawPiece, Request
from tack.io.variables import FieldArrays, Variables, group_components, load_fields
from tack.io.zones import Zone, points_of
from tack.notices import warn

_UNREAD_VARIABLES = {
    "nset": "node sets",
    "sset": "side sets",
    "elset": "element sets",
    "edge": "edge blocks",
    "face": "face blocks",
    "eset": "edge sets",
    "fset": "face sets",
}


def load(path: Path, request: Request) -> list[RawPiece]:
    with opened(path) as file:
        steps = recall("times", file.catalog, lambda: _times(file))
        time = request.time_among(steps)
        step = request.step % len(steps) if steps else None
        stamp = file.catalog, request.rank, request.size
        if not (meshes := recall("blocks", stamp, lambda: _meshes(file, request))):
            return []
        metadata = _metadata(file, step)
        nodal = {name: cache(load) for name, load in _nodal_variables(file, step).items()}
        pieces = []
        for block, zone, rows, node_ids, element_ids in meshes:
            on_points = {name: partial(_taken, load, rows) for name, load in nodal.items()}
            on_points[EXODUS_IDS["points"]] = partial(_own_ids, node_ids)
            on_cells = _element_variables(file, block, step)
            on_cells[EXODUS_IDS["cells"]] = partial(_own_ids, element_ids)
            fields = load_fields(on_points, on_cells, file.size("num_dim"), request)
            zone = dataclasses.replace(zone, fields=fields, metadata=metadata)
            pieces.append(zone.as_piece(block.name, time))
    return pieces


class _Mesh(NamedTuple):
    """A block with its sets and no fields.

    Attributes:
        rows: The file's indices of its nodes. None stands for all, in a file of one block.
    """

    block: ElementBlock
    zone: Zone
    rows: HostArray | None
    node_ids: HostArray
    element_ids: HostArray


def _meshes(file: Database, request: Request) -> list[_Mesh]:
    """This rank's blocks."""
    if not (blocks := blocks_of(file)):
        raise BadFileError("it has no elements")
    if not (own := request.share(blocks)):
        return []
    points, sets = _points(file), Sets(file, blocks)
    node_ids = _ids(file, "node", file.size("num_nodes"))
    element_ids = _ids(file, "elem", sum(block.size for block in blocks))
    meshes = []
    for block in own:
        cells, nodes = _with_own_nodes(cells_of(file, block, points), len(points))
        rows = None if len(blocks) == 1 and len(nodes) == len(points) else nodes
        zone = Zone(_taken(lambda: points, rows), cells, FieldArrays({}, {}))
        zone.is_piece = max(len(blocks), request.size) > 1
        sets.add_to(zone, block, cells, nodes)
        ids = _taken(lambda: node_ids, rows), element_ids[block.first : block.first + block.size]
        meshes.append(_Mesh(block, zone, rows, *ids))
    _warn_of_the_rest(file, blocks)
    return meshes


def _own_ids(ids: HostArray) -> HostArray:
    """The steps of a series share no array that can be written."""
    return ids.copy() if is_remembering() else ids


def times(path: Path) -> list[float]:
    with opened(path) as file:
        return _times(file)


def _times(file: Database) -> list[float]:
    return file.floats("time_whole").tolist() if "time_whole" in file else []


def _points(file: Database) -> HostArray:
    if not 1 <= (dimension := file.size("num_dim")) <= 3:
        raise BadFileError(f"its space has {dimension} dimensions")
    if "coord" in file:
        return points_of([*file.floats("coord")])
    return points_of([file.floats(f"coord{axis}") for axis in "xyz"[:dimension]])


def _with_own_nodes(cells: Cells, count: int) -> tuple[Cells, HostArray]:
    """The cells renumbered for just the nodes that they use, and the file's indices of those."""
    is_used = mask_of(from_dlpack(cells.connectivity), count).numpy().view(bool)
    if len(nodes := np.flatnonzero(is_used)) == count:
        return cells, nodes
    numbers = np.empty(count, cells.connectivity.dtype)
    numbers[nodes] = np.arange(len(nodes))
    if faces := cells.polyhedra:
        faces = faces._replace(face_points=numbers[faces.face_points])
    return cells._replace(connectivity=numbers[cells.connectivity], polyhedra=faces), nodes


def _taken(load: Callable[[], HostArray], nodes: HostArray | None) -> HostArray:
    """The values at a block's nodes. None stands for all, in a file of one block."""
    return load() if nodes is None else np.take(load(), nodes, axis=0)


def _ids(file: Database, entity: str, count: int) -> HostArray:
    """The solver's ids of the nodes or the elements."""
    name = f"{entity}_num_map"
    return file.integers(name).astype(np.int64) if name in file else np.arange(1, count + 1)


def _nodal_variables(file: Database, step: int | None) -> Variables:
    variables = _attributes(file, "nattrib", "nattrib_name", "num_att_in_nblk")
    for index, name in enumerate(file.variable_names("nod") if step is not None else ()):
        if "vals_nod_var" in file:
            variables[name] = partial(file.floats, "vals_nod_var", step, index)
        else:
            variables[name] = partial(file.floats, f"vals_nod_var{index + 1}", step)
    return variables | _maps(file, "node", ...)


def _element_variables(file: Database, block: ElementBlock, step: int | None) -> dict[str, Any]:
    number, variables = block.number, {}
    names = file.variable_names("elem") if step is not None else []
    truth = file.integers("elem_var_tab", number - 1) if "elem_var_tab" in file else None
    for index, name in enumerate(names):
        stored = f"vals_elem_var{index + 1}eb{number}"
        if stored in file and (truth is None or truth[index]):
            variables[name] = partial(file.floats, stored, step)
    stored_as = f"attrib{number}", f"attrib_name{number}", f"num_att_in_blk{number}"
    attributes = {
        f"{name}_attribute" if name in names else name: load
        for name, load in _attributes(file, *stored_as).items()
    }
    return {
        **variables,
        **attributes,
        **_maps(file, "elem", slice(block.first, block.first + block.size)),
        "ObjectId": partial(np.full, block.size, block.id, np.result_type("i4", block.id)),
    }


def _attributes(file: Database, values: str, names: str, count: str) -> dict[str, Any]:
    """Attributes, such as a shell's thickness, are variables that do not change in time."""
    defaults = [f"attribute_{index + 1}" for index in range(file.size(count))]
    return {
        name: partial(file.floats, values, slice(None), index)
        for index, name in enumerate(file.names(names, defaults))
    }


def _maps(file: Database, entity: str, rows: Any) -> dict[str, Any]:
    """A map has an integer for each node or element, such as the processor that it was on."""
    stored = [f"{entity}_map{n + 1}" for n in range(file.size(f"num_{entity}_maps"))]
    return {
        name: partial(file.integers, each, rows)
        for name, each in zip(file.names(f"{entity[0]}map_names", stored), stored, strict=True)
        if each in file
    }


def _metadata(file: Database, step: int | None) -> dict[str, Any]:
    metadata: dict[str, Any] = {"Title": file.attribute("title")}
    for name, stored in (("QA_Records", "qa_records"), ("Info_Records", "info_records")):
        if stored in file:
            metadata[name] = file.texts(stored)
    if step is not None and "vals_glo_var" in file:
        names = file.variable_names("glo")
        values = dict(zip(names, file.floats("vals_glo_var", step).tolist(), strict=False))
        for name, components in group_components(values, file.size("num_dim")).items():
            metadata[name] = np.array([values[each] if each else 0 for each in components])
        metadata |= values
    return metadata


def _warn_of_the_rest(file: Database, blocks: list[ElementBlock]) -> None:
    left = [
        f"the variables on {owners} ({', '.join(names)})"
        for prefix, owners in _UNREAD_VARIABLES.items()
        if (names := file.variable_names(prefix))
    ]
    counts = {"ed_blk": "edge blocks", "edge_sets": "edge sets", "face_sets": "face sets"}
    if not any(block.type.startswith("NFACED") for block in blocks):
        counts["fa_blk"] = "face blocks"
    left += [f"the {what}" for count, what in counts.items() if file.size(f"num_{count}")]
    prefixes = {"assembly_entity": "assemblies", "entity_blob": "blobs"}
    prefixes |= {"nsattrb": "attributes of node sets", "ssattrb": "attributes of side sets"}
    left += [f"the {what}" for prefix, what in prefixes.items() if file.starting_with(prefix)]
    if any(np.ptp(file.floats(name)) > 0 for name in file.starting_with("dist_fact_")):
        left.append("the sets' distribution factors")
    if left:
        warn(f"some of the file is left out: {'; '.join(left)}")


FORMAT = Format(load, times, prepare=prepare)
