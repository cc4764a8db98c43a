"""How pieces of any kind fit together, from the points that they share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tack.algorithms import argsort, compress, exclusive_scan
from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import array, concat, empty
from tack.dataset.core.global_ids import MADE
from tack.dataset.core.needs import addresses
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.ranks import highest
from tack.dataset.core.windows import Listed, Within, copy_places
from tack.dataset.fields.sets import flagged
from tack.dataset.ops.assemble import Block, firsts, stacked
from tack.dataset.ops.distinct import Distinct
from tack.dataset.pieces.halo import Halo, Marks
from tack.dataset.pieces.matching import Match, matches, numbered_apart
from tack.dataset.pieces.post import Post
from tack.dataset.pieces.routing import foreign, piece_of, place_of, places_among
from tack.dataset.pieces.stars import Part, Stars, as_keys, end_to_end, new_among
from tack.dataset.pieces.transfer import ON, Plan, Transfer
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Lists, Packed
from tack.dataset.topology.parts import scrambled
from tack.dataset.views.mesh import Mesh
from tack.lang.tensors import vec2
from tack.lang.types import i64, u8, u64
from tack.runtime.kernel import kernel


class Seams:
    def __init__(self, data: PartitionedDataSet) -> None:
        self.data, self.post, self.matches = data, Post.to_pieces(data), matches(data)
        self.parts = [
            Part(number, piece.topology, _own_cells(piece), match.owners)
            for number, piece, match in zip(data._numbers, data, self.matches, strict=True)
        ]
        self._shared = [flagged(_both(match.is_shared, match.is_kept)) for match in self.matches]
        blocks = data._schema().blocks
        self.is_joined = [
            bool(len(shared) or part.cells is not None)
            or (piece.num_cells > 0 and piece.topology.dimension < blocks[piece.name])
            for piece, part, shared in zip(data, self.parts, self._shared, strict=True)
        ]
        dimensions = (blocks[p.name] for p, j in zip(data, self.is_joined, strict=True) if j)
        self.dimension = highest(data.comm, max(dimensions, default=0))

    @cached_property
    def duplicates(self) -> list[Any]:
        """The flags on each piece's points, or None."""
        return [_duplicates(part.owners, part.number) for part in self.parts]

    def owners(self, on: str) -> list[Any]:
        """The address of each point or cell in the piece that owns it, or -1 if none does."""
        return [part.owners for part in self.parts] if on == "points" else self._cell_owners

    def order(self, on: str) -> list[Any]:
        """For those that are owned, distinct numbers that rise as the whole's points or cells."""
        schema, keys = self.data._schema(), []
        has_ids = len(schema.blocks) == 1 and not schema.lacks_ids[on]
        for number, piece in zip(self.data._numbers, self.data, strict=True):
            keys.append(addresses(number, piece._mesh.count(on), piece.device).copy())
            if has_ids and len(keys[-1]):
                _prefer_ids(getattr(piece.global_ids, on), keys[-1])
        return keys

    @cached_property
    def refresh(self) -> Transfer:
        """From owners to their ghosts."""
        meshes = [piece._mesh for piece in self.data]
        return self._transfer(
            meshes, meshes, lambda on: self._plan(self.owners(on)).between_others()
        )

    def halo(self, layers: int, *, in_order: bool) -> Halo:
        """Without `in_order`, a piece's own points and cells come first."""
        ghosts, grown = self._ghost_cells(layers), []
        for k, (part, match) in enumerate(zip(self.parts, self.matches, strict=True)):
            grown.append(
                _with_ghosts(part, match, self._shared[k], ghosts[k]) if self.is_joined[k] else None
            )
        if in_order:
            grown = self._in_order(self.post, grown)
            for each in filter(None, grown):
                each.topology._least_dimension = self.dimension
        meshes = [each and each.mesh for each in grown]
        pieces = [mesh and piece._mesh for mesh, piece in zip(meshes, self.data, strict=True)]

        def wanted(on: str) -> list[Array]:
            return [
                _addresses_in(each, on, piece) for each, piece in zip(grown, self.data, strict=True)
            ]

        def from_grown(on: str, addresses: Sequence[Any]) -> Plan:
            sizes = [piece._mesh.count(on) for piece in self.data]
            places = [*map(places_among, wanted(on), self.data._numbers, sizes)]
            return Plan.fetching(self.post, self.post, addresses, places)

        def back(on: str) -> Plan:
            return from_grown(
                on,
                [a if j else a[:0] for a, j in zip(self.owners(on), self.is_joined, strict=True)],
            )

        marks = [
            {on: Marks(_duplicates(found, number), found) for on in ON for found in [wanted(on)[k]]}
            for k, number in enumerate(self.data._numbers)
        ]
        return Halo(
            meshes,
            marks,
            self._transfer(pieces, meshes, lambda on: self._plan(wanted(on))),
            self._transfer(meshes, pieces, back),
            self._transfer(meshes, meshes, lambda on: from_grown(on, wanted(on)).between_others()),
        )

    def merged(self) -> Halo:
        """One mesh, on the first rank, of every piece's own cells."""
        root, parcels = Post.to_first_rank(self.data), {}
        for part, match in zip(self.parts, self.matches, strict=True):
            parcels[part.number, 0] = part, match.is_kept
        grown = self._in_order(
            root,
            [
                _welded([*came.values()], device)
                for came, device in zip(root.deliver(parcels), root.devices, strict=True)
            ],
        )
        meshes, dimension = [each and each.mesh for each in grown], self.data._schema().dimension
        inward = Transfer(
            (self.post, root),
            [piece._mesh for piece in self.data],
            meshes,
            lambda on: Plan.fetching(self.post, root, [getattr(each, on) for each in grown]),
            dimension,
        )
        return Halo(
            meshes, [dict.fromkeys(ON, Marks(None, None))] * len(meshes), inward, inward, inward
        )

    @cached_property
    def _stars(self) -> Stars:
        return Stars(self.post, self.parts, self._shared)

    def _plan(self, addresses: Sequence[Any]) -> Plan:
        return Plan.fetching(self.post, self.post, addresses)

    def _transfer(self, sources: Any, targets: Any, plan_for: Callable[[str], Plan]) -> Transfer:
        return Transfer((self.post, self.post), sources, targets, plan_for, self.dimension)

    def _ghost_cells(self, layers: int) -> list[Block]:
        """Each layer is the cells at the points that the one before brought."""
        front = known = [
            take(part.owners, ids) for part, ids in zip(self.parts, self._shared, strict=True)
        ]
        ghosts = [
            part.addressed(ids[:0]) for part, ids in zip(self.parts, self._shared, strict=True)
        ]
        for layer in range(layers):
            if not highest(self.data.comm, any(map(len, front))):
                break
            fresh = [
                cells.chosen(new_among(cells.parents, held.parents))
                for cells, held in zip(self._stars.of(front), ghosts, strict=True)
            ]
            ghosts = [end_to_end(pair) for pair in zip(ghosts, fresh, strict=True)]
            if layer + 1 < layers:
                points = [cells.rows.values for cells in fresh]
                front = [take(p, new_among(p, k)) for p, k in zip(points, known, strict=True)]
                known = [concat(pair) for pair in zip(known, front, strict=True)]
        return ghosts

    @cached_property
    def _cell_owners(self) -> list[Array]:
        """A ghost cell is a copy of the one that has the same points."""
        owners = [
            addresses(p.number, p.topology.num_cells, p.owners.device).copy() for p in self.parts
        ]
        if not highest(self.data.comm, any(part.cells is not None for part in self.parts)):
            return owners
        ids = [piece.ghosts._duplicates("cells") for piece in self.data]
        ghosts = [part.addressed(its_ids) for part, its_ids in zip(self.parts, ids, strict=True)]
        points = [take(each.rows.values, each.rows.offsets[:-1]) for each in ghosts]
        for k, near in enumerate(self._stars.of(points)):
            near = near.chosen(new_among(near.parents, near.parents[:0]))
            near = end_to_end([near.chosen(argsort(near.parents))])
            known = Distinct(_signatures(near))
            _find_originals(known, near.parents, _signatures(ghosts[k]), ids[k], owners[k])
        return owners

    def _in_order(self, targets: Post, grown: Sequence[Any]) -> list[Any]:
        orders = {}
        for on in ON:
            wanted = [
                empty(0, i64, device=device) if each is None else getattr(each, on)
                for each, device in zip(grown, targets.devices, strict=True)
            ]
            plan = functools.partial(lambda a, _: Plan.fetching(self.post, targets, a), wanted)
            meshes = [each and each.mesh for each in grown]
            keys = Transfer((self.post, targets), [], meshes, plan, 0).moved(on, self.order(on))
            orders[on] = [each if each is None else argsort(each) for each in keys]
        return [
            each and each.rearranged(orders["points"][k], orders["cells"][k])
            for k, each in enumerate(grown)
        ]


class _Grown(NamedTuple):
    """Cells of several pieces, with the addresses of those and of their points."""

    topology: Topology
    points: Array
    cells: Array

    @property
    def mesh(self) -> Mesh:
        return Mesh(self.topology, None, len(self.points))

    def rearranged(self, points: Array, cells: Array) -> _Grown:
        count, type, device = len(points), self.topology.id_dtype, points.device
        numbers, rising = empty(count, type, device=device), CountingArray(count, device=device)
        copy_places(rising, Within.all_of((1, 1, count)), numbers, Listed(points))
        topology = stacked([Block.of(self.topology).chosen(cells)], [numbers], count, type)
        return _Grown(topology, take(self.points, points), take(self.cells, cells))


def _own_cells(piece: Any) -> Array | None:
    is_own = piece.ghosts._is_original("cells")
    return None if is_own is None else flagged(is_own)


def _own_block(part: Part) -> Block:
    """With the cells' addresses as their parents."""
    own = addresses(part.number, part.topology.num_cells, part.owners.device)
    block = Block.of(part.topology)._replace(parents=own)
    return block if part.cells is None else block.chosen(part.cells)


def _id_type(count: int, parts: Sequence[Part]) -> Any:
    return i64 if any(part.topology.id_dtype is i64 for part in parts) else id_type(count)


def _with_ghosts(part: Part, match: Match, shared: Array, ghosts: Block) -> _Grown:
    """A ghost cell's points are those that the piece shares, or else new ones."""
    corners, own, device = ghosts.rows.values, _own_block(part), shared.device
    both = concat([take(part.owners, shared), corners])
    distinct = Distinct(as_keys(both))
    points = concat(
        [compress(match.is_kept, part.owners), take(both, distinct.firsts[len(shared) :])]
    )
    type = _id_type(len(points), [part])
    numbers, kept = exclusive_scan(match.is_kept, out=empty(len(part.owners), type, device=device))
    rising = CountingArray(len(points) - kept, kept, dtype=type, device=device)
    rows = Packed(ghosts.rows.offsets, distinct.numbers[len(shared) :])
    topology = stacked(
        [own, ghosts._replace(rows=rows)],
        [numbers, concat([take(numbers, shared), rising])],
        len(points),
        type,
    )
    return _Grown(topology, points, concat([own.parents, ghosts.parents]))


def _welded(came: Sequence[tuple[Part, Array]], device: Any) -> _Grown:
    parts = [part for part, _ in came]
    starts, owners = firsts([len(part.owners) for part in parts]), concat([p.owners for p in parts])
    places, is_owner = empty(len(owners), i64, device=device), empty(len(owners), u8, device=device)
    _flatten(owners, array(starts, i64, device=device), places, is_owner)
    type = _id_type(len(owners), parts)
    numbers, count = exclusive_scan(is_owner, out=empty(len(owners), type, device=device))
    numbers, blocks = take(numbers, places), [*map(_own_block, parts)]
    topology = stacked(blocks, [numbers[start:] for start in starts[:-1]], count, type)
    return _Grown(topology, compress(is_owner, owners), concat([block.parents for block in blocks]))


def _addresses_in(grown: _Grown | None, on: str, piece: Any) -> Array:
    return empty(0, i64, device=piece.device) if grown is None else getattr(grown, on)


def _duplicates(owners: Array, piece: int) -> Array | None:
    flags = foreign(owners, piece)
    return flags if len(flags) and flags.max() else None


def _both(one: Array, other: Array) -> Array:
    out = empty(len(one), u8, device=one.device)
    _multiply(one, other, out)
    return out


def _signatures(cells: Block) -> Array:
    keys = empty(len(cells.rows), vec2(i64), device=cells.rows.device)
    _sign(cells.rows, keys)
    return numbered_apart(keys)


@kernel
def _prefer_ids(ids: Array, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = ids[i] if ids[i] < MADE else MADE + keys[i]


@kernel
def _multiply(one: Array, other: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = one[i] * other[i]


@kernel(lanes=1)
def _flatten(owners: Array, starts: Array, places: Array, is_owner: Array) -> None:
    for i in range(len(owners)):
        places[i] = starts[piece_of(owners[i])] + place_of(owners[i]) if owners[i] >= 0 else 0
        is_owner[i] = owners[i] >= 0 and places[i] == i


@kernel(lanes=1)
def _sign(rows: Lists, keys: Array) -> None:
    for c in range(len(keys)):
        bits = u64(0)
        for j in range(rows.count(c)):
            bits += scrambled(rows.item(c, j))
        keys[c] = [i64(bits), 0]


@kernel(lanes=1)
def _find_originals(known: Distinct, cells: Array, keys: Array, ids: Array, owners: Array) -> None:
    for i in range(len(ids)):
        number = known.find(keys[i])
        owners[ids[i]] = cells[number] if number >= 0 else -1
