"""VTKHDF files of several steps, which are written a step at a time."""

from __future__ import annotations

import copy
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.amr.leaf_mesh import as_leaf_mesh
from tack.dataset.pieces.ghosts import as_pieces
from tack.interop.vtk import exporting
from tack.interop.vtk.arrays import named_arrays, new_vtk
from tack.interop.vtk.blocks import distinct_names
from tack.io.hdf5.store import Store
from tack.io.reading import read
from tack.io.writing import hdf, xml
from tack.io.writing.common_arrays import unify_arrays
from tack.io.writing.temporal_hdf import arrays, geometry
from tack.io.writing.temporal_hdf.groups import Group
from tack.io.writing.temporal_hdf.layout import CELLS, Layout, layout_for
from tack.io.writing.vtk_writers import pieces_of, quoted, rename
from tack.notices import warn

_ROOT = "/VTKHDF"
_VERSION = [2, 8]
_EXPORTS = {kind.name: kind.export for kind in xml.KINDS.values()}
_READERS_TIME = "Time"
"""The field data in which VTK's reader gives a step's time."""


class StepFile:
    """The steps in a store, which is the file at `path`. Readers see them after a `commit`."""

    def __init__(self, path: Path, store: Store) -> None:
        self._path, self._store = path, store
        self._committed = self.count

    @property
    def count(self) -> int:
        return int(self._store.notes.get("count", 0))

    @property
    def last_time(self) -> float:
        return float(self._store.notes["time"])

    def add(self, data: PartitionedDataSet) -> None:
        """Add a step, which has its time and all its pieces in this process."""
        pieces, notes = pieces_of(as_leaf_mesh(data)), self._store.notes
        old = Layout(*notes["layout"]) if self.count else None
        layout = layout_for(pieces, old, has_points=notes.get("has_points", False))
        if old and layout != old:
            self._write_again(layout)
        self._add(pieces, layout)

    def commit(self) -> None:
        # VTK takes a file of one step for one with no time, whose grid has no axis of steps.
        is_lone_grid = self.count == 1 and Layout(*self._store.notes["layout"]).kind != CELLS
        on_grid = f"{_ROOT}/PointData/", f"{_ROOT}/CellData/"
        self._store.commit(
            [p for p in self._store.arrays if is_lone_grid and p.startswith(on_grid)]
        )
        self._committed = self.count

    def _write_again(self, layout: Layout) -> None:
        """Store the steps so far in a wider layout. The old ones stay readable until a commit."""
        if self._committed < self.count:
            self.commit()
        old = Layout(*self._store.notes["layout"])
        names = {label: name for name, label in _labels(old).items()} if len(old.blocks) > 1 else {}
        count, self._store = self.count, Store(self._store.space)
        for step in range(count):
            pieces = pieces_of(as_pieces(read(self._path, step=step, device="cpu")))
            for piece in pieces:
                piece.name = names.get(piece.name, piece.name)
                piece.metadata.pop(_READERS_TIME, None)
            self._add(pieces, layout)

    def _add(self, pieces: Sequence[DataSet], layout: Layout) -> None:
        time, store = pieces[0].metadata["time"], self._store
        pieces = _with_shared_metadata(pieces)
        meshes = [_EXPORTS[layout.kind](piece) for piece in pieces]
        for mesh in meshes:
            rename(mesh, hdf.legal)
        root = Group(store, _ROOT, self.count)
        arrays.add_field_data(root, dict(named_arrays(meshes[0].GetFieldData())))
        if len(layout.blocks) == 1:
            _add_block(root, layout, pieces, meshes, *layout.blocks.values())
        else:
            root.describe("", Type="MultiBlockDataSet", Version=_VERSION)
            numbers = defaultdict(list)
            for number, piece in enumerate(pieces):
                numbers[piece.name].append(number)
            for index, (name, label) in enumerate(_labels(layout).items()):
                block = Group(store, f"{_ROOT}/Block{index}", self.count)
                chosen = [pieces[k] for k in numbers[name]], [meshes[k] for k in numbers[name]]
                _add_block(block, layout, *chosen, layout.blocks[name])
                _end_step(block, time)
                store.links[f"{_ROOT}/Assembly/{label}"] = block.path
        _end_step(root, time)
        has_points = store.notes.get("has_points") or any(piece.num_points for piece in pieces)
        store.notes.update(count=self.count + 1, time=time, layout=layout, has_points=has_points)


def _add_block(
    group: Group, layout: Layout, pieces: Sequence[DataSet], meshes: list[Any], parts: int
) -> None:
    group.describe("", Type=layout.kind, Version=_VERSION, **layout.frame)
    if layout.kind != CELLS:
        geometry.add_grid(group, meshes[0])
    else:
        if len(meshes) > 1:
            PartitionedDataSet(pieces).schema().chosen(None)
            unify_arrays(meshes)
        meshes = meshes + [_empty_mesh() for _ in range(parts - len(meshes))]
        geometry.add_parts(group, meshes)
    for on in ("Point", "Cell"):
        arrays.add_arrays(group, on, meshes)


def _end_step(group: Group, time: float) -> None:
    group.record("Values", float(time))
    group.describe("Steps", NSteps=group.step + 1)


def _empty_mesh() -> Any:
    mesh = new_vtk("CommonDataModel.vtkUnstructuredGrid")
    mesh.SetPoints(exporting.vtk_points(np.empty((0, 3), np.float32)))
    return mesh


def _labels(layout: Layout) -> dict[str, str]:
    """For each block, its path in the tree. A name that cannot be a leaf's path is flattened."""
    paths = [name.split("/") for name in layout.blocks]
    branches = {"/".join(path[:depth]) for path in paths for depth in range(1, len(path))}
    names = [
        re.sub("[./]", "_", name) + "_" * (name in branches)
        if name in branches or {"", "."} & {*path}
        else name
        for name, path in zip(layout.blocks, paths, strict=True)
    ]
    labels = dict(zip(layout.blocks, distinct_names(names), strict=True))
    if changed := [name for name, label in labels.items() if name != label]:
        warn(f"the format cannot hold the names of these blocks, so they change: {quoted(changed)}")
    return labels


def _with_shared_metadata(pieces: Sequence[DataSet]) -> list[DataSet]:
    """The pieces with only the metadata that all have alike, which is the file's field data."""
    first = pieces[0].metadata
    shared = {
        name: value
        for name, value in first.items()
        if all(name in p.metadata and _are_equal(p.metadata[name], value) for p in pieces[1:])
    }
    if not _are_equal(shared.get(_READERS_TIME, first["time"]), first["time"]):
        warn(f"VTK's reader puts a step's time in the place of the metadata {_READERS_TIME!r}")
    if lost := {name for piece in pieces for name in piece.metadata} - shared.keys():
        warn(f"VTK keeps no metadata of a piece in this format, so this is lost: {quoted(lost)}")
    pieces = [*map(copy.copy, pieces)]
    for piece in pieces:
        piece.metadata = shared
    return pieces


def _are_equal(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)
