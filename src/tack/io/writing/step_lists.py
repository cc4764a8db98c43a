"""Files that list a file for each step: `.pvd`, and ParaView's `.series`.

No file that a list names is ever changed. New steps get names that the old list does not have, so
replacing the list commits them all, and only then do the old steps go.
"""

from __future__ import annotations

import itertools
import json
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.interop.vtk import exporting
from tack.interop.vtk.components import restore_order
from tack.io.writing import amr, indexes, xml
from tack.io.writing.savers import SAVERS, share_to_save
from tack.io.writing.staging import folder_of
from tack.io.writing.vtk_writers import one_mesh

_STEP = re.compile(r"step(\d*)_(\d{6,})[._][a-z]+")
"""A step's file, or the folder of its pieces, with its version and its number."""

_EMPTY_PVD = (
    b"<?xml version='1.0' encoding='utf-8'?>\n"
    b'<VTKFile type="Collection" version="1.0">\n  <Collection>\n  </Collection>\n</VTKFile>\n'
)


class Entry(NamedTuple):
    time: float
    file: str


class StepList:
    """The content of a list, to which entries are added. All else in it is kept."""

    def __init__(self, path: Path, content: bytes = b"") -> None:
        self._path = path
        self._is_xml = path.suffix.lower() == ".pvd"
        try:
            if self._is_xml:
                self._content: Any = content or _EMPTY_PVD
                self._end = self._content.rindex(b"</Collection>")
                steps = [x.attrib for x in ElementTree.fromstring(self._content).iter("DataSet")]
                self.entries = [Entry(float(x["timestep"]), x.get("file", "")) for x in steps]
            else:
                self._content = json.loads(content or '{"file-series-version": "1.0", "files": []}')
                self.entries = [Entry(float(x["time"]), x["name"]) for x in self._content["files"]]
        except (ValueError, LookupError, TypeError, ElementTree.ParseError):
            raise ValueError("it is not a list of steps that each have a time") from None

    def next_name(self) -> str:
        """A name for a step's file, with no suffix, that follows those in the list."""
        found = [_STEP.fullmatch(entry.file.rpartition("/")[2]) for entry in self.entries]
        versions = [(int(each[2]) + 1, each[1]) for each in found if each]
        # Steps in the folder of a new list may be those of one that was renamed.
        number, version = max(versions) if versions else (0, unused_version(self._path))
        return step_name(version, number)

    def with_entries(self, entries: Sequence[Entry]) -> bytes:
        if not self._is_xml:
            files = [*self._content["files"], *({"name": x.file, "time": x.time} for x in entries)]
            return json.dumps(self._content | {"files": files}).encode() + b"\n"
        lines = [
            ElementTree.tostring(
                ElementTree.Element("DataSet", timestep=repr(time), part="0", file=file)
            )
            for time, file in entries
        ]
        added = b"".join(b"  %b\n  " % line for line in lines)
        return b"".join([self._content[: self._end], added, self._content[self._end :]])


def step_name(version: str, number: int) -> str:
    return f"step{version}_{number:06}"


def unused_version(path: Path) -> str:
    """What tells a new series' files from all that are there. The first has nothing."""
    used = {match[1] for match in _steps_of(path)}
    return next(
        each for each in itertools.chain([""], map(str, itertools.count(2))) if each not in used
    )


def save_step(draft: Path, name: str, step: AnyDataSet, previous: Entry | None) -> Entry:
    """Write a step in the folder of a list's draft. With pieces on ranks, this is collective."""
    (folder := folder_of(draft)).mkdir(exist_ok=True)
    data = as_pieces(step)
    if draft.suffix.lower() == ".series":
        file = folder / f"{name}{(suffix := Path(draft.stem).suffix.lower())}"
        if (own := share_to_save(data, SAVERS[suffix])) is not None:
            SAVERS[suffix](file, own)
    elif data.hierarchy:
        amr.save_vthb(file := folder / f"{name}.vthb", data)
    elif isinstance(step, PartitionedDataSet):
        indexes.save_blocks(file := folder / f"{name}.vtm", data)
    else:
        mesh = _exported(whole := one_mesh(data), previous)
        restore_order(mesh, whole.metadata)
        xml.save_mesh(file := folder / f"{name}{xml.suffix_of(mesh)}", mesh)
    return Entry(step.metadata["time"], f"{folder.name}/{file.name}")


def _exported(data: DataSet, previous: Entry | None) -> Any:
    """A mesh stays an unstructured grid in a step in which it could be polydata, as when empty."""
    if previous and previous.file.endswith(".vtu") and not exporting.is_plain_grid(data):
        return exporting.unstructured_grid(data)
    return exporting.dataset_to_vtk(data)


def move_steps_in(draft: Path, path: Path, undo: ExitStack) -> set[str]:
    """Put a draft's steps beside the list, in place of any that a killed writer left."""
    if not (folder := folder_of(path)).is_dir():
        folder.mkdir()
        undo.callback(folder.rmdir)
    names = {new.name for new in folder_of(draft).iterdir()}
    for name in names:
        _remove(folder / name)
        undo.callback(_remove, folder / name)
        shutil.move(folder_of(draft) / name, folder / name)
    return names


def remove_steps(path: Path, kept: Collection[str]) -> None:
    for match in _steps_of(path):
        if match[0] not in kept:
            _remove(folder_of(path) / match[0])


def _steps_of(path: Path) -> list[re.Match[str]]:
    files = folder_of(path).iterdir() if folder_of(path).is_dir() else ()
    return [match for file in files if (match := _STEP.fullmatch(file.name))]


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
