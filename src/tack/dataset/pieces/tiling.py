"""How grids that fill a larger one fit together. It all follows from their extents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tack import Device, array, ones
from tack.arrays import CartesianProduct, ConstantArray, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import moved
from tack.dataset.model.ghosts import OutsideOf, original_extent
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.halo import Halo, Marks
from tack.dataset.pieces.messages import Endpoints
from tack.dataset.pieces.placement import Placement, lie_on_one_lattice
from tack.dataset.pieces.transfer import ON, Plan, Route, Transfer
from tack.dataset.topology.extents import Extent, ExtentIds, hull
from tack.dataset.topology.places import Within, copy_places
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u8


class Tiling:
    """The adjacency of grids that fill a box. It offers what `Seams` does for other pieces.

    Attributes:
        frames: The extent of each piece's points in the whole grid, ghosts included.
    """

    def __init__(self, data: PartitionedDataSet, placement: Placement) -> None:
        self.data, self.endpoints = data, Endpoints.of_pieces(data)
        (self._grids, self.frames, self.whole), self.box = placement, hull(placement.frames)
        self._model = next(grid for grid in self._grids if min(grid.dims))
        self._thick = tuple(int(n > 1) for n in self._model.dims)
        self._own_cells = self._originals("cells")
        self._owned: dict[int, list[Extent]] = {}
        # Gathering is collective, so it cannot wait until one rank wants the owners.
        self._own_points = self._originals("points") if self._own_cells else []

    @staticmethod
    def of(data: PartitionedDataSet, placement: Placement) -> Tiling | None:
        """None unless the pieces' own cells are extents that fill a box, with no overlap."""
        tiling = Tiling(data, placement)
        return tiling if _fill_exactly(tiling._own_cells, tiling.cells_of(tiling.box)) else None

    @cached_property
    def cores(self) -> list[Extent]:
        """The points of each piece's own cells."""
        return [*map(self._points_of, self._own_cells)]

    def cells_of(self, points: Extent) -> Extent:
        stop = [n - thick for n, thick in zip(points.stop, self._thick, strict=True)]
        return Extent.between(points.first, stop)

    def owned(self, on: str, piece: int) -> list[Extent]:
        """The extents of the whole's "points" or "cells" that a piece owns.

        Unless the pieces' flags say otherwise, the lowest piece that has a point owns it.
        """
        if on == "cells":
            return [self.cells_of(self.cores[piece])]
        if self._flags_name_owners:
            return [self._own_points[piece]]
        if piece not in self._owned:
            left = [core := self.cores[piece]]
            for other in self._core_table.meeting(core):
                if other < piece:
                    left = [rest for each in left for rest in each.without(self.cores[other])]
            is_one = sum(each.size for each in left) == hull(left).size
            self._owned[piece] = [hull(left)] if is_one else left
        return self._owned[piece]

    @cached_property
    def duplicates(self) -> list[AnyArray | None]:
        return [self._flags("points", k, self.frames[k], device) for k, device in self._here()]

    @cached_property
    def refresh(self) -> Transfer:
        meshes = [piece.mesh for piece in self.data]
        return self._transfer(self.frames, meshes, self.frames, meshes, in_place=True)

    def order(self, on: str) -> list[Any]:
        return [self.ids(on, self.frames[k], device) for k, device in self._here()]

    def ids(self, on: str, frame: Extent, device: Device) -> ExtentIds:
        """The global ids of the "points" or "cells" within an extent of points."""
        if on == "points":
            return ExtentIds(frame, self.whole, device)
        whole = [n - thick for n, thick in zip(self.whole, self._thick, strict=True)]
        return ExtentIds(self.cells_of(frame), whole, device)

    def _marks(self, piece: int, frame: Extent, device: Device) -> dict[str, Marks]:
        return {
            on: Marks(self._flags(on, piece, frame, device), self.ids(on, frame, device))
            for on in ON
        }

    def halo(self, layers: int, *, in_order: bool) -> Halo:
        """Each piece with so many layers of ghosts. A grid is always in the whole's order."""
        frames = [self.grown(core, min(layers, max(self.box.dims))) for core in self.cores]
        meshes = [
            self._mesh(frames[k], device) if self.frames[k].size else None
            for k, device in self._here()
        ]
        pieces = [mesh and piece.mesh for mesh, piece in zip(meshes, self.data, strict=True)]
        return Halo(
            meshes,
            [self._marks(k, frames[k], device) for k, device in self._here()],
            self._transfer(self.frames, pieces, frames, meshes),
            self._transfer(frames, meshes, self.frames, pieces),
            self._transfer(frames, meshes, frames, meshes, in_place=True),
            has_whole_ids=all(grid.ids for grid in self._grids if min(grid.dims)),
        )

    def merged(self) -> Halo:
        root = Endpoints.of_first_rank(self.data)
        meshes = [self._mesh(self.box, device) for device in root.devices]
        pieces = [piece.mesh for piece in self.data]
        return Halo.one_way(self._transfer(self.frames, pieces, [self.box], meshes, endpoints=root))

    def nodes(self, frame: Extent, device: Device) -> Any:
        """An extent's positions, if the whole grid's can be computed, and else None."""
        if (whole := self._nodes) is None:
            return None
        dims = frame.dims
        first = np.subtract(frame.first, self.box.first) if min(dims) else (0, 0, 0)
        if isinstance(whole, UniformCoordinates):
            return moved("the geometry", whole.part(first, dims), device)
        axes = (a[i : i + n] for a, i, n in zip(whole, first, dims, strict=True))
        return moved(
            "the geometry", CartesianProduct(*(array(axis, device="cpu") for axis in axes)), device
        )

    @cached_property
    def _nodes(self) -> Any:
        """The whole grid's `UniformCoordinates`, or its coordinates along each axis, or None."""
        pairs = zip(self._grids, self.frames, strict=True)
        held = [(grid, frame) for grid, frame in pairs if min(grid.dims)]
        grids, kinds = [grid for grid, _ in held], {type(grid.nodes) for grid, _ in held}
        if kinds == {UniformCoordinates} and lie_on_one_lattice(grids, [f.first for _, f in held]):
            grid, frame = max(
                held, key=lambda each: (each[0].nodes.dtype.scalar.bits, -sum(each[1].first))
            )
            return grid.nodes.part(self.box.seen_from(frame).first, self.box.dims)
        if kinds != {CartesianProduct}:
            return None
        type_ = np.result_type(*(grid.nodes.dtype.scalar.dtype for grid in grids))
        axes = [np.empty(n, type_) for n in self.box.dims]
        for grid, frame in reversed(held):
            for axis, name, first, stop in zip(
                axes, "xyz", *frame.seen_from(self.box), strict=True
            ):
                axis[first:stop] = getattr(grid.nodes, name).numpy()
        return axes

    def _originals(self, on: str) -> list[Extent]:
        """Each piece's points or cells that are no duplicates, or nothing unless all are boxes."""
        own = self.data.gather(lambda piece: original_extent(piece, on))
        pairs = zip(own, self.frames, strict=True)
        return [] if None in own else [each.shifted(frame.first) for each, frame in pairs if each]

    @cached_property
    def _flags_name_owners(self) -> bool:
        """Whether the ghost flags leave each point to one piece, which has a cell there."""
        pairs = zip(self._own_points, self.cores, strict=False)
        is_in_cores = all((own & core).size == own.size for own, core in pairs)
        return is_in_cores and _fill_exactly(self._own_points, self.box)

    @cached_property
    def _core_table(self) -> _ExtentTable:
        return _ExtentTable(self.cores)

    def _here(self) -> Iterator[tuple[int, Device]]:
        return zip(self.endpoints.numbers, self.endpoints.devices, strict=True)

    def _points_of(self, cells: Extent) -> Extent:
        stop = [n + thick for n, thick in zip(cells.stop, self._thick, strict=True)]
        return Extent.between(cells.first, stop) if cells.size else Extent.of((0, 0, 0))

    def grown(self, core: Extent, layers: int) -> Extent:
        grown = Extent.between(np.subtract(core.first, layers), np.add(core.stop, layers))
        return grown & self.box if core.size else core

    def _mesh(self, frame: Extent, device: Device) -> Mesh:
        is_aligned, is_mirrored, *_ = self._model.style
        is_wide = any(piece.topology.id_dtype is i64 for piece in self.data)
        grid = StructuredTopology(frame.dims, id_dtype=i64 if is_wide else None, device=device)
        grid = grid.variant(device, is_aligned=is_aligned, is_mirrored=is_mirrored)
        return Mesh(grid, self.nodes(frame, device), frame.size)

    def _flags(self, on: str, piece: int, frame: Extent, device: Device) -> AnyArray | None:
        frame = frame if on == "points" else self.cells_of(frame)
        owned = [extent.seen_from(frame) for extent in self.owned(on, piece)]
        if len(owned) == 1:
            return None if owned[0].size == frame.size else OutsideOf(owned[0], frame.dims, device)
        flags = ones(frame.size, u8, device=device)
        zeros = ConstantArray(frame.size, 0, u8, device=device)
        for extent in owned:
            copy_places(zeros, Within(extent, frame.dims), flags, Within(extent, frame.dims))
        return flags

    def _transfer(
        self,
        source_frames: Sequence[Extent],
        sources: Sequence[Mesh | None],
        target_frames: Sequence[Extent],
        targets: Sequence[Mesh | None],
        *,
        endpoints: Endpoints | None = None,
        in_place: bool = False,
    ) -> Transfer:
        receivers = endpoints or self.endpoints

        def routes(on: str, source: int, target: int, frame: Extent) -> Iterator[Route]:
            frame, wanted = (
                f if on == "points" else self.cells_of(f) for f in (frame, target_frames[target])
            )
            for extent in () if in_place and source == target else self.owned(on, source):
                if (common := extent & wanted).size:
                    yield Route(source, target, Within(common.seen_from(frame), frame.dims))

        def plan_for(on: str) -> Plan:
            plan, table = Plan([], []), _ExtentTable(target_frames)
            for source in self.endpoints.numbers:
                for target in table.meeting(self.cores[source]):
                    plan.sends.extend(routes(on, source, target, source_frames[source]))
            for target in receivers.numbers:
                for source in self._core_table.meeting(target_frames[target]):
                    plan.receives.extend(routes(on, source, target, target_frames[target]))
            return plan

        return Transfer((self.endpoints, receivers), sources, targets, plan_for, sum(self._thick))


class _ExtentTable:
    def __init__(self, extents: Sequence[Extent]) -> None:
        self._firsts, self._stops = np.array(extents).transpose(1, 0, 2)

    def meeting(self, extent: Extent) -> list[int]:
        common = np.minimum(self._stops, extent.stop) - np.maximum(self._firsts, extent.first)
        return np.flatnonzero((common > 0).all(axis=1)).tolist()


def _fill_exactly(extents: Sequence[Extent], box: Extent) -> bool:
    """Whether the extents cover each index in a box once, and no other.

    By inclusion and exclusion, an extent is a signed sum of the octants at its corners. Octants are
    independent, so the extents add up to the box only if all their other corners cancel.
    """
    ends = np.array([*extents, box[::-1]])  # Swapping its three pairs of ends negates the box.
    choices = np.indices((2, 2, 2)).reshape(3, 8).T
    corners, is_odd = ends[:, choices, range(3)], choices.sum(axis=1) % 2 == 1
    odd, even = (
        Counter(map(tuple, corners[:, k].reshape(-1, 3).tolist())) for k in (is_odd, ~is_odd)
    )
    return odd == even
