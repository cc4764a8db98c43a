"""Telling from a file's content which of the formats that share its suffix it has."""

from __future__ import annotations

import gzip
import re
import zlib
from pathlib import Path

from tack.io.content import mapped
from tack.io.errors import BadFileError
from tack.io.formats.scans.recognition import is_dicom

_HEAD = 1 << 16

_FLUENT = re.compile(rb"\s*+\(")
_AVS = re.compile(
    rb"(?:\s|#.*|(?!))*+\d++"
    rb"(?:(?:[ \t]++\d++){4}[ \t\r]*+(?:#.*)?$|(?:\s|#.*|(?!))++(?:data|geom))",
    re.M,
)
"""Five counts, or a number of steps and what changes between them."""

_ABAQUS = re.compile(rb"^[ \t]*+\*(?:HEADING|NODE|PART|INCLUDE)\b", re.M | re.I)
_TECPLOT = re.compile(rb"^[ \t]*+(?:VARIABLES|ZONE)\b", re.M | re.I)
_NASTRAN = re.compile(
    rb"^[ \t]*+(?:CEND\b|BEGIN +BULK\b|ENDDATA\b|GRID\*?[ \t,]++\d|INCLUDE[ \t]*+['\"])",
    re.M | re.I,
)
_APDL = re.compile(
    rb"^[ \t]*+(?:/(?:BATCH|CLEAR|COM|CONFIG|FILNAME?|NOPR|PREP7|SOLU|TITLE|UNITS)\b|[NE]BLOCK,)",
    re.M | re.I,
)


def usual_suffix(path: Path, suffix: str) -> str:
    """The suffix under which Tack lists this file's format, given the one that its name has."""
    if suffix in (".msh", ".msh.gz", ".dat") and _FLUENT.match(_head_of(path)):
        return ".cas"
    if suffix in (".img", ".img.gz") and is_dicom(path):
        return ".dcm"
    if suffix == ".inp":
        if _AVS.match(head := _head_of(path)):
            return ".avs"
        if not _ABAQUS.search(head):
            _refuse_apdl(head)
    if suffix == ".dat" and not _TECPLOT.search(head := _head_of(path)):
        _refuse_apdl(head)
        # Bulk data may stand alone, with any number of other cards before its first GRID.
        with mapped(path) as content:
            if _NASTRAN.search(head) or _NASTRAN.search(content):
                return ".bdf"
    return suffix


def _refuse_apdl(head: bytes) -> None:
    if _APDL.search(head):
        raise BadFileError("it is an Ansys APDL deck, which Tack does not read")


def _head_of(path: Path) -> bytes:
    """A file's first bytes, decompressed if its name ends in `.gz`, with no byte-order mark."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(_HEAD).removeprefix(b"\xef\xbb\xbf")
    except (EOFError, zlib.error) as fault:
        raise BadFileError(f"it is cut short or damaged: {fault}") from None
