"""Fields' units in a VTKHDF file of grids or blocks, for which VTK keeps no field data.

They are the attributes of a group beside VTK's own, which other readers pass over.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.interop.vtk.metadata import add_metadata
from tack.interop.vtk.units import PREFIX
from tack.io.errors import BadFileError
from tack.io.libraries import opened_hdf5, unshared_library
from tack.notices import warn

_GROUP = "Units"


def save_units(path: Path, units: Mapping[str, str]) -> None:
    if not (known := {name: text for name, text in units.items() if name and text}):
        return
    if not find_spec("h5py"):
        warn("h5py is not installed, so the fields' units are left out")
        return
    with unshared_library(), require("h5py", "vis").File(path, "r+") as file:
        file.create_group(_GROUP).attrs.update(known)


def saved_units(file: Any) -> dict[str, str]:
    return dict(file[_GROUP].attrs) if _GROUP in file else {}


def add_saved_units(path: Path, meshes: Iterable[Any]) -> None:
    if not find_spec("h5py"):
        return
    try:
        with opened_hdf5(path) as file:
            units = saved_units(file)
    except (KeyError, RuntimeError) as fault:
        raise BadFileError(f"its units are damaged: {fault}") from None
    for mesh in meshes:
        add_metadata(mesh, {PREFIX + name: text for name, text in units.items()})
