"""One step's fields on another step's mesh."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Space
from tack.dataset.filters.probe import probe
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.series.sharing import pieces_of, with_pieces
from tack.dataset.sources.grids import point_cloud

_TOLERANCE = 0.1
"""Two meshes of one curved boundary differ by less than this much of an average cell."""


def resampled(
    source: AnyDataSet, names: Sequence[str], target: AnyDataSet, spaces: Sequence[Space]
) -> list[dict[str, Field]]:
    """For each of the target's pieces, the named fields in its space. Outside they are NaN."""
    clouds = [point_cloud(space.device_positions()) for space in spaces]
    dimension = max(as_pieces(source).schema().dimension, 1)
    extent = np.nan_to_num(np.ptp(source.bounds, axis=0).max())
    tolerance = _TOLERANCE * extent / max(source.num_cells, 1) ** (1 / dimension)
    samples: Any = probe(source, with_pieces(target, clouds), fields=names, tolerance=tolerance)

    def sample(piece: Any, name: str) -> Any:
        return piece.fields[f"{name}_sampled" if name == "valid" else name].values

    return [
        {name: Field(space, sample(piece, name)) for name in names}
        for piece, space in zip(pieces_of(samples), spaces, strict=True)
    ]
