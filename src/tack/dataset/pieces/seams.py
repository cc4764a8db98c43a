"""How pieces of any kind fit together, from the points that they share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from tack import Array, concat, empty, kernel
from tack.algorithms import argsort, compress
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.global_ids import MADE
from tack.dataset.model.needs import addresses
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.cells import CellArray
from tack.dataset.pieces.addresses import mark_foreign, places_among
from tack.dataset.pieces.cell_owners import cell_owners
from tack.dataset.pieces.halo import Halo, Marks
from tack.dataset.pieces.matching import Match, match_points
from tack.dataset.pieces.messages import Endpoints
from tack.dataset.pieces.stars import PieceCells, Stars, concat_cell_arrays, new_among
from tack.dataset.pieces.stitching import Stitched, stitch_all, stitch_ghosts
from tack.dataset.pieces.transfer import ON, Plan, Transfer
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.masks import flagged
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64


class Seams:
    """The adjacency of any pieces. It offers what a `Tiling` does for grids.

    Attributes:
        is_joined: Whether each piece here has anything to do with the others.
        dimension: The highest dimension among all joined pieces.
    """

    def __init__(self, data: PartitionedDataSet) -> None:
        self.data = data
        self.endpoints = Endpoints.of_pieces(data)
        self.matches = match_points(data)
        self.pieces = [
            PieceCells(number, piece.topology, _own_cells(piece), match.owners)
            for number, piece, match in zip(data.piece_numbers, data, self.matches, strict=True)
        ]
        self._shared = [*map(_kept_and_shared, self.matches)]
        blocks = data.schema().blocks
        self.is_joined = [
            bool(len(shared) or own.cells is not None)
            or (piece.num_cells > 0 and piece.topology.dimension < blocks[piece.name])
            for piece, own, shared in zip(data, self.pieces, self._shared, strict=True)
        ]
        dimensions = (blocks[p.name] for p, j in zip(data, self.is_joined, strict=True) if j)
        self.dimension = all_reduce_max(data.comm, max(dimensions, default=0))

    @cached_property
    def duplicates(self) -> list[Array | None]:
        """The flags on each piece's points, or None."""
        return [_duplicates(own.owners, own.number) for own in self.pieces]

    def owners(self, on: str) -> list[Array]:
        """The address of each point or cell in the piece that owns it, or -1 if none does."""
        return [own.owners for own in self.pieces] if on == "points" else self._cell_owners

    def order(self, on: str) -> list[Array]:
        """Distinct keys for the owned points or cells, which rise in the whole dataset's order."""
        schema, keys = self.data.schema(), []
        has_ids = len(schema.blocks) == 1 and not schema.lacks_ids[on]
        for number, piece in zip(self.data.piece_numbers, self.data, strict=True):
            own = addresses(number, piece.mesh.count(on), piece.device).copy()
            keys.append(
                order_keys(getattr(piece.global_ids, on), own) if has_ids and len(own) else own
            )
        return keys

    @cached_property
    def refresh(self) -> Transfer:
        """The transfer from owners to their ghosts, in the pieces as they are."""
        meshes = [piece.mesh for piece in self.data]
        return self._transfer(
            meshes, meshes, lambda on: self._plan(self.owners(on)).between_others()
        )

    def halo(self, layers: int, *, in_order: bool) -> Halo:
        """Each piece with so many layers of ghosts.

        With `in_order`, points and cells have the whole's order. Without, a piece's own come first.
        """
        pairs = enumerate(zip(self.pieces, self._ghost_cells(layers), strict=True))
        grown = [
            stitch_ghosts(own, self.matches[k].is_kept, self._shared[k], ghosts)
            if self.is_joined[k]
            else None
            for k, (own, ghosts) in pairs
        ]
        if in_order:
            grown = self._in_order(self.endpoints, grown, self.dimension)
        meshes = [each and each.mesh for each in grown]
        pieces = [mesh and piece.mesh for mesh, piece in zip(meshes, self.data, strict=True)]
        held = {on: _addresses_in(grown, on, self.endpoints) for on in ON}

        def from_grown(on: str, wanted: Sequence[Array]) -> Plan:
            sizes = [piece.mesh.count(on) for piece in self.data]
            places = [*map(places_among, held[on], self.data.piece_numbers, sizes)]
            return Plan.fetching(self.endpoints, self.endpoints, wanted, places)

        def back(on: str) -> Plan:
            pairs = zip(self.owners(on), self.is_joined, strict=True)
            return from_grown(on, [each if is_joined else each[:0] for each, is_joined in pairs])

        return Halo(
            meshes,
            [
                {on: Marks(_duplicates(held[on][k], number), held[on][k]) for on in ON}
                for k, number in enumerate(self.data.piece_numbers)
            ],
            self._transfer(pieces, meshes, lambda on: self._plan(held[on])),
            self._transfer(meshes, pieces, back),
            self._transfer(meshes, meshes, lambda on: from_grown(on, held[on]).between_others()),
        )

    def merged(self) -> Halo:
        """One mesh, on the first rank, of every piece's own cells."""
        root = Endpoints.of_first_rank(self.data)
        came = root.deliver({(own.number, 0): own for own in self.pieces})
        pairs = zip(came, root.devices, strict=True)
        grown = self._in_order(
            root, [stitch_all([*sent.values()], device) for sent, device in pairs]
        )
        return Halo.one_way(self._fetching(root, grown))

    @cached_property
    def _stars(self) -> Stars:
        return Stars(self.endpoints, self.pieces, self._shared)

    def _plan(self, addresses: Sequence[Array]) -> Plan:
        return Plan.fetching(self.endpoints, self.endpoints, addresses)

    def _transfer(
        self,
        sources: Sequence[Mesh | None],
        targets: Sequence[Mesh | None],
        plan_for: Callable[[str], Plan],
    ) -> Transfer:
        return Transfer(
            (self.endpoints, self.endpoints), sources, targets, plan_for, self.dimension
        )

    def _ghost_cells(self, layers: int) -> list[CellArray]:
        """Each layer is the cells at the points that the one before brought."""
        shared = [*zip(self.pieces, self._shared, strict=True)]
        front = known = [take(own.owners, ids) for own, ids in shared]
        ghosts = [own.addressed(ids[:0]) for own, ids in shared]
        for layer in range(layers):
            if not all_reduce_max(self.data.comm, any(map(len, front))):
                break
            fresh = [
                cells.chosen(new_among(cells.parents, held.parents))
                for cells, held in zip(self._stars.of(front), ghosts, strict=True)
            ]
            ghosts = [concat_cell_arrays(pair) for pair in zip(ghosts, fresh, strict=True)]
            if layer + 1 < layers:
                points = [cells.rows.values for cells in fresh]
                front = [take(p, new_among(p, k)) for p, k in zip(points, known, strict=True)]
                known = [concat(pair) for pair in zip(known, front, strict=True)]
        return ghosts

    @cached_property
    def _cell_owners(self) -> list[Array]:
        if not all_reduce_max(self.data.comm, any(own.cells is not None for own in self.pieces)):
            return [own.cell_addresses.copy() for own in self.pieces]
        ghosts = [piece.ghosts.duplicates("cells") for piece in self.data]
        return cell_owners(self._stars, self.pieces, ghosts)

    def _fetching(self, targets: Endpoints, grown: Sequence[Stitched | None]) -> Transfer:
        return Transfer(
            (self.endpoints, targets),
            [piece.mesh for piece in self.data],
            [each and each.mesh for each in grown],
            lambda on: Plan.fetching(self.endpoints, targets, _addresses_in(grown, on, targets)),
            self.data.schema().dimension,
        )

    def _in_order(
        self, targets: Endpoints, grown: Sequence[Stitched | None], dimension: int = 0
    ) -> list[Any]:
        transfer = self._fetching(targets, grown)
        keys = zip(*(transfer.moved(on, self.order(on)) for on in ON), strict=True)
        return [
            each and each.rearranged(argsort(its_keys[0]), argsort(its_keys[1]), dimension)
            for each, its_keys in zip(grown, keys, strict=True)
        ]


def order_keys(ids: AnyArray, places: Array) -> Array:
    """Turn places into keys that sort by the global ids, and then by place if those are hashes."""
    _prefer_ids(ids, places)
    return places


def _addresses_in(grown: Sequence[Stitched | None], on: str, endpoints: Endpoints) -> list[Array]:
    return [
        getattr(each, on) if each else empty(0, i64, device=device)
        for each, device in zip(grown, endpoints.devices, strict=True)
    ]


def _own_cells(piece: DataSet) -> Array | None:
    is_own = piece.ghosts.is_original("cells")
    return None if is_own is None else flagged(is_own)


def _duplicates(owners: Array, piece: int) -> Array | None:
    flags = mark_foreign(owners, piece)
    return flags if len(flags) and flags.max() else None


def _kept_and_shared(match: Match) -> Array:
    shared = flagged(match.is_shared)
    return compress(take(match.is_kept, shared), shared)


@kernel
def _prefer_ids(ids: Array, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = ids[i] if ids[i] < MADE else MADE + keys[i]
