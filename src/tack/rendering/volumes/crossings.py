"""Where each pixel's ray crosses the faces of a resampled mesh, from front to back.

Crossings are listed and sorted as fragments are. A crossing has its pixel, its depth's bits negated
so that the nearest sorts first, the bits of the field's code, and 1 for an entry or -1 for an exit.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import tack
from tack.arrays.array import Array
from tack.lang.types import f32, i32
from tack.rendering.primitives.projection import ScreenTriangles, to_screen
from tack.rendering.primitives.triangles import ProjectedTriangles
from tack.rendering.raster.bins import Bins, batches
from tack.rendering.raster.fragments import FragmentLists, Pass, collect, pixel_word
from tack.rendering.samples import OFF_CENTRE, TILE_PIXELS, Band
from tack.rendering.view import NEAR, View
from tack.rendering.volumes.faces import FaceTriangles


class FacesInView(ProjectedTriangles):
    """A mesh's faces on the screen."""

    def __init__(
        self, faces: FaceTriangles, view: View, eye_points: Array, screen: ScreenTriangles
    ) -> None:
        super().__init__(faces.corners, view, eye_points, screen)
        self.codes, self.is_outside = faces.codes, faces.is_outside

    @classmethod
    def all_of(cls, faces: Sequence[FaceTriangles], view: View) -> list[FacesInView]:
        found = []
        for each in faces:
            eye_points = view.measured_from(each.origin, each.unit).eye_points(each.positions)
            screens = to_screen(view, eye_points, each.corners)
            found += [cls(each, view, eye_points, screen) for screen in screens]
        return found

    @tack.func
    def crossing(self, t: int, pixel: int, position: Any) -> Any:
        """The crossing with a triangle, found in space, where no corner is snapped."""
        turn = self.facing(t) * self.is_outside
        t, weights, normal = self.intersect(t, position)
        (origin, direction), (a, b, c) = self.view.ray(position), self.in_space(t)
        depth = a.z + normal.dot(a - origin - direction * a.z) / normal.dot(direction)
        depth = max(min(max(depth, min(a.z, b.z, c.z)), max(a.z, b.z, c.z)), NEAR)
        code = tack.bitcast(self.codes[t].dot(weights), i32)
        return [pixel_word(pixel), -tack.bitcast(depth, i32), code, i32(turn)]


def crossings_of(
    band: Band, faces: Sequence[FacesInView], comm: Any, device: tack.Device
) -> FragmentLists:
    """The crossings with all ranks' faces of one mesh."""
    passes = (
        Pass(partial(_list_crossings, band, each, bins), each.eye_points.device)
        for each in faces
        for bins in batches(band, each, 0, each.count)
    )
    return FragmentLists.sorted(band, collect(band, passes, comm, device), device)


@tack.func
def crossing(crossings: FragmentLists, k: int) -> tuple[Any, Any, Any]:
    """A crossing's depth, its code, and how it changes the number of solids that the ray is in."""
    _, depth, code, turn = crossings.fragments[k]
    return tack.bitcast(-depth, f32), tack.bitcast(code, f32), turn


@tack.kernel(lanes=1)
def _list_crossings(
    band: Band, faces: FacesInView, bins: Bins, starts: Array, found: Array
) -> None:
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        number, count = tile * TILE_PIXELS + pixel, 0
        for entry in bins.entries(tile):
            t = bins.primitives[entry]
            if faces.covers_centre(t, corner + in_tile):
                if len(found):
                    position = f32(corner + in_tile) + OFF_CENTRE
                    found[starts[number] + count] = faces.crossing(t, number, position)
                count += 1
        if len(found) == 0:
            starts[number] = count
