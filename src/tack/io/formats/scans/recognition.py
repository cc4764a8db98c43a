"""Finding the scans that no suffix gives away: folders of slices, and DICOM files of any name."""

from __future__ import annotations

import gzip
import io
import itertools
import re
import zlib
from contextlib import suppress
from pathlib import Path

from tack.io.errors import BadFileError

DICOM_SUFFIXES = (".dcm", ".dcm.gz", ".dicom", ".ima")
TIFF_SUFFIXES = (".tif", ".tiff", ".tif.gz", ".tiff.gz")

_MAX_LOOKS = 20
_DICOM = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0(?:UL|CS|UI|DA|.\0\0\0)", re.S)
"""The mark after the preamble, or with no preamble one of the first few elements."""


def scan_suffix(folder: Path) -> str:
    """The suffix under which Tack lists the format of a folder's slices, if it has any."""
    if suffix := _suffix_of(files_in(folder)):
        return suffix
    for inner in itertools.islice(filter(Path.is_dir, folder.iterdir()), _MAX_LOOKS):
        with suppress(OSError):
            if _suffix_of([*filter(Path.is_file, itertools.islice(inner.iterdir(), _MAX_LOOKS))]):
                raise BadFileError(f"it is a folder with no slices of its own: try {inner}")
    return ""


def _suffix_of(files: list[Path]) -> str:
    if any(file.name.lower().endswith(DICOM_SUFFIXES) or is_dicom(file) for file in files):
        return ".dcm"
    return ".tif" if any(file.name.lower().endswith(TIFF_SUFFIXES) for file in files) else ""


def files_in(path: Path) -> list[Path]:
    """A file itself, or a folder's files that are not hidden. A DICOMDIR adds the subfolders'."""
    if path.is_dir() and not (path / "DICOMDIR").is_file():
        top, found = path, path.iterdir()
    elif path.is_dir() or path.name == "DICOMDIR":
        top = path if path.is_dir() else path.parent
        found = top.rglob("*")
    else:
        return [path] if path.is_file() else []
    shown = (f for f in found if not any(x.startswith(".") for x in f.relative_to(top).parts))
    return sorted(filter(Path.is_file, shown))


def is_dicom(file: Path) -> bool:
    try:
        with opened(file) as stream:
            head = stream.read(132)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return False
    return bool(_DICOM.match(head))


def opened(file: Path) -> io.BufferedIOBase:
    """A file's bytes, decompressed if its name ends in `.gz`."""
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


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
