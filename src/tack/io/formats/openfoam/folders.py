"""Where a case keeps its files: in its own folder, in one for each processor, or collated."""

from __future__ import annotations

import bisect
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tack.io.content import mapped, stamp_of, unpacked
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.openfoam.dictionaries import Parser, stored

_TIME = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_PROCESSOR = re.compile(r"processor(\d+)")
_COLLATED = re.compile(r"processors(\d{0,6})(?:_(\d+)-(\d+))?")
_BLOCK = re.compile(rb"(?:\s++|//[^\n]*+|(?!))*+(\d++)\s*+(\()?")
_COLLATED_HEADER = re.compile(rb"FoamFile\s*\{[^}]*\bclass\s+decomposedBlockData\s*;[^}]*\}")
_OF_ANY_MESH = "faces", "points"


class Folder(NamedTuple):
    """A folder with `constant` and times in it. If its files are collated, one block of each."""

    path: Path
    block: int = 0


class Piece:
    """The files of the whole case, or of one processor. Names are relative, such as `0.5/U`."""

    def __init__(self, case: Path, folders: list[Folder]) -> None:
        self.case, self.folders = case, folders
        self._holders: dict[tuple[str, str], list[int]] = {}
        self._listed = 0

    @cached_property
    def times(self) -> dict[float, str]:
        """The name of each time's folder, in rising order."""
        names = filter(_TIME.fullmatch, self.subfolders(""))
        return dict(sorted((float(name), name) for name in names))

    def subfolders(self, name: str) -> list[str]:
        return sorted({each.name for each in self._children(name) if each.is_dir()})

    def files(self, name: str) -> list[str]:
        return sorted({x.name.removesuffix(".gz") for x in self._children(name) if x.is_file()})

    def has(self, name: str) -> bool:
        return any(stored(folder.path / name) for folder in self.folders)

    def has_time(self, time: float) -> bool:
        """A running solver may have purged a time since it was listed."""
        name = self.times.get(time)
        return bool(name) and any((folder.path / str(name)).is_dir() for folder in self.folders)

    def stamp(self, name: str) -> list[Any]:
        """What tells a file's content from that of any other."""
        found = ((stored(folder.path / name), folder.block) for folder in self.folders)
        return [(stamp_of(path), block) for path, block in found if path]

    @cached_property
    def instances(self) -> list[str]:
        """The folders that may have a mesh, with the earliest first."""
        return ["constant", *self.times.values()]

    def latest(self, region: str, name: str, time: float | None) -> int | None:
        """The last of the `instances` up to a time that has this file of a region's mesh."""
        count = self._list_meshes(time)
        holders = self._holders.get((region, name), [])
        return holders[at - 1] if (at := bisect.bisect_left(holders, count)) else None

    def regions(self, time: float | None) -> list[str]:
        """The folder of each region that has a mesh. That of the default region is `.`."""
        count = self._list_meshes(time)
        holders = self._holders.items()
        return sorted({r for (r, name), at in holders if name in _OF_ANY_MESH and at[0] < count})

    def _list_meshes(self, time: float | None) -> int:
        """Count the instances up to a time, and look into each of them once."""
        count = 1 if time is None else 1 + bisect.bisect_right(self._rising_times, time)
        for number in range(self._listed, count):
            instance = self.instances[number]
            for region in (".", *self.subfolders(instance)):
                for name in self.files(f"{instance}/{region}/polyMesh"):
                    self._holders.setdefault((region, name), []).append(number)
            self._listed = number + 1
        return count

    @cached_property
    def _rising_times(self) -> list[float]:
        return [*self.times]

    @contextmanager
    def open(self, name: str) -> Iterator[Parser]:
        """A file, which is named in any fault that arises in the block."""
        found = ((stored(folder.path / name), folder.block) for folder in self.folders)
        path, block = next((x for x in found if x[0]), (self.folders[0].path / name, 0))
        assert path
        with faults_in(path.relative_to(self.case).as_posix()):
            yield self._parser(path, block)

    def _parser(self, path: Path, block: int) -> Parser:
        if not _COLLATED.fullmatch(path.relative_to(self.case).parts[0]):
            return Parser(unpacked(path), path, self.case)
        with mapped(path) as content:
            if not (spans := _blocks(content)):
                return Parser(unpacked(path), path, self.case)
            if block >= len(spans):
                raise BadFileError(f"it is cut short: it has only {len(spans)} processors' data")
            parser = Parser(content[spans[block]], path, self.case)
            if not parser.header:  # Only the first block need have one.
                parser.use_header(Parser(content[spans[0]], path, self.case).header)
        return parser

    def _children(self, name: str) -> Iterator[Path]:
        for folder in self.folders:
            if (folder.path / name).is_dir():
                yield from (folder.path / name).iterdir()


def decompositions(case: Path) -> list[list[Piece]]:
    """The pieces of each way in which the case is decomposed."""
    names = sorted(each.name for each in case.iterdir() if each.is_dir())
    numbers = {int(match[1]) for match in map(_PROCESSOR.fullmatch, names) if match}
    runs: dict[int, list[list[Folder]]] = {}
    if numbers:
        runs[len(numbers)] = [[Folder(case / f"processor{n}")] for n in range(len(numbers))]
    for match in filter(None, map(_COLLATED.fullmatch, names)):
        count = int(match[1] or _count_blocks(case / match[0]) or len(numbers))
        first, last = (int(match[2]), int(match[3])) if match[2] else (0, count - 1)
        pieces = runs.setdefault(count, [[] for _ in range(count)])
        for block, folders in enumerate(pieces[first : last + 1]):
            folders.append(Folder(case / match[0], block))
    return [[Piece(case, folders) for folders in run] for run in runs.values() if run]


def _count_blocks(folder: Path) -> int:
    """The first versions to collate left the count out of the folder's name."""
    if not (path := folder / "constant/polyMesh/boundary").is_file():
        return 0
    with mapped(path) as content:
        return len(_blocks(content))


def _blocks(content: mmap.mmap) -> list[slice]:
    """Where each processor's bytes are, if the file is collated."""
    spans = []
    position = header.end() if (header := _COLLATED_HEADER.search(content, 0, 4096)) else 0
    while header and (match := _BLOCK.match(content, position)):
        spans.append(slice(match.end(), end := match.end() + int(match[1])))
        if match[2] and content[end : end + 1] != b")":
            raise BadFileError(f"it is cut short, in the data of processor {len(spans) - 1}")
        position = end + bool(match[2])
    return spans
