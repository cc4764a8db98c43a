"""The flow that one piece sees: its own, and what the other pieces have answered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, bitcast, concat, constant, empty, func, kernel, vec, vec3, zeros
from tack.algorithms import HashSet, compress
from tack.dataset.locate.candidates import TreeSearch
from tack.dataset.locate.integrators import UNKNOWN, Flow
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_faces
from tack.dataset.pieces.addresses import piece_of
from tack.dataset.pieces.boxes import Boxes, boxes_on_device, holds
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.masks import flagged
from tack.lang.types import f32, i32, i64, u8

_FOLD = constant(8)
"""A cell across a seam can be nearer only within so many distances, if they meet at 15° or more."""


class _Answers(NamedTuple):
    keys: Array
    homes: Array
    positions: Array
    velocities: Array


class PieceFlow(Flow):
    """A piece's flow, which goes on beyond its ghosts as far as the others have told it.

    A cell of another piece is given as its address, plus the number of cells here.

    Attributes:
        homes: Each cell's address among the halo's meshes.
        boundary: On a surface or a line, a search among the faces on this mesh's boundary.
        wanted: For each line that waits, the position to ask about, and how far it has come there.
    """

    IS_PIECE = True

    def __init__(self, local: Flow, number: int, homes: Array, boxes: Boxes) -> None:
        self.local, self.number, self.homes = local, number, homes
        self.locator = locator = local.locator
        self.method, self.geometry = local.method, local.geometry
        self.boundary = None if local.geometry is None else _boundary_of(locator.source.data)
        self.others = boxes_on_device(np.delete(boxes, number, axis=0), locator.source.nodes)
        types, device = (vec(4, i64), i64, locator.dtype, locator.dtype), homes.device
        self._keep(_Answers(*(empty(0, type, device=device) for type in types)))

    def for_lines(self, count: int) -> PieceFlow:
        types = self.locator.dtype, self.locator.dtype.scalar
        self.wanted = tuple(empty(count, type, device=self.homes.device) for type in types)
        return self

    def homes_of(self, cells: Array) -> Array:
        out = empty(len(cells), i64, device=cells.device)
        _find_homes(self.homes, cells, out)
        return out

    def learn(self, questions: Sequence[Array], found: Sequence[Array]) -> None:
        """Keep these answers, and the earlier ones that were used.

        A step that is tried again asks all that it did before, so the rest can be forgotten.
        """
        keys = empty(len(found[0]), self.answers.keys.dtype, device=self.homes.device)
        _find_keys(*questions, keys)
        pairs = zip(self.answers, (keys, *found), strict=True)
        kept = (concat([compress(self.is_used, old), new.astype(old.dtype)]) for old, new in pairs)
        self._keep(_Answers(*kept))

    def _keep(self, answers: _Answers) -> None:
        self.answers, self.known = answers, HashSet(answers.keys)
        self.is_used = zeros(len(answers.keys), u8, device=self.homes.device)

    @func
    def at(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any]:
        count, scalar = len(self.homes), self.locator.dtype.scalar
        cell, there, velocity, distance = self.local.nearest(
            position, hint if hint < count else -1, moved
        )
        is_sure = cell >= 0
        if self.boundary is not None and is_sure and distance > self.locator.margin:
            # Off a curved surface, a cell beyond this piece's boundary may be nearer.
            reach = _FOLD * distance
            is_sure = self.boundary.next(self.boundary.start(), there, reach)[0] < 0
        if is_sure or not self._may_be_elsewhere(position, min(moved, distance)):
            return cell, there, velocity
        number = self.known.find(_key_of(position, moved, scalar))
        if number < 0:
            return i64(UNKNOWN), position, vec3(scalar(moved))
        entry = self.known.firsts[number]
        home, self.is_used[entry] = self.answers.homes[entry], 1
        return (
            count + home if home >= 0 else -1,
            self.answers.positions[entry],
            self.answers.velocities[entry],
        )

    @func
    def crossing_time(self, c: int, velocity: Any) -> Any:
        return self.local.crossing_time(c, velocity)

    @func
    def is_foreign(self, cell: int) -> bool:
        return cell >= len(self.homes) or piece_of(self.homes[cell]) != self.number

    @func
    def _may_be_elsewhere(self, position: Any, moved: Any) -> bool:
        reach = 0 if self.local.geometry is None else moved
        for b in range(len(self.others)):
            if holds((self.others[b][0] - reach, self.others[b][1] + reach), position):
                return True
        return False


def _boundary_of(data: DataSet) -> TreeSearch:
    topology, is_outer = data.topology, empty(data.topology.num_faces, u8, device=data.device)
    _mark_outer(topology.faces, is_outer)
    return TreeSearch(take_faces(FieldSelection(data, ()), flagged(is_outer)), None)


@func
def _key_of(position: Any, moved: Any, scalar: Any) -> Any:
    return [i64(bitcast(scalar(x), i32 if scalar is f32 else i64)) for x in (*position, moved)]


@kernel(lanes=1)
def _mark_outer(faces: Faces, is_outer: Array) -> None:
    for f in range(len(is_outer)):
        is_outer[f] = faces.sides.count(f) == 1


@kernel
def _find_keys(positions: Array, moved: Array, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = _key_of(positions[i], moved[i], moved.dtype)


@kernel(lanes=1)
def _find_homes(homes: Array, cells: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = homes[cells[n]] if cells[n] < len(homes) else cells[n] - len(homes)
