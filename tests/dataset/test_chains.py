"""Any filter takes any filter's output, and gives the same on any number of threads."""

import hashlib
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes

pytestmark = pytest.mark.slow


def plane(rng):
    normals = [(0, 0, 1), (-1, 0, 0), (1, 1, 0), (1, -1, 1), (0.3, 1, 2)]
    return td.Plane(rng.choice([0, 0.5, 0.5, 0.7, 1], 3), rng.choice(normals))


STEPS = [
    lambda d, rng: td.contour(d, "u", rng.choice([0, 0.5, 9])),
    lambda d, rng: td.slice(d, plane(rng)),
    lambda d, rng: td.clip(d, plane(rng), inside=rng.integers(2)),
    lambda d, rng: td.clip(d, "u", rng.choice([0, 0.5]), inside=rng.integers(2)),
    lambda d, rng: td.threshold(d, "u", -1, rng.choice([-1, 0.7]), all_points=rng.integers(2)),
    lambda d, rng: td.extract_geometry(d, plane(rng)),
    lambda d, rng: td.extract_points(d, plane(rng)),
    lambda d, rng: td.extract_surface(d),
    lambda d, rng: td.extract_edges(d),
    lambda d, rng: td.feature_edges(d),
    lambda d, rng: td.tetrahedralize(d),
    lambda d, rng: td.triangulate(d),
    lambda d, rng: td.as_polyhedra(d),
    lambda d, rng: td.refine(d),
    lambda d, rng: td.merge_points(d, rng.choice([0, 0.2])),
    lambda d, rng: td.warp(d, "u", 0.1),
    lambda d, rng: td.transform(d, np.diag([1, -1, rng.integers(2)])),
    lambda d, rng: td.shrink(d, rng.choice([0, 0.5])),
    lambda d, rng: td.glyphs(td.extract_cells(d, range(min(d.num_cells, 3))), "u"),
    lambda d, rng: td.tubes(d, 0.01, sides=3),
    lambda d, rng: td.orient(d),
]


def start(rng):
    data = (meshes.solids, meshes.solids, meshes.sheet)[rng.integers(3)](2, seed=rng.integers(99))
    u = rng.choice(
        [-1, 0, 0.25, 1, 1, np.nan], data.num_points, p=[0.3, 0.2, 0.2, 0.15, 0.13, 0.02]
    )
    data.fields["u"] = td.Field(td.H1(data), u.astype("f4"))
    data.sets["outside"] = td.boundary(data)
    return data


def test_random_chains_of_filters_give_sound_datasets():
    sizes = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        data = start(rng)
        for step in rng.choice(len(STEPS), 4):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "left out")
                data = STEPS[step](data, rng) if data.num_cells < 2000 else data
            # The checks that a user's cells pass.
            topology = data.topology
            if isinstance(topology, td.UnstructuredTopology):
                arrays = (
                    each.numpy()
                    for each in (topology.types, topology.offsets, topology.connectivity)
                )
                td.DataSet(
                    td.UnstructuredTopology(*arrays, polyhedra=topology.polyhedra), data.positions()
                )
            assert len(np.unique(topology.connectivity.numpy())) == data.num_points, (seed, step)
            assert data.fields["u"].space == td.H1(data)
        sizes.append(data.num_cells)
        assert td.gradients(data, "u", at="points").numpy().shape == (data.num_points, 3)
        assert td.statistics(data, td.connected_components(data)).n == data.num_cells
    assert 10 < sizes.count(0) < 110


def digest():
    """Of filters on a mesh that is large enough for threads to share."""
    grid = td.wavelet(24)
    data = td.tetrahedralize(td.threshold(grid, "RTData", 60, 240))
    outputs = [
        td.contour(data, "RTData", 150),
        td.clip(data, "RTData", 150),
        td.extract_surface(data),
    ]
    outputs += [td.extract_edges(data), td.merge_points(td.shrink(outputs[0], 1), 0.1)]
    arrays = [a for each in outputs for a in (each.positions(), each.topology.connectivity)]
    arrays += [td.gradients(data, "RTData", at="points"), td.connected_components(outputs[0])]
    arrays += [data.topology.face_cells, np.array(td.integrate(data, "RTData"))]
    return hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in arrays)).hexdigest()


def test_the_output_is_the_same_for_every_thread_count(tmp_path):
    script = "from tests.dataset.test_chains import digest; print(digest())"
    cache = {"TACK_CACHE": "write", "TACK_CACHE_DIR": str(tmp_path), "TACK_VERIFY_IR": "0"}
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, **cache, "TACK_CPU_THREADS": n}
        )
        for n in ("1", "2", "7")
    }
    assert len(digests) == 1
