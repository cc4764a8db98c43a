"""Clouds of Lagrangian particles."""

from __future__ import annotations

import re

import numpy as np

from tack.dataset.shapes import VERTEX
from tack.interop.host.importing import HostMesh
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.openfoam.dictionaries import UnknownValueError
from tack.io.formats.openfoam.fields import field_names
from tack.io.formats.openfoam.folders import Piece
from tack.io.formats.openfoam.tokens import NUMERIC, Tokens, parsed
from tack.io.formats.openfoam.values import in_tack_order
from tack.io.loaders import Request
from tack.notices import warn

_BARYCENTRIC = "its positions are barycentric coordinates"


def read_cloud(piece: Piece, folder: str, request: Request) -> HostMesh | None:
    """A vertex for each particle, or None if there are none."""
    names = field_names(piece, folder)
    if "positions" not in names:
        if "coordinates" in names:
            raise UnknownValueError(_BARYCENTRIC)
        return None
    with piece.open(f"{folder}/positions") as file:
        if not file.header or not len(points := _positions(file.tokens)):
            return None
    arrays = {}
    for name in filter(request.wants, names):
        if name not in ("positions", "coordinates"):
            with piece.open(f"{folder}/{name}") as file:
                type = file.header.word("class")
                if (element := type.removesuffix("Field")) in NUMERIC:
                    arrays[name] = in_tack_order(file.tokens.numbers(element), element)
                else:
                    warn(f"{folder}/{name} is left out: its class is {type}")
    ids = np.arange(len(points) + 1)
    types = np.full(len(points), VERTEX.code, np.uint8)
    return HostMesh(points, types, ids, ids[:-1], point_arrays=arrays)


def _positions(tokens: Tokens) -> HostArray:
    """Each particle has its position, then its cell, and in some versions more."""
    if (count := tokens.count()) == 0:
        return np.empty((0, 3))
    tokens.expect("(")
    scalar, label = tokens.types["scalar"], tokens.types["label"]
    text = tokens.content[tokens.position :]
    if not tokens.is_binary:
        rows = re.findall(rb"\(([^()]*)\)", text)
        if rows and len(rows[0].split()) == 4:
            raise UnknownValueError(_BARYCENTRIC)
        numbers = parsed(b" ".join(rows), scalar)
        if len(numbers) == 3 * (len(rows) if count is None else count):
            return numbers.reshape(-1, 3)
    elif count:
        text = text[text.find(b"(") :]
        for scalars, labels in ((3, 1), (4, 2), (4, 3)):
            size = scalars * scalar.itemsize + labels * label.itemsize
            stride = size + len(b"()\n")
            if text[size + 1 :: stride][:count] == b")" * count:
                if labels == 3:
                    raise UnknownValueError(_BARYCENTRIC)
                return np.ndarray((count, 3), scalar, text, 1, (stride, scalar.itemsize)).copy()
    raise BadFileError(f"it does not have the positions of its {count} particles")
