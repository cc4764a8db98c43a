"""One step's fields on another step's mesh."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.fields.boundary_values import with_nan
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Space
from tack.dataset.filters.probe import probe
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.ranks import together
from tack.dataset.series.sharing import have_same_cells, pieces_of, with_pieces
from tack.dataset.sources.grids import point_cloud

_TOLERANCE = 0.1
"""Two meshes of one curved boundary differ by less than this much of an average cell."""


def resampled(
    source: AnyDataSet, names: Sequence[str], target: AnyDataSet, spaces: Sequence[Space]
) -> list[dict[str, Field]]:
    """For each of the target's pieces, the named fields in its space. Outside they are NaN."""
    check_same_space(source, target)
    clouds = [point_cloud(space.device_positions()) for space in spaces]
    dimension = max(as_pieces(source).schema().dimension, 1)
    extent = np.nan_to_num(np.ptp(source.bounds, axis=0).max())
    tolerance = _TOLERANCE * extent / max(source.num_cells, 1) ** (1 / dimension)
    samples: Any = probe(source, with_pieces(target, clouds), fields=names, tolerance=tolerance)

    def sample(piece: Any, name: str, space: Space) -> Field:
        field = piece.fields[f"{name}_sampled" if name == "valid" else name]
        return Field(space, field.values, units=field.units)

    return [
        {name: sample(piece, name, space) for name in names}
        for piece, space in zip(pieces_of(samples), spaces, strict=True)
    ]


def carried(
    source: AnyDataSet, fields: Sequence[Field], target: AnyDataSet, like: Sequence[Field]
) -> Sequence[Field]:
    """A field of one step on another's mesh, where it is to combine with `like`.

    On the same cells the values follow the nodes as those move. On other cells they are probed.
    """
    with together(getattr(target, "comm", None)):
        for one, other in zip(fields, like, strict=False):
            if _described(one) != _described(other):
                raise ValueError(
                    f"the field is {_described(one)} at time {source.metadata['time']:g}, "
                    f"but {_described(other)} at time {target.metadata['time']:g}"
                )
    if have_same_cells(source, target):
        return fields
    pairs = zip(pieces_of(source), fields, strict=True)
    holder = with_pieces(source, [piece.with_members({"": _as_floats(f)}) for piece, f in pairs])
    return [each[""] for each in resampled(holder, [""], target, [f.space for f in like])]


def _described(field: Field) -> str:
    shape = " × ".join(map(str, field.values.dtype.shape))
    return f"{f'{shape} components' if shape else 'numbers'} on {field.space.entities}"


def _as_floats(field: Field) -> Field:
    """So that what is outside is NaN."""
    dtype = field.values.dtype
    return field if dtype.scalar.is_float else field.astype(with_nan(dtype, field.values.device))
