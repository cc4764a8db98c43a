"""The formats that Tack reads, by their suffixes."""

from __future__ import annotations

import pkgutil
import re
from pathlib import Path
from typing import Any

from tack.io.checks.disguises import GZIPPED
from tack.io.errors import BadFileError
from tack.io.formats.scans.recognition import is_dicom, scan_suffix
from tack.io.formats.shared_suffixes import usual_suffix
from tack.io.loaders import Format

_FORMATS = {
    suffix: name
    for suffixes, name in {
        ".ugrid": "meshio:FORMAT",
        ".ele .node": "meshers.tetgen:FORMAT",
        ".avs": "meshers.avs:FORMAT",
        ".meshb": "meshers.medit:FORMAT",
        ".off": "meshers.off:FORMAT",
        ".su2": "meshers.su2:FORMAT",
        ".xml": "meshers.dolfin:FORMAT",
        ".inp": "abaqus:FORMAT",
        ".bdf .fem .nas": "nastran:FORMAT",
        ".xdmf .xmf": "xdmf:FORMAT",
        ".msh .msh.gz": "gmsh:FORMAT",
        ".med .rmed": "med:FORMAT",
        ".cas .cas.gz .cas.h5 .dat.h5 .msh.h5": "fluent:FORMAT",
        ".dat .plt .tec": "tecplot:FORMAT",
        ".mesh": "mfem:FORMAT",
        ".vtk": "legacy:FORMAT",
        ".vti .vtr .vts .vtu .vtp": "xml:FORMAT",
        ".pvti .pvtr .pvts .pvtu .pvtp .vtm .vtmb .vtpd .vtpc .pvd": "indexes:FORMAT",
        ".vth .vthb": "vthb:FORMAT",
        ".series": "file_series:FORMAT",
        ".vtkhdf .hdf .hdf5 .h5": "hdf:FORMAT",
        ".e .ex2 .exii .exo .g .gen": "exodus:FORMAT",
        ".cgns": "cgns:FORMAT",
        ".cdf .nc .nc4": "cf:NETCDF",
        ".zarr": "cf:ZARR",
        ".case .encas": "ensight:FORMAT",
        ".foam .openfoam": "openfoam:FORMAT",
        ".stl": "surfaces:STL",
        ".ply": "surfaces:PLY",
        ".obj": "surfaces:OBJ",
        ".nii .nii.gz .hdr .hdr.gz .img .img.gz": "scans.nifti:FORMAT",
        ".mgh .mgh.gz .mgz": "scans.mgh:FORMAT",
        ".nrrd .nrrd.gz .nhdr": "scans.nrrd:FORMAT",
        ".mha .mha.gz .mhd": "scans.metaimage:FORMAT",
        ".dcm .dcm.gz .dicom .ima": "scans.dicom:FORMAT",
        ".tif .tif.gz .tiff .tiff.gz": "scans.tiff:FORMAT",
    }.items()
    for suffix in suffixes.split()
}
"""Each reader is imported when it is first needed, since together they take long to load."""

_NUMBERED = re.compile(r"(\.(?:e|ex2|exo|g|cgns))(?:-s\.?\d+)?(?:\.\d+\.\d+)?$")
"""SEACAS numbers its restarts and its processors' files after the suffix."""


def of(path: Path) -> Format:
    """The format of a file, which must exist."""
    path.stat()
    if path.is_dir() and _imported("openfoam:is_case")(path):
        return _format_for(".foam")
    if (path / "Header").is_file():
        return _imported("amrex:FORMAT")  # type: ignore[no-any-return]
    if path.is_dir() and _imported("cf:is_store")(path):
        return _format_for(".zarr")
    if path.is_dir() and (suffix := scan_suffix(path)):
        return _format_for(suffix)
    if not path.is_file():
        raise BadFileError("it is a folder" if path.is_dir() else "it is not a regular file")
    name = _NUMBERED.sub(r"\1", path.name.lower())
    # The longest suffix counts. OpenFOAM's file is often called just ".foam".
    if not (suffix := max(filter(name.endswith, _FORMATS), key=len, default="")):
        if is_dicom(path):
            return _format_for(".dcm")
        if name.endswith(".gz"):
            raise BadFileError(GZIPPED)
        given = f"its suffix is {path.suffix}" if path.suffix else "it has no suffix"
        raise BadFileError(f"{given}, and Tack reads {' '.join(sorted(_FORMATS))}")
    return _format_for(usual_suffix(path, suffix))


def _format_for(suffix: str) -> Format:
    format: Format = _imported(_FORMATS[suffix])
    return format


def _imported(name: str) -> Any:
    return pkgutil.resolve_name(f"{__name__}.{name}")
