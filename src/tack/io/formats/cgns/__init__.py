"""CGNS files. Each zone is a block, with its solutions and its boundary conditions."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.cgns.files import opened
from tack.io.formats.cgns.regions import add_regions
from tack.io.formats.cgns.sections import Sections
from tack.io.formats.cgns.solutions import Layout, points_in, variables_in
from tack.io.formats.cgns.steps import Step, times_of
from tack.io.formats.cgns.tree import Node
from tack.io.loaders import Format, RawPiece, Request
from tack.io.variables import FieldArrays, load_fields
from tack.io.zones import Zone
from tack.notices import warn

_UNREAD = {
    "ParticleZone_t": "particle zones",
    "RigidGridMotion_t": "rigid motions of grids",
    "IntegralData_t": "integral data",
    "ConvergenceHistory_t": "convergence histories",
}


def load(path: Path, request: Request) -> list[RawPiece]:
    with opened(path) as root:
        time = request.time_among(_times(root))
        zones = [
            (base, zone, step)
            for base in root.labelled("CGNSBase_t")
            for step in [Step.of(base, time, request.step)]
            for zone in step.zones(base)
        ]
        if not zones:
            raise BadFileError("it has no zones")
        pieces, left_out = [], set[str]()
        for base, node, step in request.share(zones):
            with faults_in(f"the zone {node.name!r}"):
                zone = _zone(root, base, node, step, request, left_out)
            pieces.append(zone.as_piece(f"{base.name}/{node.name}", time))
            left_out.update(
                f"the {what}"
                for label, what in _UNREAD.items()
                if base.labelled(label) or node.labelled(label)
            )
    if left_out:
        warn(f"some of the file is left out: {'; '.join(sorted(left_out))}")
    return pieces


def times(path: Path) -> list[float]:
    with opened(path) as root:
        return _times(root)


def _times(root: Node) -> list[float]:
    each = [times for base in root.labelled("CGNSBase_t") if (times := times_of(base))]
    return each[0] if len(each) == 1 else sorted({time for times in each for time in times})


def _zone(
    root: Node, base: Node, node: Node, step: Step, request: Request, left_out: set[str]
) -> Zone:
    sizes = node.integers().reshape(3, -1)
    layout, grid = Layout(sizes[0].tolist(), sizes[1].tolist()), step.grid(node)
    points = recall("coordinates", (node, grid), lambda: points_in(grid, layout))
    zone, layout, sections, unread = recall(
        "zone", node, lambda: _bare(root, base, node, layout, points)
    )
    left_out.update(unread)
    variables = variables_in(step.solutions(node), layout, sections, left_out)
    fields = load_fields(*variables, int(base.integers()[1]), request)
    return dataclasses.replace(zone, points=points, fields=fields)


def _bare(
    root: Node, base: Node, node: Node, layout: Layout, points: HostArray
) -> tuple[Zone, Layout, Sections | None, set[str]]:
    """A zone with no fields, its layout and its sections, and what it leaves out."""
    left_out: set[str] = set()
    sections = None
    if node.text_in("ZoneType", "Structured") != "Structured":
        versions = [each.values()[0] for each in root.labelled("CGNSLibraryVersion_t")]
        sections = Sections(node, len(points), max(versions, default=4))
        layout = Layout(layout.points, [len(sections.cells.types)])
    zone = Zone(points, sections.cells if sections else layout.points, FieldArrays({}, {}))
    for state in (each for owner in (base, node) for each in owner.labelled("ReferenceState_t")):
        for array in state.labelled("DataArray_t"):
            if len(values := array.values()) == 1:
                zone.metadata[array.name] = values.item()
    add_regions(zone, base, node, layout, sections, left_out)
    return zone, layout, sections, left_out


FORMAT = Format(load, times, has_one_mesh=True)
