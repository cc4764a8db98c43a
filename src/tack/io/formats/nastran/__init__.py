"""The bulk data of Nastran, and of the solvers that share its format."""

from __future__ import annotations

from pathlib import Path

from tack.interop.host.importing import HostMesh, to_dataset
from tack.io.errors import BadFileError
from tack.io.formats.decks.elements import mesh_of
from tack.io.formats.nastran import elements, grids
from tack.io.formats.nastran.bulk import bulk_data
from tack.io.formats.nastran.cards import read_cards
from tack.io.loaders import Format
from tack.notices import warn

_READ = {*grids.CARDS, *elements.CARDS}
_CHANGING_THE_MESH = {
    *("CBEND", "CCONEAX", "CFLUID2", "CFLUID3", "CFLUID4", "CIHEX1", "CIHEX2", "CIHEX3"),
    *("CTRIARG", "CTRAPRG", "CTRIAAX", "CTRAPAX", "CTORDRG", "CELBOW", "CHEX8", "CHEX20"),
    *("CIFHEX", "CIFPENT", "CIFQUAD", "CIFQDX", "CHEXCZ", "CPENTCZ", "CHACAB", "CHACBR"),
    *("CGEN", "EGRID", "GRIDB", "GRIDG", "SELOC", "SEMPLN", "INSTNCE", "RELOC"),
}


def _mesh(path: Path) -> HostMesh:
    bulk = bulk_data(path)
    cards, others = read_cards(bulk.text, _READ)
    if refused := sorted(others & _CHANGING_THE_MESH):
        raise BadFileError(f"Tack does not read {', '.join(refused)}, on which its mesh depends")
    node_ids, points = grids.positions(cards)
    blocks, ids, properties = elements.read(cards, node_ids)
    elements.check_pyramids(blocks, points)
    mesh = mesh_of(points, node_ids, blocks, ids)
    mesh.cell_arrays = {**mesh.cell_arrays, "nastran:ref": properties}
    if bulk.lacks_end and bulk.open_line and not bulk.open_line.startswith(tuple(others)):
        raise BadFileError("it seems cut short: it ends within its mesh, with no ENDDATA")
    if bulk.lacks_end or bulk.open_line:
        warn("the bulk data has no ENDDATA, so it may be cut short. If it is whole, add that line")
    if others:
        warn(f"only the mesh is read, and not {', '.join(sorted(others))}")
    return mesh


FORMAT = Format.of_one_mesh(_mesh, to_dataset, has_other_files=True)
