"""A field as a medium: its bricks, and the transfer function that says how it looks."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from tack.dataset import H1, DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.ranks import allgather, together
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.color_scale import ColorScale
from tack.rendering.options import as_numbers
from tack.rendering.volumes.bricks import TABLE_STEPS, Brick, box_of, brick_of
from tack.rendering.volumes.empty_space import EmptySpace
from tack.rendering.volumes.resampling import resampled
from tack.runtime.devices import backend_of

_LAYERS = 40
"""By default, an opacity is that of a layer of which this many span the data's diagonal."""

_MIN_STEPS, _MAX_STEPS = 400, 4000
"""Along the diagonal. Between these limits, a ray takes one step for each cell."""

_DEFAULT_OPACITIES = 0.97 * np.linspace(0, 1, 33) ** 1.5

_ALMOST_OPAQUE = 1 - 1e-6


class Volume:
    """A field as a medium. All ranks make it together.

    Attributes:
        bricks, empty_space: This rank's bricks, and where each is empty.
        lower, upper: The box around all ranks' bricks.
        step: How far apart a ray's samples are.
        colors, densities: The transfer function's steps. A length `d` leaves `2 ** (-density * d)`
            of the light.
    """

    def __init__(
        self,
        data: AnyDataSet,
        scale: ColorScale,
        opacities: Any,
        thickness: float | None,
        resolution: int | None,
    ) -> None:
        comm = getattr(data, "comm", None)
        self.bricks = _bricks_of(data, scale, resolution, comm)
        found = allgather(comm, [(brick.corners, brick.spacing) for brick in self.bricks])
        corners = np.vstack([each for each, _ in found] or [np.zeros((1, 3))])
        self.lower, self.upper = corners.min(axis=0), corners.max(axis=0)
        diagonal = math.dist(self.lower, self.upper) or 1.0
        finest = min((spacing for _, spacing in found), default=diagonal)
        self.step = float(np.clip(finest, diagonal / _MAX_STEPS, diagonal / _MIN_STEPS))
        places = (np.arange(TABLE_STEPS) + 0.5) / TABLE_STEPS
        self.colors = scale.colors[(places * len(scale.colors)).astype(int)]
        clearness = 1 - opacities.clip(0, _ALMOST_OPAQUE)
        self.densities = -np.log2(clearness) / (thickness or diagonal / _LAYERS)
        with together(comm):
            self.empty_space = [EmptySpace(brick, self.densities) for brick in self.bricks]

    def clouds(self) -> list[tuple[Any, float]]:
        """The bricks' corners, for framing."""
        return [(_on_device(brick.corners, brick.codes.device), 0.0) for brick in self.bricks]

    def without_bricks(self) -> Volume:
        """The same, for a rank that has none of it."""
        volume = copy.copy(self)
        volume.bricks, volume.empty_space = [], []
        return volume

    def overlaps(self, other: Volume) -> bool:
        return bool(
            (np.maximum(self.lower, other.lower) < np.minimum(self.upper, other.upper)).all()
        )


def opacities_on(scale: ColorScale, opacity: Any) -> Any:
    """The opacity of each step of a transfer function, from `Scene.add_volume`'s option."""
    given = as_numbers(_DEFAULT_OPACITIES if opacity is None else opacity)
    is_paired = given.ndim == 2 and given.shape[1] == 2
    values, opacities = given.T if is_paired else (np.zeros(0), given)
    is_sound = opacities.size and opacities.ndim < 2 and ((opacities >= 0) & (opacities <= 1)).all()
    if not (is_sound and np.isfinite(values).all() and (np.diff(values) >= 0).all()):
        raise ValueError(
            "opacity must be a number from 0 to 1, a list of them, or (value, opacity) pairs "
            f"whose values rise, not {opacity!r}"
        )
    # The first and last steps stand for all that is beyond the limits, so they take those exactly.
    places = np.linspace(0, 1, TABLE_STEPS)
    if not is_paired:
        return np.interp(places, np.linspace(0, 1, opacities.size), opacities.ravel())
    spread = np.geomspace if scale.octaves else np.linspace
    return np.nan_to_num(np.interp(spread(scale.low, scale.high, TABLE_STEPS), values, opacities))


def _bricks_of(
    data: AnyDataSet, scale: ColorScale, resolution: int | None, comm: Any
) -> list[Brick]:
    are_boxes = all(
        map_all_pieces(lambda piece: not piece.num_cells or box_of(piece) is not None, data)
    )
    kinds = map_all_pieces(lambda piece: piece.fields[COLOR_FIELD].space._kind, data)
    if any(kind != (H1, 1) and (are_boxes or kind[0] is td.Constant) for kind in kinds):
        mesh: Any = data
        data.fields[COLOR_FIELD] = td.project(data, COLOR_FIELD, H1(mesh))
    pieces: list[DataSet] = [p for p in map_own_pieces(lambda piece: piece, data) if p.num_cells]
    if not are_boxes:
        return resampled(pieces, scale, resolution, comm)
    with together(comm):
        return [
            brick_of(piece, box, scale.levels(piece.fields[COLOR_FIELD].values), scale.octaves)
            for piece in pieces
            if (box := box_of(piece))
        ]


def _on_device(positions: Any, device: tack.Device) -> tack.Array:
    scalar = tack.f64 if backend_of(device).supports_f64 else tack.f32
    return tack.array(positions, tack.vec3(scalar), device=device)
