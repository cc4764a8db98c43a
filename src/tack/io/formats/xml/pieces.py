"""Joining the arrays of the <Piece>s in one of VTK's XML files, as VTK's reader does."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.checks.xml import extent_in
from tack.io.extents import cells_of, cover
from tack.io.vtk_meshes import UnusualError

LISTS = {"UnstructuredGrid": ("Cells",), "PolyData": ("Verts", "Lines", "Strips", "Polys")}


class ListedPieces:
    """Pieces that list their cells. Each list has those of all pieces in turn.

    Attributes:
        counts: For "Point" and "Cell", how many each piece has.
        lists: For each list, how many of its cells each piece has.
    """

    def __init__(self, body: Element) -> None:
        pieces = body.findall("Piece")
        self.elements = [x for x in pieces if int(x.attrib["NumberOfPoints"])] or pieces[:1]
        self.lists = {name: self._counts(name) for name in LISTS[body.tag]}
        cells = [*map(sum, zip(*self.lists.values(), strict=True))]
        self.counts = {"Point": self._counts("Points"), "Cell": cells}

    def _counts(self, name: str) -> list[int]:
        return [int(piece.get(f"NumberOf{name}", 0)) for piece in self.elements]

    def joined(self, on: str, arrays: list[HostArray]) -> HostArray:
        if on == "Cell":
            sizes = zip(*self.lists.values(), strict=True)
            runs = [np.split(x, np.cumsum(own)[:-1]) for x, own in zip(arrays, sizes, strict=True)]
            arrays = [run for of_list in zip(*runs, strict=True) for run in of_list]
        return np.concatenate(arrays)


class GridPieces:
    """Pieces that fill an extent. Where they overlap, the later one counts.

    Attributes:
        counts: For "Point", "Cell" and the axes "X", "Y" and "Z", how many each piece has.
    """

    def __init__(self, body: Element) -> None:
        self.elements = body.findall("Piece")
        boxes = np.array([extent_in(piece.attrib["Extent"], "") for piece in self.elements])
        whole, sizes = extent_in(body.attrib["WholeExtent"], ""), boxes[..., 1] - boxes[..., 0]
        self.extent = np.stack([boxes[..., 0].min(axis=0), boxes[..., 1].max(axis=0)], axis=1)
        if sizes.min() < 0 or (boxes != boxes.clip(whole[:, :1], whole[:, 1:])).any():
            raise UnusualError
        if len(boxes) > 1:
            is_flat = self.extent[:, 0] == self.extent[:, 1]
            if ((sizes == 0) != is_flat).any() or not cover(cells_of(boxes), cells_of(self.extent)):
                raise UnusualError
        firsts = boxes[..., 0] - self.extent[:, 0]
        self._places = {
            "Point": (firsts, sizes + 1),
            "Cell": (firsts, np.maximum(sizes, 1)),
            **{axis: (firsts[:, [k]], sizes[:, [k]] + 1) for k, axis in enumerate("XYZ")},
        }
        self.counts = {on: [*map(math.prod, x.tolist())] for on, (_, x) in self._places.items()}

    def joined(self, on: str, arrays: list[HostArray]) -> HostArray:
        firsts, sizes = (each[:, ::-1] for each in self._places[on])
        row = arrays[0].shape[1:]
        whole = np.empty((*(firsts + sizes).max(axis=0), *row), arrays[0].dtype)
        for first, size, values in zip(firsts, sizes, arrays, strict=True):
            whole[tuple(map(slice, first, first + size))] = values.reshape(*size, *row)
        return whole.reshape(-1, *row)


Pieces = ListedPieces | GridPieces
