"""Comparing the steps of a series with what `read` gives."""

import numpy as np

from tack import io
from tests.io.files import pieces_of


def contents(data):
    """All that a step holds, as NumPy's arrays and plain values."""
    found = {"kind": type(data).__name__, "name": data.name}
    for k, piece in enumerate(pieces_of(data)):
        topology = piece.topology
        own = {
            "name": piece.name,
            "metadata": {key: x for key, x in piece.metadata.items() if key != "time"},
            "nodes": np.asarray(piece.mesh.nodes),
            "cells": [np.asarray(x) for x in (topology.types, topology.connectivity)],
            "order": [*piece.fields, *piece.sets],
        }
        for name, field in piece.fields.items():
            boundary = field.sparse_boundary
            on_faces = boundary and (boundary.faces.numpy(), boundary.stored.numpy())
            own["field", name] = repr(field.space), str(field.values.dtype), field.numpy(), on_faces
        for name, chosen in piece.sets.items():
            own["set", name] = chosen.on, chosen.numpy(), np.asarray(chosen.sides)
        for on in ("points", "cells"):
            own[on] = [np.asarray(getattr(x, on)) for x in (piece.ghosts, piece.global_ids)]
        found[k] = own
    return found


def assert_as_read(series, sources):
    """`sources` has a path and one of its steps for each of the series' steps."""
    steps = list(series)
    assert len(steps) == len(sources)
    for step, (path, number) in zip(steps, sources, strict=True):
        np.testing.assert_equal(contents(step), contents(io.read(path, step=number)))
    return steps


def opened_as_read(path):
    return assert_as_read(io.open(path), [(path, k) for k in range(len(io.times(path)) or 1)])


def listed(path, files):
    """A `.pvd` file with a step for each of the files beside it."""
    rows = "".join(f'<DataSet timestep="{k}" file="{x.name}"/>\n' for k, x in enumerate(files))
    path.write_text(f'<VTKFile type="Collection"><Collection>\n{rows}</Collection></VTKFile>\n')
    return path
