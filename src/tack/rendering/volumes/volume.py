"""A field as a medium: its bricks, and the transfer function that says how it looks."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import numpy.typing as npt

import tack
import tack.dataset as td
from tack.arrays.array import Array
from tack.dataset import DataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.dataset.ranks import allgather, together
from tack.rendering.color_field import COLOR_FIELD, converted
from tack.rendering.color_scale import ColorScale
from tack.rendering.options import as_numbers
from tack.rendering.types import Floats
from tack.rendering.volumes.bricks import (
    TABLE_STEPS,
    Brick,
    Encoding,
    Source,
    box_of,
    brick_of,
    source_of,
)
from tack.rendering.volumes.empty_space import EmptySpace
from tack.rendering.volumes.faces import FaceTriangles
from tack.rendering.volumes.resampling import resampled
from tack.rendering.volumes.shading import normals_of
from tack.rendering.volumes.solids import on_grid_points
from tack.runtime.devices import backend_of

_LAYERS = 40
"""By default, an opacity is that of a layer of which this many span the data's diagonal."""

_MIN_STEPS, _MAX_STEPS = 400, 4000
"""The steps along the diagonal. Between these limits, a step is a mean cell's width."""

_DEFAULT_OPACITIES = 0.97 * np.linspace(0, 1, 33) ** 1.5

_ALMOST_OPAQUE = 1 - 1e-6


class Volume:
    """A field as a medium. All ranks make a volume together.

    Attributes:
        bricks, empty_space: This rank's bricks, and where each is empty.
        normals: Those of each brick, if the volume is shaded.
        scale: What the colour bar shows.
        bulk: The data's volume over its area.
        is_resampled: Whether the data is a mesh, whose shape is not the bricks' shape.
        faces: This rank's faces of such a mesh.
        lower, upper: The box around all ranks' bricks.
        step, least_step: How far apart a ray's samples are, and how close in a thin solid.
        colors, densities: The transfer function's steps. A length `d` leaves `2 ** (-density * d)`
            of the light.
    """

    def __init__(
        self,
        data: AnyDataSet,
        scale: ColorScale,
        opacities: Floats,
        thickness: float | None,
        resolution: int | None,
        *,
        shade: bool = False,
    ) -> None:
        self._build(data, scale, Encoding(scale.octaves), resolution, shade=shade)
        self._set_transfer_function(scale, opacities, thickness)

    def with_transfer_function(
        self, scale: ColorScale, opacities: Floats, thickness: float | None
    ) -> Volume:
        """The same bricks in other colours and opacities, on a scale with the same limits."""
        volume = copy.copy(self)
        volume._set_transfer_function(scale, opacities, thickness)
        return volume

    def _set_transfer_function(
        self, scale: ColorScale, opacities: Floats, thickness: float | None
    ) -> None:
        self.scale, self.colors = scale, colors_on(scale)
        thickness = thickness or min(self.diagonal / _LAYERS, self.bulk)
        self.densities = -np.log2(1 - opacities.clip(0, _ALMOST_OPAQUE)) / thickness
        with together(self.comm):
            self.empty_space: list[Any] = [
                EmptySpace(brick, self.densities, shows_gaps=self.is_resampled)
                for brick in self.bricks
            ]

    def _build(
        self,
        data: AnyDataSet,
        scale: ColorScale,
        encoding: Encoding,
        resolution: int | None,
        *,
        shade: bool = False,
    ) -> None:
        """Make the bricks and faces, with the field's levels on a scale."""
        self.comm = comm = getattr(data, "comm", None)
        data = converted(data, scale.levels)
        self.is_resampled = not all(map_all_pieces(_is_box_or_has_no_solid, data))
        self.faces: list[FaceTriangles] = []
        if self.is_resampled:
            made, self.faces, self.bulk = resampled(data, encoding, resolution, comm)
        else:
            made = _bricks_of_grids(data, encoding, comm, with_neighbours=shade)
            self.bulk = _bulk_of([brick for brick, _ in made], comm)
        self.bricks = [brick for brick, _ in made]
        found = allgather(comm, [(brick.corners, brick.spacing) for brick in self.bricks])
        corners = np.vstack([each for each, _ in found] or [np.zeros((1, 3))])
        self.lower, self.upper = corners.min(axis=0), corners.max(axis=0)
        self.diagonal = diagonal = math.dist(self.lower, self.upper) or 1.0
        finest = min((spacing for _, spacing in found), default=diagonal)
        self.step = float(np.clip(finest, diagonal / _MAX_STEPS, diagonal / _MIN_STEPS))
        self.least_step = 0.0 if self.is_resampled else min(self.step, finest)
        self.normals: list[Array] = []
        if shade:
            with together(comm):
                self.normals = [normals_of(*each, encoding.octaves, diagonal) for each in made]

    def clouds(self) -> list[tuple[Array, float]]:
        """A mesh's outer points or the bricks' corners, for framing."""
        if self.is_resampled:
            return [(faces.in_world(), 0.0) for faces in self.faces if faces.is_outside]
        return [(_on_device(brick.corners, brick.codes.device), 0.0) for brick in self.bricks]

    def without_bricks(self) -> Volume:
        """A copy of the volume for a rank that draws none of it."""
        volume = copy.copy(self)
        volume.bricks, volume.empty_space, volume.normals, volume.faces = [], [], [], []
        return volume

    def overlaps(self, other: Volume) -> bool:
        return all(np.maximum(self.lower, other.lower) < np.minimum(self.upper, other.upper))


def colors_on(scale: ColorScale) -> Floats:
    """The colour of each step of a transfer function."""
    places = (np.arange(TABLE_STEPS) + 0.5) / TABLE_STEPS
    return scale.colors_at(places)


def opacities_on(scale: ColorScale, opacity: npt.ArrayLike | None) -> Floats:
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


def _is_box_or_has_no_solid(piece: DataSet) -> bool:
    return not piece.num_cells or piece.topology.dimension < 3 or box_of(piece) is not None


def _bricks_of_grids(
    data: AnyDataSet, encoding: Encoding, comm: Any, *, with_neighbours: bool
) -> list[tuple[Brick, Source]]:
    """This rank's bricks. `with_neighbours`, a source reaches into the grid's other pieces."""
    data = on_grid_points(data)
    pieces = widened = map_own_pieces(lambda piece: piece, data)
    if with_neighbours and not isinstance(data, DataSet):
        widened = _with_ghost_layer(pieces, comm)
    made = []
    with together(comm):
        for piece, wide in zip(pieces, widened, strict=True):
            if piece.num_cells and (box := box_of(piece)):
                brick = brick_of(piece, box, piece.fields[COLOR_FIELD].values, encoding)
                grid, box = (wide, wide_box) if (wide_box := box_of(wide)) else (piece, box)
                made.append((brick, source_of(grid, box, grid.fields[COLOR_FIELD].values)))
    return made


def _with_ghost_layer(pieces: list[DataSet], comm: Any) -> list[DataSet]:
    """The pieces, with ghost cells for those of each block that is cut from one grid."""
    widened, solid = list(pieces), [k for k, piece in enumerate(pieces) if piece.num_cells]
    for name in dict.fromkeys(allgather(comm, [pieces[k].name for k in solid])):
        own = [k for k in solid if pieces[k].name == name]
        block = td.PartitionedDataSet([pieces[k] for k in own], comm=comm)
        if layout_of(block).tiling:
            for k, piece in zip(own, td.ghost_cells(block), strict=True):
                widened[k] = piece
    return widened


def _bulk_of(bricks: list[Brick], comm: Any) -> float:
    """The volume over the area of the box around all ranks' bricks, along the first one's axes."""
    found = allgather(comm, [(brick.corners, brick.sides) for brick in bricks])
    if not found:
        return math.inf
    axes = found[0][1] / np.hypot.reduce(found[0][1], axis=0)
    widths = np.ptp(np.linalg.solve(axes, np.vstack([each for each, _ in found]).T), axis=1)
    return float(0.5 / np.sum(1 / widths))


def _on_device(positions: Floats, device: tack.Device) -> Array:
    scalar = tack.f64 if backend_of(device).supports_f64 else tack.f32
    return tack.array(positions, tack.vec3(scalar), device=device)
