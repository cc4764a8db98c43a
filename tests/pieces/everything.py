"""Every filter on pieces, held against the same call on the uncut dataset.

`python -m tests.pieces.everything KIND...` runs it on all ranks of an MPI job.
"""

import sys
import traceback
import warnings

import numpy as np
from scipy.spatial import cKDTree

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import filled

KINDS = ["grid", "mixed", "polyhedra"]
SEEDS = np.random.default_rng(1).uniform(0.15, 0.85, (12, 3))
PROBES = np.random.default_rng(2).uniform(-0.1, 1.1, (60, 3))
BALL = td.Sphere((0.45, 0.5, 0.55), 0.41)


def swirl(p):
    x, y, z = (p - 0.5).T
    return np.stack([0.1 * z - y, x + 0.05 * y, 0.15 + 0.3 * x * y], axis=1)


def whole(kind):
    """The unit cube, or the unit square, with a field in every space."""
    data = {
        "grid": lambda: td.uniform_grid((7, 6, 5), spacing=(1 / 6, 0.2, 0.25), dtype=tack.f64),
        "mixed": lambda: meshes.solids(
            3, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.2, dtype="f8"
        ),
        "polyhedra": lambda: meshes.solids(3, [meshes.POLYHEDRON], jitter=0.2, dtype="f8"),
    }[kind]()
    return with_fields(data)


def with_fields(data):
    data.fields["u"] = filled(td.H1(data), lambda p: np.sin(3 * p[:, 0]) + p[:, 1] * p[:, 2])
    data.fields["v"] = filled(td.H1(data), swirl)
    data.fields["c"] = filled(td.Constant(data), lambda p: np.linalg.norm(p - 0.43, axis=1))
    data.fields["w"] = filled(td.Constant(data), swirl)
    data.fields["broken"] = filled(td.L2(data), lambda p: p[:, 0] + p[:, 2] / 3)
    data.fields["through"] = td.upwind_flux(data, "c", (1, 2, 3))
    data.sets["left"] = td.Set(data, "cells", td.Constant(data).positions()[:, 0] < 0.45)
    data.sets["low"] = td.Set(data, "faces", td.Values(data, "faces").positions()[:, 2] < 0.55)
    return data


def cuttings(data, comm):
    """Each after its name. Ranks are idle in some, and pieces empty in others."""

    def bare(count):
        """As a solver writes them: no ids, and no flags."""
        pieces = [*td.split(data, count, comm=comm)]
        for piece in pieces:
            piece.global_ids.points = piece.global_ids.cells = piece.ghosts.points = None
        nothing = td.DataSet(td.UnstructuredTopology([], [0], []), np.empty((0, 3)))
        return td.PartitionedDataSet([nothing, *pieces], comm)

    yield "1", td.split(data, 1, comm=comm)
    yield "2 with ghosts", td.split(data, 2, 2, comm=comm)
    yield "3 bare", bare(3)
    yield "7", td.split(data, 7, comm=comm)


KEPT = {"fields": ["u", "c"]}
CALLS = {
    "as_polyhedra": lambda d: td.as_polyhedra(d, **KEPT),
    "boundary": lambda d: [td.boundary(d, on) for on in ("faces", "points", "cells")],
    "cast_rays": lambda d: (
        td.cast_rays(d, PROBES, (1, 2, 3), fields=["u", "c"]).fields["u"].numpy()
    ),
    "cell_geometry": td.cell_geometry,
    "cell_quality": td.cell_quality,
    "clip": lambda d: [td.clip(d, BALL, **KEPT), td.clip(d, "c", 0.41, **KEPT)],
    "compute": lambda d: td.compute(d, tack.math.sin, "u"),
    "as_tensor": lambda d: td.as_tensor(d, td.composite(d, *["u"] * 6)),
    "composite": lambda d: td.composite(d, "u", "u"),
    "component": lambda d: td.component(d, "v", 1),
    "cross": lambda d: td.cross(d, "v", d.geometry),
    "dot": lambda d: td.dot(d, "v", d.geometry),
    "magnitude": lambda d: td.magnitude(d, "v"),
    "connected_components": lambda d: regions(td.threshold(d, "c", 0.62, **KEPT)),
    "contour": lambda d: [
        td.contour(d, "u", [0.5, 0.9], **KEPT),
        td.contour(d, "c", 0.41, **KEPT),
        td.contour(d, "c", count=2, **KEPT),
        td.contour(d, "broken", 0.61, fields=["u"]),
    ],
    "decimate": lambda d: [
        td.decimate(td.extract_surface(d, **KEPT), 1),
        round(td.integrate(td.decimate(td.extract_surface(d, fields=[]), 0.9)), 3),
    ],
    "deposit": lambda d: deposits(d),
    "extract_cells": lambda d: [td.extract_cells(d, name, **KEPT) for name in ("left", "low")],
    "extract_edges": lambda d: td.extract_edges(d, fields=["u"]),
    "extract_geometry": lambda d: td.extract_geometry(d, BALL, all_points=False, **KEPT),
    "extract_points": lambda d: td.extract_points(d, BALL, fields=["u"]),
    "extract_surface": lambda d: td.extract_surface(td.threshold(d, "c", 0.3), **KEPT),
    "face_geometry": td.face_geometry,
    "feature_edges": lambda d: td.feature_edges(d, fields=["u"]),
    "flow_quantities": lambda d: td.flow_quantities(d, td.gradients(d, "w", at="points")),
    "flux": lambda d: td.flux(d, d.geometry),
    "force": lambda d: [td.force(d, "u", shear="w", where=at) for at in (None, "left")],
    "glyphs": lambda d: [td.glyphs(d, name, fields=["u"]) for name in "vw"],
    "gradients": lambda d: [td.gradients(d, "u", at="points"), td.gradients(d, "c")],
    "histogram": lambda d: [td.histogram(d, name, 7) for name in "uc"],
    "integrate": lambda d: [td.integrate(d, "u", where=at) for at in (None, "left", "low")],
    "interpolate": lambda d: td.interpolate(d, BALL, td.H1(d)),
    "jump": lambda d: td.jump(d, "c"),
    "label_surfaces": lambda d: td.label_surfaces(d, "floor(4 * c)", iterations=2, **KEPT),
    "merge_points": lambda d: td.merge_points(td.shrink(d, 0.99, fields=["c"]), 0.01),
    "net_flux": lambda d: td.net_flux(d, "through"),
    "orient": lambda d: td.orient(d, **KEPT),
    "probe": lambda d: td.probe(d, PROBES, **KEPT),
    "probe_line": lambda d: td.probe_line(d, (0.01, 0.02, -0.1), (0.97, 1, 1), 30, **KEPT),
    "project": lambda d: [td.project(d, name, td.H1(d)) for name in ("c", "broken")],
    "refine": lambda d: td.refine(d, **KEPT),
    "reflect": lambda d: td.reflect(d, (0, 0, 0), (1, 0, 0), **KEPT),
    "rotated_copies": lambda d: td.rotated_copies(d, 3, **KEPT),
    "seeds_in_flow": lambda d: np.sort(td.seeds_in_flow(d, "w", 1000), axis=0),
    "seeds_on_patch": lambda d: td.seeds_on_patch(d, "left", 5).shape,
    "shrink": lambda d: td.shrink(d, 1, **KEPT),
    "signed_distance": lambda d: [
        td.signed_distance(core := td.threshold(d, "c", upper=0.4, fields=[]), d),
        td.extract_geometry(d, core, all_points=False, **KEPT),
    ],
    "slice": lambda d: td.slice(d, BALL, **KEPT),
    "slice_plane": lambda d: [td.slice_plane(d, (x, 0, 0), (1, 0, 0), **KEPT) for x in (0, 0.5)],
    "smooth": lambda d: td.smooth(td.extract_surface(d, **KEPT)),
    "sph_interpolate": lambda d: td.sph_interpolate(d, PROBES, 0.3, fields=["u"]),
    "statistics": lambda d: [
        *(td.statistics(d, name) for name in ("u", "c", "broken")),
        td.statistics(d, td.face_geometry(d).area),
        td.statistics(d, "u", where="left"),
        td.statistics(d, "u").max_at,
    ],
    "streamlines": lambda d: [
        td.streamlines(d, "v", SEEDS, steps=40, direction="both", fields=["u"]),
        td.streamlines(d, "w", SEEDS, 2.0, 3, fields=["u"]),
    ],
    "advect": lambda d: td.advect(d, "v", PROBES, 0.3, 9, fields=["u"]),
    "surface_normals": td.surface_normals,
    "tetrahedralize": lambda d: td.extract_surface(td.tetrahedralize(d, **KEPT), fields=[]),
    "threshold": lambda d: td.threshold(d, "u", 0.5, **KEPT),
    "transform": lambda d: td.transform(d, np.diag([2, 1, -3]), **KEPT),
    "triangulate": lambda d: td.triangulate(td.extract_surface(d, **KEPT)),
    "tubes": lambda d: td.tubes(td.feature_edges(d, fields=["u"]), 0.01, sides=4),
    "upwind_flux": lambda d: td.upwind_flux(d, "c", "v"),
    "voxel_downsample": lambda d: td.voxel_downsample(d, 0.37, fields=["u"]),
    "warp": lambda d: td.warp(d, "w", 0.1, **KEPT),
}
GRID_CALLS = {
    "extract_extent": lambda d: [
        td.extract_extent(d, (1, 6, 0, 4, 1, 3), **KEPT),
        td.extract_extent(d, (0, 6, 1, 5, 2, 2), (3, 2, 1), **KEPT),
    ]
}

BY_ORDER = {"decimate", "extract_cells", "merge_points", "tetrahedralize", "triangulate"}
"""These choose the first of some cells or points, and pieces with no ids have another order."""


def regions(data):
    """Each region's size. Their numbers follow the order of the cells."""
    numbers = td.connected_components(data)
    count = td.statistics(data, numbers).max + 1
    return np.sort(td.histogram(data, numbers, count, (0, count)).counts)


def deposits(data):
    grid = td.uniform_grid((4, 4, 4), -0.01, 0.345, dtype=tack.f64)
    parts = td.split(grid, 3, comm=data.comm) if hasattr(data, "comm") else grid
    parts.fields["sum"] = td.deposit(data, "u", parts)
    return [td.deposit(data, "u", grid).numpy(), parts]


def is_close(found, expected):
    np.testing.assert_allclose(
        np.asarray(found, float), np.asarray(expected, float), rtol=1e-9, atol=1e-9
    )


def same_rows(found, expected, *, as_many=True):
    """Each row that was found is one of those expected, and if `as_many` the other way too."""
    found, expected = (np.nan_to_num(rows, nan=-77.0) for rows in (found, expected))
    assert len(found) == len(expected) or not as_many, (len(found), len(expected))
    for these, those in [(found, expected), (expected, found)][: 1 + as_many]:
        if len(these):
            assert cKDTree(those).query(these)[0].max() < 1e-9


def rows_of_cells(data):
    """Each cell's type and values, and the means of its corners' positions and values."""
    offsets, ids = data.topology.offsets.numpy(), data.topology.connectivity.numpy()
    columns = [data.topology.types.numpy()]
    for field in [data.geometry, *(data.fields[name] for name in sorted(data.fields))]:
        values = field.numpy()
        is_on_points = isinstance(field.space, td.H1)
        columns.append(np.add.reduceat(values[ids], offsets[:-1]) if is_on_points else values)
    return np.column_stack(columns)


def rows_of_values(data, member):
    """Each value after its position. An oriented one is along a normal that points one way."""
    if isinstance(member, td.Set):
        space = {"points": td.H1, "cells": td.Constant}.get(member.on)
        space = space(data) if space else td.Values(data, "faces")
        member = td.Field(space, np.isin(np.arange(space.size), member.numpy()).astype(float))
    values = member.numpy().reshape(member.space.size, -1)
    if getattr(member.space, "oriented", False):
        values = values * np.sign(td.face_geometry(data).normal.numpy() @ [[1], [0.37], [0.11]])
    return np.column_stack([member.space.positions(), values])


def compare(found, expected, pieces, data, *, values=True):
    if isinstance(expected, td.DataSet):
        assert found.num_cells == expected.num_cells, (found.num_cells, expected.num_cells)
        merged = td.merge_pieces(found)
        if merged is found or not pieces.comm or pieces.comm.rank == 0:
            assert merged.num_points == expected.num_points, (merged, expected)
            assert sorted(merged.fields) == sorted(expected.fields)
            if values and expected.num_cells:
                same_rows(rows_of_cells(merged), rows_of_cells(expected))
    elif isinstance(expected, td.Field | td.Set):
        rows = rows_of_values(data, expected)
        for piece, member in zip(pieces, found, strict=True):
            if piece.num_points:
                same_rows(rows_of_values(piece, member), rows, as_many=False)
    elif isinstance(expected, list) or hasattr(expected, "_fields"):
        for one, other in zip(found, expected, strict=True):
            compare(one, other, pieces, data, values=values)
    else:
        is_close(found, expected)


def faults(kind, comm=None, names=None):
    """What differs, in words. A comparison fails on one rank alone, so none may stop the rest."""
    data, found = whole(kind), []
    calls = {**CALLS, **(GRID_CALLS if kind == "grid" else {})}
    cut = dict(cuttings(data, comm))
    for name in names or calls:
        expected = calls[name](data)
        for how, pieces in cut.items():
            result = calls[name](pieces)
            for one, other in zip(*map(_listed, (result, expected)), strict=True):
                try:
                    compare(
                        one, other, pieces, data, values="bare" not in how or name not in BY_ORDER
                    )
                except AssertionError:
                    found.append(f"{name} on {how}: {traceback.format_exc(-1)}")
    return found


def _listed(result):
    return result if isinstance(result, list) else [result]


if __name__ == "__main__":
    from mpi4py import MPI

    warnings.filterwarnings("ignore", "left out, since the output has no place")
    wrong = []
    for kind in sys.argv[1:]:
        wrong += [f"{kind}: {fault}" for fault in faults(kind, MPI.COMM_WORLD)]
        if MPI.COMM_WORLD.rank == 0:
            print(kind)
    if wrong:
        sys.exit("\n".join(wrong))
