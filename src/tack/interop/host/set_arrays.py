"""Sets as ordinary arrays of bytes, for formats that have no sets.

`set:NAME`, on points or on cells, is 1 for each member. `faces:NAME`, on cells, has bit `k` set
where a cell's face `k` is a member, with a further component for each eight faces. For a set that
has sides, `sides:NAME` has those bits only in the cells on those sides. Unlike lists of ids, these
stay true when another program takes some of the cells.
"""

from __future__ import annotations

import numpy as np

from tack.dataset import DataSet, Set, Values
from tack.interop.host.ragged import HostArray

MEMBERS, _FACES, _SIDES = PREFIXES = "set:", "faces:", "sides:"


def is_mask(name: str, values: HostArray, on: str) -> bool:
    """Whether an array on points or cells stands for a set."""
    if values.dtype != np.uint8:
        return False
    if name.startswith(MEMBERS):
        return values.ndim == 1 and values.max(initial=0) <= 1
    return on == "cells" and name.startswith((_FACES, _SIDES))


def add_set(data: DataSet, name: str, mask: HostArray, on: str) -> None:
    """The arrays `faces:NAME` and `sides:NAME` may come in either order."""
    prefix, _, own_name = name.partition(":")
    if f"{prefix}:" == MEMBERS:
        data.sets[own_name] = Set(data, on, mask > 0)
        return
    table = faces_of_cells(data, is_grid=True)
    rows = mask if mask.ndim == 2 else mask[:, None]
    bits = np.unpackbits(rows, axis=1, count=table.shape[1], bitorder="little")
    cells, numbers = np.nonzero((bits > 0) & (table >= 0))
    faces, sides = table[cells, numbers], None
    if f"{prefix}:" == _SIDES:
        sides = (data.topology.face_cells.numpy()[faces, 0] != cells).astype(np.int32)
    if (known := data.sets.get(own_name)) is not None and known.on == "faces":
        # A member that no cell has on its side looks from beyond the boundary.
        given = [(faces, sides), (known.numpy(), known.sides)]
        faces = np.concatenate([ids for ids, _ in given])
        sides = np.concatenate([np.ones_like(ids) if s is None else s for ids, s in given])
    data.sets[own_name] = Set(data, "faces", faces, sides=sides)


def masks_of(data: DataSet, name: str, *, is_grid: bool) -> dict[str, HostArray]:
    """A set's arrays by name, for a mesh that is stored as a grid or as cells."""
    chosen = data.sets[name]
    if chosen.on != "faces":
        return {MEMBERS + name: chosen.mask().numpy()}
    # The -1 that pads the table finds the appended zero.
    table = faces_of_cells(data, is_grid=is_grid)
    signs = np.append(chosen.signs(), 0)[table]
    bits = {_FACES + name: signs != 0}
    if chosen.sides is not None:
        firsts = np.append(data.topology.face_cells.numpy()[:, 0], 0)[table]
        bits[_SIDES + name] = signs == np.where(firsts == np.arange(len(table))[:, None], 1, -1)
    packed = {key: np.packbits(each, axis=1, bitorder="little") for key, each in bits.items()}
    return {
        key: x if x.shape[1] > 1 else x.sum(axis=1, dtype=np.uint8) for key, x in packed.items()
    }


def faces_of_cells(data: DataSet, *, is_grid: bool) -> HostArray:
    """The faces of each cell. A stored grid's go by its axes, even if Tack's are mirrored."""
    faces, topology = Values(data, "faces").cell_dofs().numpy(), data.topology
    if is_grid and topology.grid and topology.grid.is_mirrored:
        order = [2, 3, 0, 1, 4, 5] if topology.dimension == 3 else [3, 2, 1, 0]
        return faces[:, order] if len(faces) else faces
    return faces
