"""Which of a field's values a reduction counts: those that are owned, and lie in its set."""

from __future__ import annotations

from tack import Array, atomic_min, concat, empty, full, kernel, zeros
from tack.algorithms import compress
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.fields.traces import SideTraces
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import OutsideOf
from tack.dataset.model.needs import NEIGHBOURS, Needs, is_lower_block
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.blanking import has_hidden_cells, visible_among
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.masks import flagged, mask_of, mask_of_rows
from tack.dataset.topology.places import Listed, Masked, Places, Within
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import u8


def needs_for_faces(faces: Set) -> Needs:
    """The neighbours, unless each member of a set is counted by the piece on its side.

    A wall between two pieces then keeps both its sides.
    """
    return Needs(len(faces) > 0 and (faces.sides is None or without_cells(faces).max() > 0))


def needs_for_counting(data: DataSet, field: str | Field, where: str | Set | None) -> Needs:
    """What `counted_field` needs, and `counted_ids` for the field that it gives."""
    space = data.fields.resolve(field).space
    on = None if where is None else data.sets.resolve(where).on
    if isinstance(space, Constant | L2):
        return Needs(on == "faces" and isinstance(space, Constant))
    if space.entities != "points":
        return NEIGHBOURS
    return Needs(on not in (None, "points") or has_hidden_cells(data), owners=True)


def without_cells(faces: Set) -> Array:
    """1 for each member of a set whose side has no cell."""
    marks = empty(len(faces), u8, device=faces.ids.device)
    _mark_without_cells(faces.mesh.topology.faces, faces.ids, faces.sides, marks)
    return marks


def counted_field(data: DataSet, given: str | Field, where: str | Set | None) -> Field:
    """The field whose values count. Within a set of faces, a cell field is put on the faces."""
    field = data.fields.resolve(given)
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is None or chosen.on != "faces" or field.space != Constant(data):
        return field
    field, space = for_means(field), Values(data, "faces")
    out = zeros(space.size, float_type(field.values.dtype), device=data.device)
    faces, is_visible = data.topology.faces, data.ghosts.is_visible()
    _take_from_sides(field.values, faces, chosen.ids, chosen.sides, is_visible, out)
    if field.sparse_boundary is not None:
        field.sparse_boundary.overwrite(out)
    return Field(space, out)


def counted_ids(data: DataSet, space: Space, where: str | Set | None) -> Array | None:
    """The indices of a space's values that are owned and lie in `where`, or None for all."""
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and has_hidden_cells(data):
        chosen = Set.unchecked(data.mesh, chosen.on, visible_among(data, chosen.on, chosen.ids))
    ids = None if chosen is None else _places(space, chosen)
    if (is_owned := _is_owned(data, space)) is None:
        return ids
    return flagged(is_owned) if ids is None else compress(take(is_owned, ids), ids)


def counted_places(data: DataSet, space: Space, where: str | Set | None) -> Places:
    """`counted_ids` for a kernel to loop over. The ids are stored only if there is a set."""
    if where is not None:
        return Listed(counted_ids(data, space, where))
    is_owned, flags = _is_owned(data, space), getattr(data.ghosts, space.entities, None)
    if isinstance(flags, OutsideOf) and not has_hidden_cells(data):
        return flags.originals()
    return Within.all_of((1, 1, space.size)) if is_owned is None else Masked(is_owned)


def _is_owned(data: DataSet, space: Space) -> AnyArray | None:
    """A mask of the space's values that this piece counts, or None if it counts all.

    A point has its own flag, or else counts if an owned cell has it. Any other value counts with
    the first visible cell that has it. What only hidden cells have does not count.
    """
    is_visible = data.ghosts.is_visible()
    is_on_faces = space.entities == "faces" or isinstance(space, SideTraces)
    if is_on_faces and is_lower_block(space.topology):
        return zeros(space.size, u8, device=data.device)
    is_owned, cells = data.ghosts.is_owned(space.entities), data.ghosts.is_owned("cells")
    if is_owned is not None and is_visible is not None and space.entities == "points":
        return mask_of(visible_among(data, "points", flagged(is_owned)), space.size)
    if is_owned is not None or cells is None:
        return is_owned
    if space.entities == "points":
        return mask_of_rows(space.cell_dofs(), flagged(cells), space.size)
    firsts = full(space.size, data.num_cells, id_type(data.num_cells), device=data.device)
    _find_first_cells(space.cell_dofs(), is_visible, firsts)
    return take(concat([cells, full(1, is_visible is None, u8, device=data.device)]), firsts)


def _places(space: Space, chosen: Set) -> Array:
    """The indices of the space's values that lie in a set."""
    if chosen.on == space.entities or (chosen.on == "points" and isinstance(space, H1)):
        return chosen.ids
    if chosen.on == "cells":
        return flagged(mask_of_rows(space.cell_dofs(), chosen.ids, space.size))
    if chosen.on == "faces" and isinstance(space, H1):
        return flagged(mask_of_rows(space.topology.face_points, chosen.ids, space.size))
    advice = "H1" if chosen.on == "points" else "Values(data, 'faces')"
    kind = "cells" if isinstance(space, Constant) else space.entities
    raise ValueError(f"a set of {chosen.on} has no values on {kind}: project() them to {advice}")


@kernel(lanes=1)
def _mark_without_cells(faces: Faces, ids: Array, sides: Array, marks: Array) -> None:
    for i in range(len(ids)):
        marks[i] = sides[i] >= faces.sides.count(ids[i])


@kernel(lanes=1)
def _find_first_cells(dofs: RaggedArray, is_visible: Array | None, firsts: Array) -> None:
    for c in range(len(dofs)):
        for n in range(dofs.count(c) if is_visible is None or is_visible[c] else 0):
            if dofs.item(c, n) >= 0:
                atomic_min(firsts, dofs.item(c, n), c)


@kernel(lanes=1)
def _take_from_sides(
    values: Array,
    faces: Faces,
    ids: Array,
    sides: Array | None,
    is_visible: Array | None,
    out: Array,
) -> None:
    """A side with no visible cell gives way to the next."""
    for i in range(len(ids)):
        count = faces.sides.count(ids[i])
        first = 0 if sides is None else min(sides[i], count - 1)
        for k in range(count):
            cell = faces.side(ids[i], (first + k) % count)[0]
            if is_visible is None or is_visible[cell]:
                out[ids[i]] = values[cell]
                break
