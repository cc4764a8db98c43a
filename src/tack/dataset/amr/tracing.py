"""The mesh in which particles cross an AMR dataset."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tack.dataset.amr.leaf_cells import all_leaves
from tack.dataset.amr.leaf_mesh import LeafMesh, member_names
from tack.dataset.amr.leaves import Leaves
from tack.dataset.amr.point_values import on_points
from tack.dataset.amr.values import box_field
from tack.dataset.arguments.fields import called
from tack.dataset.model.members import Temporary


def for_tracing(
    data: Any, leaves: Leaves, drivers: Sequence[Any], sampled: Iterable[str]
) -> tuple[Any, list[str]]:
    """The leaves with the fields to sample, and the names of the drivers on their points.

    A particle needs no matching faces, and is far quicker in hexahedra than in polyhedra.
    """
    averaged, names = {}, []
    for k, given in enumerate(drivers):
        if not (field := box_field(data, leaves.boxes, given)):
            raise ValueError(f"{called(given)} must be on points or cells: project() it first")
        names.append(Temporary(given if isinstance(given, str) else f"field {k}"))
        averaged[names[-1]] = on_points(leaves, field)
    mesh = LeafMesh(data, leaves, leaves.derived(all_leaves, False))
    known = member_names(data, None)
    whole = mesh.with_members([name for name in sampled if name in known], averaged)
    return whole if data.comm is not None else whole[0], [*names]
