"""The values of a legacy file's arrays, with the types that VTK's reader gives them."""

from __future__ import annotations

from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import vtk_of
from tack.io.checks.legacy import Declared
from tack.io.checks.legacy_cursor import Cursor, Stored
from tack.io.text_rows import parse_numbers
from tack.io.vtk_meshes import UnusualError, texts_of

_TYPES = {
    name: np.dtype(code)
    for names, code in {
        "char signed_char": "i1",
        "unsigned_char": "u1",
        "short": "i2",
        "unsigned_short": "u2",
        "int": "i4",
        "unsigned_int": "u4",
        "long": "long",
        "unsigned_long": "ulong",
        "long_long vtktypeint64 vtkidtype": "i8",
        "unsigned_long_long vtktypeuint64": "u8",
        "float": "f4",
        "double": "f8",
    }.items()
    for name in names.split()
}


def numbers_at(file: Cursor, stored: Stored) -> HostArray:
    dtype = _TYPES[stored.type]
    if file.is_binary:
        form = ">i4" if stored.type == "vtkidtype" else dtype.newbyteorder(">")
        return np.frombuffer(file.content, form, stored.size, stored.start).astype(dtype)
    text = file.content[stored.start : stored.stop]
    given = parse_numbers(text, float if dtype.kind == "f" else int, "")
    with np.errstate(over="ignore"):
        values = given.astype(dtype, copy=False)
    # VTK has its own ways with numbers that do not fit their type.
    if dtype.kind == "f":
        fits = np.isinf(values) == np.isinf(given)
    else:
        fits = (values == given) & (given < 2**63 - 1)
    if len(values) != stored.size or not fits.all():
        raise UnusualError
    return values


def vtk_array(file: Cursor, array: Declared) -> Any:
    if "\N{REPLACEMENT CHARACTER}" in array.name or array.name == "vtkGhostLevels":
        raise UnusualError
    if array.stored.type == "string" and array.components == 1:
        return texts_of(_texts_at(file, array.stored), array.name)
    values = numbers_at(file, array.stored)
    if array.keyword == "COLOR_SCALARS" and not file.is_binary:
        values = (values.astype(float).clip(0, 1) * 255 + 0.5).astype(np.uint8)
    result = vtk_of(values.reshape(-1, array.components), array.name)
    for k, name in enumerate(array.names):
        result.SetComponentName(k, unquote_to_bytes(name))
    return result


def _texts_at(file: Cursor, stored: Stored) -> list[bytes]:
    content = file.content[stored.start : stored.stop]
    if not file.is_binary:
        return [unquote_to_bytes(line.removesuffix(b"\r")) for line in content.split(b"\n")[:-1]]
    texts, at = [], 0
    while at < len(content):
        # A text starts with its length, whose top two bits give that number's own size.
        start = at + (size := 8 >> (content[at] >> 6))
        at = start + int.from_bytes(content[at:start]) % 2 ** (8 * size - 2)
        texts.append(content[start:at])
    return texts
