"""The metadata of a VTKHDF file of grids or blocks, for which VTK writes no field data.

It is in a group beside VTK's own, which other readers pass over. That has a numbered group for each
block, and that a numbered array for each entry. Both have their name as an attribute.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tack.extras import require
from tack.interop.vtk.metadata import add_metadata
from tack.io.errors import BadFileError
from tack.io.libraries import opened_hdf5, unshared_library
from tack.io.loaders import RawPiece
from tack.notices import warn

_GROUP = "Metadata"


def save_metadata(path: Path, blocks: Mapping[str, Mapping[str, Any]]) -> None:
    """`blocks` has each block's text and numbers by its name. A lone grid's name is empty."""
    if not any(blocks.values()):
        return
    if not find_spec("h5py"):
        warn("h5py is not installed, so the metadata is left out")
        return
    h5py = require("h5py", "vis")
    with unshared_library(), h5py.File(path, "r+") as file:
        for number, (block, metadata) in enumerate(blocks.items()):
            group = file.create_group(f"{_GROUP}/{number}")
            group.attrs["name"] = block
            for k, (name, value) in enumerate(metadata.items()):
                is_text = isinstance(value, str | list)
                values = np.array(value, h5py.string_dtype()) if is_text else value
                group.create_dataset(str(k), data=values).attrs["name"] = name


def add_saved_metadata(path: Path, pieces: Sequence[RawPiece]) -> None:
    if not find_spec("h5py"):
        return
    try:
        with opened_hdf5(path) as file:
            groups = file[_GROUP].values() if _GROUP in file else ()
            blocks = {group.attrs["name"]: _entries(group) for group in groups}
    except (KeyError, RuntimeError, UnicodeError) as fault:
        raise BadFileError(f"its metadata is damaged: {fault}") from None
    for piece in pieces:
        add_metadata(piece.mesh, blocks.get(piece.name, {}))


def _entries(group: Any) -> dict[str, Any]:
    arrays = (group[str(k)] for k in range(len(group)))
    return {
        each.attrs["name"]: np.array(each.asstr()[()], str) if each.dtype == object else each[()]
        for each in arrays
    }
