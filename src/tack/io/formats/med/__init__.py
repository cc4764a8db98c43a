"""MED files, of Salome, code_aster and code_saturne, from version 2.2 on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tack.interop.host.memory import recall
from tack.io.checks.containers import check_container
from tack.io.content import stamp_of
from tack.io.errors import BadFileError
from tack.io.formats.med.fields import FieldSteps, add_field, fields_in
from tack.io.formats.med.meshes import mesh_at, states_of
from tack.io.formats.med.storage import NO_STEP, Step, members
from tack.io.libraries import opened_hdf5
from tack.io.loaders import Format, RawPiece, Request
from tack.notices import warn

_UNREAD = {"JNT": "joints", "EQS": "equivalences", "NUM_DATA": "parameters"}


def load(path: Path, request: Request) -> list[RawPiece]:
    stamp = stamp_of(path)
    with _opened(path) as file:
        if not (meshes := members(file, "ENS_MAA")):
            raise BadFileError("it has no mesh: its fields are on one that is in another file")
        fields = recall("fields", stamp, lambda: fields_in(file))
        steps, times = recall("steps", stamp, lambda: _listed(_steps(meshes, fields)))
        time = request.time_among(times)
        step = steps[request.step] if steps else NO_STEP
        if elsewhere := [repr(field.name) for field in fields if field.mesh not in meshes]:
            warn(f"fields on a mesh in another file are left out: {', '.join(elsewhere)}")
        holders = [file, *meshes.values()]
        if unread := [
            word for key, word in _UNREAD.items() if any(members(h, key) for h in holders)
        ]:
            warn(f"the file's {' and '.join(unread)} are left out")
        pieces = []
        for name in request.share([*meshes]):
            mesh, ranges = mesh_at(file, name, meshes[name], step, stamp)
            for field in fields:
                if field.mesh == name and request.wants(field.name):
                    add_field(file, mesh, ranges, field, step)
            pieces.append(mesh.as_piece(name if len(meshes) > 1 else "", time, is_outward=True))
        return pieces


def times(path: Path) -> list[float]:
    with _opened(path) as file:
        return [*_steps(members(file, "ENS_MAA"), fields_in(file)).values()]


def _listed(steps: dict[Step, float]) -> tuple[list[Step], list[float]]:
    return [*steps], [*steps.values()]


def _steps(meshes: dict[str, Any], fields: list[FieldSteps]) -> dict[Step, float]:
    """The steps of whatever has several, or else the one step that everything agrees on."""
    series = [field.times for field in fields]
    for mesh in meshes.values():
        states = states_of(mesh).items()
        series.append({step: float(each.attrs["PDT"]) for step, each in states if step != NO_STEP})
    if changing := [times for times in series if len(times) > 1]:
        return dict(sorted(pair for times in changing for pair in times.items()))
    single = {pair for times in series for pair in times.items() if pair[0] != NO_STEP}
    return dict(single) if len(single) == 1 else {}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if check_container(path) != "HDF5":
        raise BadFileError("it is not an HDF5 file, as a MED file is")
    with opened_hdf5(path) as file:
        try:
            if "INFOS_GENERALES" not in file:
                raise BadFileError("it is an HDF5 file, but not a MED file of version 2.2 or later")
            major, minor = (file["INFOS_GENERALES"].attrs[key] for key in ("MAJ", "MIN"))
            if (major, minor) < (2, 2):
                raise BadFileError(
                    f"it is in version {major}.{minor} of MED: convert it with medimport"
                )
            yield file
        except (KeyError, IndexError, ValueError, TypeError, RuntimeError) as error:
            raise BadFileError(f"it is not laid out as a MED file is: {error}") from None


FORMAT = Format(load, times, has_one_mesh=True)
