"""Every filter gives the same bits from quick code as from optimized code."""

import inspect
import warnings

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.runtime import settings
from tests.dataset import meshes
from tests.dataset.flows import SERIES_FUNCTIONS

PLANE = (0.4, 0.5, 0.6), (0.3, 1, 2)
SEEDS = np.random.default_rng(0).uniform(0.2, 0.8, (9, 3)).astype("f4")


@tack.func
def wave(p):
    return tack.math.sin(3 * p.x) + p.y * p.z


def cloud(d):
    return td.point_cloud(d.positions(), {"u": d.fields["u"].values})


def grid():
    return td.wavelet(4)


FILTERS = {
    "advect": lambda d: td.advect(d, "v", SEEDS, step_size=0.05, steps=4),
    "as_polyhedra": td.as_polyhedra,
    "as_tensor": lambda d: td.as_tensor(d, td.Field(td.H1(d), np.tile(d.positions(), 2))),
    "boundary": lambda d: td.boundary(d).ids,
    "cast_rays": lambda d: td.cast_rays(d, SEEDS, PLANE[1]),
    "cell_geometry": td.cell_geometry,
    "cell_quality": td.cell_quality,
    "clip": lambda d: td.clip(d, "u", 0.8),
    "component": lambda d: td.component(d, "v", 1),
    "composite": lambda d: td.composite(d, "u", "u"),
    "compute": lambda d: td.compute(d, wave, "v"),
    "connected_components": td.connected_components,
    "contour": lambda d: (td.contour(d, "u", 0.8), td.contour(grid(), "RTData", 200)),
    "cross": lambda d: td.cross(d, "v", d.geometry),
    "decimate": lambda d: td.decimate(td.extract_surface(d), 0.9),
    "deposit": lambda d: td.deposit(cloud(d), "u", td.uniform_grid((2, 2, 2))),
    "dot": lambda d: td.dot(d, "v", d.geometry),
    "extract_cells": lambda d: td.extract_cells(d, [0, 3]),
    "extract_edges": td.extract_edges,
    "extract_extent": lambda d: td.extract_extent(grid(), (0, 3) * 3),
    "extract_geometry": lambda d: td.extract_geometry(d, td.Plane(*PLANE)),
    "extract_points": lambda d: td.extract_points(d, td.Plane(*PLANE)),
    "extract_surface": td.extract_surface,
    "face_geometry": td.face_geometry,
    "feature_edges": td.feature_edges,
    "flow_quantities": lambda d: td.flow_quantities(d, td.gradients(d, "v")),
    "flux": lambda d: td.flux(d, "v"),
    "force": lambda d: td.force(d, "u", shear="v"),
    "generate_global_ids": lambda d: td.generate_global_ids(td.PartitionedDataSet([d, d])),
    "ghost_cells": lambda d: td.ghost_cells(td.split(d, 2)),
    "glyphs": lambda d: td.glyphs(d, "v"),
    "gradients": lambda d: td.gradients(d, "u", at="points"),
    "histogram": lambda d: td.histogram(d, "u", 5),
    "integrate": lambda d: td.integrate(d, "u"),
    "interpolate": lambda d: td.interpolate(d, wave, td.H1(d)),
    "jump": lambda d: td.jump(d, "c"),
    "label_surfaces": lambda d: td.label_surfaces(d, "floor(3 * c)", fields=["u"]),
    "magnitude": lambda d: td.magnitude(d, "v"),
    "merge_pieces": lambda d: td.merge_pieces(td.split(d, 2)),
    "merge_points": lambda d: td.merge_points(d, 0.3),
    "net_flux": lambda d: td.net_flux(d, td.upwind_flux(d, "c", "v")),
    "orient": td.orient,
    "probe": lambda d: td.probe(d, SEEDS),
    "probe_line": lambda d: td.probe_line(d, *SEEDS[:2], 5),
    "project": lambda d: td.project(d, "c", td.H1(d)),
    "refine": td.refine,
    "reflect": lambda d: td.reflect(d, *PLANE),
    "remove_ghosts": lambda d: td.remove_ghosts(td.split(d, 2, ghost_layers=1)),
    "rotated_copies": lambda d: td.rotated_copies(d, 3),
    "seeds_in_flow": lambda d: td.seeds_in_flow(d, "v", 3),
    "seeds_on_patch": lambda d: td.seeds_on_patch(d, td.boundary(d), 3),
    "shrink": lambda d: td.shrink(d, 0.5),
    "signed_distance": lambda d: td.signed_distance(d, SEEDS),
    "slice": lambda d: td.slice(d, td.Plane(*PLANE)),
    "slice_plane": lambda d: td.slice_plane(d, *PLANE),
    "smooth": lambda d: td.smooth(td.extract_surface(d)),
    "sph_interpolate": lambda d: td.sph_interpolate(cloud(d), SEEDS, 0.6),
    "split": lambda d: td.split(d, 2),
    "statistics": lambda d: td.statistics(d, "u"),
    "streamlines": lambda d: td.streamlines(d, "v", SEEDS),
    "surface_normals": lambda d: td.surface_normals(td.extract_surface(d)),
    "tetrahedralize": td.tetrahedralize,
    "threshold": lambda d: td.threshold(d, "c", 1.2, 2),
    "transform": lambda d: td.transform(d, np.diag([1, -2, 0.3])),
    "triangulate": lambda d: td.triangulate(td.extract_surface(d)),
    "tubes": lambda d: td.tubes(td.extract_edges(d), 0.01),
    "update_ghosts": lambda d: updated(td.split(d, 2, ghost_layers=1)),
    "upwind_flux": lambda d: td.upwind_flux(d, "c", "v"),
    "voxel_downsample": lambda d: td.voxel_downsample(cloud(d), 0.6),
    "warp": lambda d: td.warp(d, "v", 0.1),
}
NOT_FILTERS = {"for_each", "point_cloud", "rectilinear_grid", "tangle", "uniform_grid", "wavelet"}
NOT_FILTERS |= {"amr", "seeds_in_sphere", "seeds_on_line", "to_pandas"}


def updated(pieces):
    td.update_ghosts(pieces)
    return pieces


def mesh():
    data = meshes.solids(2, (meshes.HEXAHEDRON, meshes.POLYHEDRON), jitter=0.1)
    x, y, z = data.positions().T
    data.fields["u"] = td.Field(td.H1(data), np.sin(3 * x) + y * z)
    data.fields["v"] = td.Field(td.H1(data), np.c_[0.5 - y, x - 0.5, 0.1 + z / 7])
    data.fields["c"] = td.Field(td.Constant(data), np.linspace(1, 2, data.num_cells, dtype="f4"))
    return data


def arrays_in(result):
    if isinstance(result, td.DataSet):
        result = result.positions(), result.topology.connectivity, *result.fields.values()
    if isinstance(result, dict):
        result = tuple(result.values())
    if isinstance(result, tuple | td.PartitionedDataSet):
        return [array for each in result for array in arrays_in(each)]
    return [np.asarray(result)]


def test_no_filter_is_missing():
    functions = {name for name in td.__all__ if inspect.isfunction(getattr(td, name))}
    assert functions - NOT_FILTERS - {*SERIES_FUNCTIONS} == set(FILTERS)


def results(name, tier):
    settings.mode = settings.mode._replace(tier=tier)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "left out")
        arrays = arrays_in(FILTERS[name](mesh()))
    assert any(array.size for array in arrays) and all(array.dtype != object for array in arrays)
    return arrays


@pytest.mark.slow
@pytest.mark.parametrize("name", FILTERS)
def test_the_tiers_agree(name):
    for quick, optimized in zip(results(name, "quick"), results(name, "optimized"), strict=True):
        assert quick.tobytes() == optimized.tobytes()


@pytest.mark.backends("opencl")
@pytest.mark.parametrize("name", FILTERS)
def test_a_gpu_s_optimized_code_agrees_with_the_cpu(backend, name):
    with tack.device("cpu"):
        expected = results(name, "quick")
    for found, right in zip(results(name, "optimized"), expected, strict=True):
        np.testing.assert_allclose(found, right, rtol=1e-4, atol=1e-5)
