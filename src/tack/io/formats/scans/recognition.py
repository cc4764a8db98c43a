"""Finding the scans that no suffix gives away: folders of slices, and DICOM files of any name."""

from __future__ import annotations

import gzip
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tack.io.checks.disguises import GZIP_SUFFIXES
from tack.io.errors import BadFileError

DICOM_SUFFIXES = (".dcm", ".dcm.gz", ".dicom", ".ima")
TIFF_SUFFIXES = (".tif", ".tiff", ".tif.gz", ".tiff.gz")

_MAX_FILES = 200_000
_MAX_FOLDERS, _MAX_LOOKS = 1000, 20
"""How many subfolders are searched for slices, and how many files in each."""

_DICOM = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0(?:UL|CS|UI|DA|.\0\0\0)", re.S)
"""The mark after the preamble, or with no preamble one of the first few elements."""


def scan_suffix(folder: Path) -> str:
    """The suffix under which Tack lists the format of a folder's slices, if it has any."""
    if suffix := _suffix_of(_own_files(folder)):
        return suffix
    stack = None
    for inner, names in itertools.islice(_walk(folder), _MAX_FOLDERS):
        with suppress(OSError):
            suffix = _suffix_of([*filter(Path.is_file, (inner / x for x in names[:_MAX_LOOKS]))])
            if suffix == ".dcm":
                return suffix
            stack = stack or (inner if suffix else None)
    if stack:
        raise BadFileError(f"it is a folder with no slices of its own: try {stack}")
    return ""


def _suffix_of(files: list[Path]) -> str:
    if any(file.name.lower().endswith(DICOM_SUFFIXES) or is_dicom(file) for file in files):
        return ".dcm"
    return ".tif" if any(file.name.lower().endswith(TIFF_SUFFIXES) for file in files) else ""


def files_in(path: Path) -> list[Path]:
    """A file itself, or a folder's files that are not hidden.

    Those of its subfolders count if it has a DICOMDIR, or no slices of its own.
    """
    if path.is_dir():
        if not (path / "DICOMDIR").is_file() and _suffix_of(own := _own_files(path)):
            return own
    elif path.name == "DICOMDIR":
        path = path.parent
    else:
        return [path] if path.is_file() else []
    found = (inner / name for inner, names in _walk(path) for name in names)
    if len(files := [*itertools.islice(found, _MAX_FILES + 1)]) > _MAX_FILES:
        raise BadFileError(f"its subfolders have over {_MAX_FILES:,} files: name one of those")
    return sorted(filter(Path.is_file, files))


def _own_files(folder: Path) -> list[Path]:
    return sorted(f for f in folder.iterdir() if not f.name.startswith(".") and f.is_file())


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder in a tree and the names of its files, but for hidden ones."""
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        yield Path(folder), sorted(name for name in names if not name.startswith("."))


def is_dicom(file: Path) -> bool:
    try:
        with opened(file) as stream:
            head = stream.read(132)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return False
    return bool(_DICOM.match(head))


def opened(file: Path) -> io.BufferedIOBase:
    """A file's bytes, decompressed if it `is_gzipped`."""
    return gzip.open(file) if is_gzipped(file) else file.open("rb")


def is_gzipped(file: Path) -> bool:
    return file.suffix.lower() in GZIP_SUFFIXES


def data_file(header: Path, name: str) -> Path:
    """The file that a detached header names. It may since have been gzipped."""
    file = header.parent / name.replace("\\", "/")
    for each in (file, file.with_name(f"{file.name}.gz")):
        if each.is_file():
            return each
    raise BadFileError(f"its data file {name} is {'not a file' if file.exists() else 'missing'}")


def numbered_files(header: Path, pattern: str, numbers: range, count: int) -> list[Path]:
    """The data files that a pattern such as `slice%03d.raw` names, of which there are `count`."""
    if len(numbers) != count:
        raise BadFileError(f"it names {len(numbers):,} data files, and its sizes need {count:,}")
    return [data_file(header, pattern % number) for number in numbers]
