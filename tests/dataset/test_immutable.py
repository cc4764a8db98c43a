"""Checked ids never change, so no sequence of public calls takes a kernel out of its arrays."""

import contextlib
import copy
import pickle

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.arrays import Permutation
from tack.dataset.shapes import Shape
from tack.dataset.topology.ragged import RaggedArray

GARBAGE = tack.constant(2_000_000_000)
TETRAHEDRON = [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]


@tack.kernel
def overwrite(ids):
    for i in range(len(ids)):
        ids[i] = GARBAGE


def arrays_of(thing, depth=3):
    """Every stored array that public attributes lead to."""
    if isinstance(thing, tack.Array):
        yield thing
    elif isinstance(thing, list | tuple):
        for each in thing:
            yield from arrays_of(each, depth)
    elif depth and type(thing).__module__.startswith("tack.") and not isinstance(thing, Shape):
        for name in (name for name in dir(thing) if not name.startswith("_")):
            yield from arrays_of(getattr(thing, name, None), depth - 1)


def scribble(*things):
    """Overwrite all the integers that can be written, and say how many arrays could not."""
    refused = 0
    for array in arrays_of(things):
        if array.dtype.scalar.is_integer:
            try:
                array.fill(min(GARBAGE, array.dtype.scalar.max))
            except ValueError:
                refused += 1
    return refused


def test_datasets_with_more_and_fewer_points_share_cells():
    cells = td.UnstructuredTopology([5], [0, 3], [0, 1, 2])
    small = td.DataSet(cells, np.eye(3))
    large, again = (td.DataSet(cells, np.r_[np.eye(3), np.ones((50, 3))]) for _ in range(2))
    assert (cells.num_points, large.topology.num_points) == (3, 53)
    assert [len(each.topology.point_cells) for each in (small, large)] == [3, 53]
    np.testing.assert_allclose(td.surface_normals(small), np.full((3, 3), 3**-0.5))
    again.fields["x"] = td.Field(td.H1(large), np.arange(53.0))
    assert td.DataSet(large.topology, np.eye(3)).topology is cells
    with pytest.raises(ValueError, match="there are 2 points"):
        td.DataSet(large.topology, np.eye(3)[:2])


@pytest.mark.parametrize("given", [tack.array, tack.from_dlpack], ids=["own", "lent"])
def test_a_caller_s_ids_are_copied(given):
    hosts = [np.uint8([5, 3]), np.int32([0, 3, 5]), np.int32([0, 1, 2, 2, 0])]
    views = [host.view() for host in hosts]
    for view in views:
        view.flags.writeable = False
    arrays = [given(view) for view in views]
    cells, permuted = td.UnstructuredTopology(*arrays), Permutation([7, 8, 9], arrays[2])
    scribble(arrays)
    for host in hosts:
        host[:] = 99
    assert [row.tolist() for row in cells.cell_points] == [[0, 1, 2], [2, 0]]
    assert (cells.types.numpy().tolist(), permuted.numpy().tolist()) == ([5, 3], [7, 8, 9, 9, 7])


def test_another_topology_s_ids_are_not_copied():
    first = td.UnstructuredTopology([5], [0, 3], [0, 1, 2])
    second = td.UnstructuredTopology([7], first.offsets, first.connectivity)
    assert np.shares_memory(*(np.from_dlpack(each.connectivity) for each in (first, second)))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_nothing_writes_checked_ids(clone):
    data = td.DataSet(td.from_cell_faces([TETRAHEDRON]), np.eye(4, 3), sets={"s": ("faces", [1])})
    data = clone(data)
    cells = data.topology
    for ids in cells.connectivity, cells.connectivity[1:], data.sets["s"].ids:
        with pytest.raises(ValueError, match="read-only"):
            ids[0] = GARBAGE
        with pytest.raises(ValueError, match="ids is read-only"):
            overwrite(ids)
        assert not np.from_dlpack(ids).flags.writeable
    for owner, name in [(cells, "num_points"), (cells, "point_cells"), (data.sets["s"], "ids")]:
        with pytest.raises(AttributeError, match=f"the {name} of a .* cannot change"):
            setattr(owner, name, 0)
    scribble(cells, data.sets["s"])
    assert td.integrate(data) == pytest.approx(1 / 6)


def test_code_from_the_cache_writes_no_read_only_array():
    overwrite(tack.zeros(3, tack.i32))
    ids = td.UnstructuredTopology([5], [0, 3], [0, 1, 2]).connectivity
    with pytest.raises(ValueError, match="ids is read-only"):
        tack.kernel(overwrite.__wrapped__)(ids)


def test_vtk_cannot_change_ids_that_it_lent_or_was_lent():
    from vtkmodules.util.numpy_support import vtk_to_numpy

    from tack.interop.vtk import dataset_to_vtk, vtk_to_dataset

    first = td.DataSet(td.UnstructuredTopology([10], [0, 4], [0, 1, 2, 3]), np.eye(4, 3, -1))
    second = vtk_to_dataset(grid := dataset_to_vtk(first))
    vtk_to_numpy(grid.GetCells().GetConnectivityArray())[:] = GARBAGE
    for data in first, second:
        assert data.topology.connectivity.numpy().tolist() == [0, 1, 2, 3]


def with_spare_points(data, rng):
    spare = rng.random((rng.integers(40), 3))
    used = data.topology.connectivity.max() + 1 if data.num_cells else 0
    return td.DataSet(data.topology, np.r_[data.positions()[:used], spare])


def from_own_arrays(data, _):
    cells = data.topology
    arrays = [tack.array(each.numpy()) for each in (cells.types, cells.offsets, cells.connectivity)]
    result = td.DataSet(td.UnstructuredTopology(*arrays), data.geometry.values)
    scribble(arrays)
    return result


def by_a_set(data, rng):
    ids = tack.array(np.flatnonzero(rng.random(data.num_cells) < 0.9), tack.i32)
    chosen = td.Set(data, "cells", ids)
    assert scribble(ids, chosen)
    return td.extract_cells(data, chosen)


def with_derived_lists(data, _):
    lists = [td.H1(data, 2).cell_dofs(), td.Values(data, "faces").cell_dofs()]
    assert all(isinstance(each, RaggedArray) for each in lists)
    assert scribble(data.topology, *lists, td.L2(data, 2))
    return data


STEPS = [with_spare_points, with_spare_points, from_own_arrays, by_a_set, with_derived_lists]


def measures(data):
    data.fields["x"] = td.Field(td.Constant(data), np.ones(data.num_cells))
    at_points = td.project(data, "x", td.H1(data)).numpy()
    normals = np.nan_to_num(td.surface_normals(data).numpy())
    return td.integrate(data), len(td.boundary(data)), np.nansum(at_points), abs(normals).sum()


def expected_measures(data):
    """Of triangles in the plane z = 0."""
    ids = data.triangles()
    a, b, c = data.positions()[ids].transpose(1, 0, 2)
    edges = np.sort(np.stack([ids, np.roll(ids, 1, axis=1)], axis=2).reshape(-1, 2))
    outer = (np.unique(edges, axis=0, return_counts=True)[1] == 1).sum()
    used = len(np.unique(ids))
    return abs(np.cross(b - a, c - a)[:, 2]).sum() / 2, outer, used, used


def test_calls_in_any_order_stay_within_their_arrays():
    first = td.triangulate(td.uniform_grid((7, 6), dtype=tack.f64))
    tack.set_debug(True)
    for seed in range(12):
        rng, datasets = np.random.default_rng(seed), [first]
        for _ in range(8):
            step = STEPS[rng.integers(len(STEPS))]
            datasets.append(step(datasets[rng.integers(len(datasets))], rng))
            with contextlib.suppress(AttributeError):
                datasets[-1].topology.num_points = GARBAGE
            data = datasets[rng.integers(len(datasets))]
            np.testing.assert_allclose(measures(data), expected_measures(data), err_msg=f"{seed}")
