"""The points where a level crosses edges. Each cell lists its own, and equal ones are merged."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import concat, empty
from tack.dataset.core.origins import Between
from tack.dataset.ops.classify import classes_of_cells, classify
from tack.dataset.ops.concatenate import run_starts
from tack.dataset.ops.cutting.level import Level
from tack.dataset.ops.distinct import Distinct
from tack.dataset.views.mesh import Mesh
from tack.lang.tensors import vec2
from tack.lang.types import f32, f64
from tack.runtime.kernel import kernel


class Signs:
    """Which side of a level each point is on, and the sides that each cell has corners on."""

    def __init__(self, mesh: Mesh, values: Any, level: float) -> None:
        self.mesh, self.values, self.level = mesh, values, Level(level, values.dtype.scalar)
        self.given_level = level
        self.points = classify(values, self.level)
        self.cells = classes_of_cells(mesh.topology.cell_points, self.points)

    def new_keys(self, count: int) -> Array:
        """Room for the keys of some crossings, by which cells find that they have the same one.

        A key is the edge's end under the level and then the other end, or twice the end that is on
        the level.
        """
        return empty(count, vec2(self.mesh.topology.id_dtype), device=self.points.device)

    def merged(self, cuts: Sequence[Any]) -> tuple[Between, list[Array]]:
        """The distinct crossings of some cutters, and for each cutter the numbers of its `keys`.

        It takes the keys away from the cutters, so that their memory is freed.
        """
        keys = [vars(cut).pop("keys") for cut in cuts]
        every = keys[0] if len(keys) == 1 else concat(keys or [self.new_keys(0)])
        distinct, starts = Distinct(every), run_starts([len(each) for each in keys])
        precision = f64 if f64 in (self.values.dtype, self.mesh.nodes.dtype.scalar) else f32
        ends = self.new_keys(len(distinct.firsts))
        weights = empty(len(ends), precision, device=ends.device)
        _weigh(every, distinct.firsts, self.values, self.level, ends, weights)
        numbers = [distinct.numbers[a:b] for a, b in itertools.pairwise(starts)]
        return Between(ends, weights, self.given_level), numbers


@kernel(lanes=1)
def _weigh(
    keys: Array, firsts: Array, values: Array, level: Level, ends: Array, weights: Array
) -> None:
    for i in range(len(ends)):
        ends[i] = under, over = keys[firsts[i]]
        weights[i] = 1.0 if under == over else level.fraction(values[under], values[over])
