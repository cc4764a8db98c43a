"""Copying fields from the pieces that own points and cells to meshes that have them too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tack import Array, empty, kernel, vec3
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray
from tack.dataset.fields.spaces import H1, Constant, Space
from tack.dataset.fields.traces import SideTraces
from tack.dataset.model.schema import Form, missing, type_on
from tack.dataset.output import entity_maps
from tack.dataset.pieces.addresses import by_piece
from tack.dataset.pieces.messages import Endpoints
from tack.dataset.topology.places import Listed, Places, Within, copy_places, picked
from tack.dataset.topology.ragged import PermutedRows
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType, f32, i64

ON = {"points": (H1, 1), "cells": (Constant,)}


class Route(NamedTuple):
    """One end of a copy. Both ends list their routes between two pieces in the same order."""

    source: int
    target: int
    places: Places


class Plan(NamedTuple):
    """The routes that start on this rank, and those that end here, for the values of one space."""

    sends: list[Route]
    receives: list[Route]

    @staticmethod
    def fetching(
        sources: Endpoints,
        targets: Endpoints,
        addresses: Sequence[AnyArray],
        renumbered: Sequence[Array] = (),
    ) -> Plan:
        """Make a plan by having each target tell the sources what it wants of them.

        Args:
            addresses: For each target, where each of its values is, or -1 for none.
            renumbered: For each source, the place that an address stands for, if not its own.
        """
        receives, requests = [], {}
        for target, wanted in zip(targets.numbers, addresses, strict=True):
            for source, (which, places) in by_piece(wanted).items():
                receives.append(Route(source, target, Listed(which)))
                requests[target, source] = places
        sends = [
            Route(source, target, Listed(take(renumbered[k], places) if renumbered else places))
            for k, (source, asked) in enumerate(
                zip(sources.numbers, sources.deliver(requests), strict=True)
            )
            for target, places in asked.items()
        ]
        return Plan(sends, receives)

    def between_others(self) -> Plan:
        """The plan without the routes from a piece to itself."""
        return Plan(*([r for r in routes if r.source != r.target] for routes in self))


class Payload(NamedTuple):
    """One field's values in each source, and the arrays that take them in each target.

    Attributes:
        is_union: Whether the values are a set's marks, of which any source's counts.
    """

    kind: tuple[Any, ...]
    values: Sequence[Any]
    outs: Sequence[Any]
    is_union: bool = False


class Transfer:
    """A reusable exchange. A mesh that is None takes no part in it.

    Args:
        plan_for: Makes the plan for "points" or "cells". The others follow from the cells'.
        dimension: The dimension of the cells that have faces.
    """

    def __init__(
        self,
        ends: tuple[Endpoints, Endpoints],
        sources: Sequence[Mesh | None],
        targets: Sequence[Mesh | None],
        plan_for: Callable[[str], Plan],
        dimension: int,
    ) -> None:
        self.ends, self.sources, self.targets = ends, sources, targets
        self._plan_for, self._dimension = plan_for, dimension
        self._plans: dict[tuple[Any, ...], Plan] = {}

    def blanks(self, form: Form) -> list[Any]:
        """An array for each target. Where no route ends, floats are NaN and integers 0."""
        filled = defaultdict[int, int](int)
        for route in self.plan(form.kind).receives if form.kind in ON.values() else ():
            filled[route.target] += route.places.size

        def blank(number: int, mesh: Mesh) -> Array:
            size, device = form.space_on(mesh).size, mesh.topology.device
            if filled[number] == size:
                return empty(size, type_on(form.dtype, device), device=device)
            return missing(size, form.dtype, device)

        targets = zip(self.ends[1].numbers, self.targets, strict=True)
        return [mesh and blank(number, mesh) for number, mesh in targets]

    def moved(self, on: str, values: Sequence[Any], dtype: ElementType = i64) -> list[Any]:
        """Values on the sources' "points" or "cells", on the targets'."""
        payload = Payload(ON[on], values, self.blanks(Form(ON[on], dtype)))
        self.move([payload])
        return list(payload.outs)

    def move(self, payloads: Sequence[Payload]) -> None:
        """Copy all payloads in one exchange. At a shared face or node, the lowest piece wins."""
        (senders, receivers), messages = self.ends, defaultdict[tuple[int, int], list[Any]](list)
        first_source, first_target = senders.numbers.start, receivers.numbers.start
        devices = dict(zip(receivers.numbers, receivers.devices, strict=True))
        plans = [self.plan(payload.kind) for payload in payloads]
        for payload, plan in zip(payloads, plans, strict=True):
            for source, target, places in plan.sends:
                values = payload.values[source - first_source]
                is_near = devices.get(target) == values.device
                messages[source, target].append(_Portion.of(values, places, is_near=is_near))
        came = [{s: iter(p) for s, p in each.items()} for each in receivers.deliver(messages)]
        for payload, plan in zip(payloads, plans, strict=True):
            pairs = [(r, next(came[r.target - first_target][r.source])) for r in plan.receives]
            for route, portion in sorted(pairs, key=lambda pair: -pair[0].source):
                portion.put(
                    payload.outs[route.target - first_target], route.places, payload.is_union
                )

    def plan(self, kind: tuple[Any, ...]) -> Plan:
        if kind not in self._plans:
            on = next((on for on in ON if ON[on] == kind), None)
            self._plans[kind] = self._plan_for(on) if on else self._through_cells(kind)
        return self._plans[kind]

    def _through_cells(self, kind: tuple[Any, ...]) -> Plan:
        """The plan for a space that is on neither points nor cells.

        A copy of a cell has its corners in the same order, and so its nodes, edges and faces.
        """
        plan, meshes = Plan([], []), (self.sources, self.targets)
        for end, routes in enumerate(self.plan(ON["cells"])):
            spaces: dict[int, Any] = {}
            for route in routes:
                index = (route.source, route.target)[end] - self.ends[end].numbers.start
                if index not in spaces:
                    spaces[index] = kind[0](_without_positions(meshes[end][index]), *kind[1:])
                space = spaces[index]
                cells = route.places.listed(space.topology.device)
                has_faces = space.entities == "faces" or isinstance(space, SideTraces)
                if has_faces and space.topology.dimension < self._dimension:
                    cells = cells[:0]
                plan[end].append(route._replace(places=_Dofs(space, cells)))
        return plan


def _without_positions(mesh: Any) -> Mesh:
    """Numbering needs no positions, and a halo's meshes have none of their own."""
    nodes = ConstantArray(mesh.num_points, 0, vec3(f32), device=mesh.topology.device)
    return Mesh(mesh.topology, nodes, mesh.num_points)


class _Dofs(Listed):
    """Some cells' values, in turn. Each is twice its place, plus 1 if the cell sees it reversed."""

    def __init__(self, space: Space, cells: AnyArray) -> None:
        super().__init__(entity_maps.as_seen_by(space, PermutedRows(space.cell_dofs(), cells)))


class _Portion(NamedTuple):
    """Values on their way. On one device they stay where they are until they are put."""

    values: AnyArray
    places: Places | None

    @staticmethod
    def of(values: AnyArray, places: Places, *, is_near: bool) -> _Portion:
        if isinstance(places, _Dofs):
            return _Portion(entity_maps.moved(values, places.ids, True), None)
        return _Portion(values, places) if is_near else _Portion(picked(values, places), None)

    def put(self, out: Array, places: Places, is_union: bool) -> None:
        if isinstance(places, _Dofs):
            _put_dofs(self.values, places.ids, is_union, out)
        else:
            copy_places(self.values, self.places or Within.all_of(places.shape), out, places)


@kernel(lanes=1)
def _put_dofs(values: Array, dofs: Array, is_union: bool, out: Array) -> None:
    for i in range(len(dofs)):
        value = values[i]
        is_empty = False if len(out.dtype.shape) else value == 0
        if dofs[i] >= 0 and not (is_union and is_empty):
            out[dofs[i] >> 1] = -value if dofs[i] & 1 else value
