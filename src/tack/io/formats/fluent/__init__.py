"""Fluent's meshes and cases, with the solutions in the data files beside them."""

from __future__ import annotations

import copy
import re
from functools import partial
from pathlib import Path, PureWindowsPath

from tack.dataset.fields.components import FLUENT_AXES, VELOCITY
from tack.interop.host.importing import to_dataset
from tack.interop.host.memory import is_remembering, recall
from tack.io.content import stamp_of
from tack.io.errors import BadFileError, faults_in
from tack.io.finite_volume.conversion import convert
from tack.io.formats.fluent import hdf, legacy
from tack.io.formats.fluent.case import Bare, Case, Variable, flow_time, mesh_of, with_solution
from tack.io.loaders import Format, RawPiece, Request

_NAME = re.compile(r"(?is)(.*)\.(msh|cas|dat)(\.h5|\.gz)?")


def times(path: Path) -> list[float]:
    return _steps(path)[1]


def _steps(path: Path) -> tuple[list[Path], list[float]]:
    """A series keeps to the data files as it first found them."""
    return recall("Fluent steps", path, lambda: (files := _data_files(path), _times(files)))


def load(path: Path, request: Request) -> list[RawPiece]:
    files, times = _steps(path)
    time = request.time_among(times)
    if not request.share([path]):
        return []
    case_file = _case_file(path)
    reader = hdf if _is_hdf(path) else legacy
    with faults_in("" if case_file == path else case_file.name):
        case = recall("Fluent case", stamp_of(case_file), lambda: reader.read_case(case_file))
    if not isinstance(case, Case):
        return [RawPiece(copy.deepcopy(case) if is_remembering() else case, convert=to_dataset)]
    variables: list[Variable] = []
    if files:
        with faults_in("" if (file := files[request.step]) == path else file.name):
            variables = reader.read_variables(file, case, partial(_is_needed, request))
    mesh = recall("Fluent mesh", stamp_of(case_file), lambda: mesh_of(case))
    if not isinstance(mesh, Bare):
        return [RawPiece(mesh, time=time, convert=to_dataset)]
    return [RawPiece(with_solution(mesh, variables), time=time, convert=convert)]


def _is_needed(request: Request, variable: str) -> bool:
    stem, dot, phase = variable.partition(".")
    names = [variable, f"{variable}_faces", *[VELOCITY + dot + phase] * (stem in FLUENT_AXES)]
    return any(map(request.wants, names))


def _is_hdf(path: Path) -> bool:
    return path.suffix.lower() == ".h5"


def _stem_and_kind(path: Path) -> tuple[str, str]:
    match = _NAME.fullmatch(path.name)
    return (match[1], match[2].lower()) if match else ("", "")


def _beside(path: Path, kind: str) -> dict[str, Path]:
    """The files of a kind in the same folder and the same family of formats, by their stems."""
    files = (x for x in sorted(path.parent.iterdir(), reverse=True) if _is_hdf(x) == _is_hdf(path))
    named = ((*_stem_and_kind(file), file) for file in files)
    return {stem: file for stem, own, file in named if own == kind and file.is_file()}


def _namesake(path: Path, stem: str, kind: str) -> Path | None:
    """The usual spellings are tried first, since a run's folder may have thousands of files."""
    for ending in [".h5"] if _is_hdf(path) else ["", ".gz"]:
        if (file := path.parent / f"{stem}.{kind}{ending}").is_file():
            return file
    stamp = stamp_of(path.parent), _is_hdf(path), kind
    return recall("Fluent folder", stamp, lambda: _beside(path, kind)).get(stem)


def _data_files(path: Path) -> list[Path]:
    """A case has the data file of its name, or else the numbered ones that autosave writes."""
    stem, kind = _stem_and_kind(path)
    if kind != "cas":
        return [path] * (kind == "dat")
    if file := _namesake(path, stem, "dat"):
        return [file]
    files, cases = _beside(path, "dat"), _beside(path, "cas")
    numbered = re.compile(rf"{re.escape(stem)}-(\d+(?:\.\d+)?)")
    matches = filter(None, map(numbered.fullmatch, files.keys() - cases.keys()))
    return [files[match[0]] for match in sorted(matches, key=lambda match: float(match[1]))]


def _case_file(path: Path) -> Path:
    """A data file belongs to the case of its name, or else to the one that it names."""
    stem, kind = _stem_and_kind(path)
    if kind != "dat":
        return path
    if not (case := _namesake(path, stem, "cas")) and _is_hdf(path):
        named = PureWindowsPath(hdf.setting(path, "Case File")).name
        stem = _stem_and_kind(Path(named))[0] or stem
        case = _namesake(path, stem, "cas")
    if not case:
        name = f"{stem}.cas{'.h5' * _is_hdf(path)}"
        raise BadFileError(f"it has only a solution, and its case {name} is not beside it")
    return case


def _times(files: list[Path]) -> list[float]:
    """The flow times. A steady run has none, so its series goes by the files' numbers."""
    found = []
    for file in files:
        with faults_in(file.name):
            is_hdf = _is_hdf(file)
            text = hdf.setting(file, "Data Variables").encode() if is_hdf else legacy.settings(file)
        found.append(flow_time(text))
    if len(set(found)) < len(found):
        return [float(_stem_and_kind(file)[0].rpartition("-")[2]) for file in files]
    return found if any(found) else []


FORMAT = Format(load, times, has_other_files=True, has_slow_times=True)
