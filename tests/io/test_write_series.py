"""Writing a series, and reading its steps with VTK and with Tack."""

import copy
import errno
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.dataset.pieces.ghosts import as_pieces
from tack.io.hdf5 import arrays
from tests.dataset import meshes
from tests.interop.grids import arrays_of, assert_equal, furnished, positions_of, same, sizes_of
from tests.io.stepping import steps_by_vtk, values_by_vtk
from tests.io.test_write import MESHES, listing, triangles
from tests.ranks import run_on_ranks

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

both = pytest.mark.parametrize("suffix", [".vtkhdf", ".pvd"])
TIMES = [-1.5, 0.1, 1 / 3, 7.0, 8.0, 9.0]


def with_u(data, step):
    data = copy.copy(data)
    data.fields["u"] = td.Field(td.H1(data), np.arange(data.num_points) + 100.0 * step)
    return data


def series_of(*datasets):
    return td.Series([*map(with_u, datasets, range(9))], TIMES[: len(datasets)])


def named(name, data):
    data.name = name
    return data


def nothing():
    return td.point_cloud(np.empty((0, 3), np.float32))


def assert_vtk_shows(path, series):
    found = steps_by_vtk(path)
    assert [time for time, _ in found] == series.times
    for (_, shown), step in zip(found, series, strict=True):
        pieces = [piece for piece in as_pieces(step) if piece.num_points]
        for mesh, piece in zip(shown, pieces, strict=True):
            np.testing.assert_allclose(positions_of(mesh), piece.positions(), atol=1e-6)
            assert mesh.GetNumberOfCells() == piece.num_cells
            assert (
                arrays_of(mesh.GetPointData())["u"].tolist() == piece.fields["u"].numpy().tolist()
            )


@both
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("mesh", MESHES)
def test_everything_comes_back(tmp_path, mesh, count, suffix, capfd):
    steps = [with_u(furnished(MESHES[mesh]()), step) for step in range(count)]
    for number, step in enumerate(steps):
        step.metadata.update(cycle=number, words=["", "é" * number, "c"][: number + 2])
    (series := td.Series(steps, TIMES[:count])).save(path := tmp_path / f"É & n° 2.1{suffix}")
    assert_vtk_shows(path, series)
    assert io.times(path) == series.times
    for back, step in zip(io.open(path), series, strict=True):
        assert_equal(back, step)
        assert "Time" not in back.metadata
    assert capfd.readouterr() == ("", "")


def test_a_fixed_mesh_is_stored_once_and_so_are_the_cells_of_a_moving_one(tmp_path):
    h5py = pytest.importorskip("h5py")
    data = MESHES["solid"]()
    data.fields["fixed"] = td.Field(td.Constant(data), np.arange(data.num_cells))
    moved = td.DataSet(data.topology, data.positions() + np.float32(1))
    moved.fields["fixed"] = td.Field(td.Constant(moved), np.arange(data.num_cells))
    (series := series_of(data, data, moved, moved)).save(path := tmp_path / "a.vtkhdf")
    assert_vtk_shows(path, series)
    with h5py.File(path) as file:
        names = "Types", "CellData/fixed", "Points", "PointData/u"
        lengths = [len(file["VTKHDF"][name]) for name in names]
    assert lengths == [data.num_cells, data.num_cells, 2 * data.num_points, 4 * data.num_points]


@both
def test_a_mesh_may_change_in_every_way(tmp_path, suffix):
    hexahedra = meshes.solids(2, (meshes.HEXAHEDRON,), dtype=np.float64)
    series = series_of(nothing(), triangles(), hexahedra, MESHES["solid"](), nothing(), hexahedra)
    series.save(path := tmp_path / f"a{suffix}")
    assert_vtk_shows(path, series)
    volumes = [sum(sizes_of(mesh).sum() for mesh in step) for _, step in steps_by_vtk(path)]
    np.testing.assert_allclose(volumes, [0, 0, 1, 1, 0, 1], rtol=1e-6)
    for back, step in zip(io.open(path), series, strict=True):
        np.testing.assert_array_equal(back.topology.connectivity, step.topology.connectivity)
        np.testing.assert_array_equal(back.topology.types, step.topology.types)


def test_quadratic_cells_and_boundary_values_come_back(tmp_path):
    data, curved = triangles(), triangles()
    curved.fields["q"] = meshes.filled(td.H1(curved, order=2), meshes.quadratic)
    td.Series([curved] * 2).save(path := tmp_path / "a.vtkhdf")
    assert {m.GetCellType(0) for _, (m,) in steps_by_vtk(path)} == {22}
    assert sorted(io.read(path, step=1).fields["q"].numpy()) == sorted(curved.fields["q"].numpy())

    outer, steps = td.boundary(data).numpy(), []
    for count in (0, 1, 4, 2):
        faces, values = td.Set(data, "faces", outer[:count]), np.arange(count) + 10.0
        boundary = {faces: values} if count else None
        steps.append(copy.copy(data))
        steps[-1].fields["p"] = td.Field(td.Constant(data), [1.0, 2.0], boundary=boundary)
    td.Series(steps).save(path)
    found = [step.fields["p"].sparse_boundary for step in io.open(path)]
    stored = [[] if each is None else each.stored.numpy().tolist() for each in found]
    assert stored == [[], [10], [10, 11, 12, 13], [10, 11]]


GRID = td.uniform_grid((3, 2, 2))
SHEARED = td.DataSet(GRID.topology, GRID.positions() + GRID.positions()[:, ::-1] / np.float32(4))


@pytest.mark.parametrize(
    ("later", "kind"),
    [
        (td.uniform_grid((3, 2, 2), (1, 2, 3)), "vtkRectilinearGrid"),
        (SHEARED, "vtkStructuredGrid"),
        (td.uniform_grid((4, 2, 2)), "vtkUnstructuredGrid"),
        (nothing(), "vtkUnstructuredGrid"),
    ],
)
@pytest.mark.parametrize("first", [1, 2])
def test_a_grid_that_changes_takes_the_narrowest_class(tmp_path, later, kind, first):
    series = series_of(*[GRID] * first, later, GRID)
    with warnings.catch_warnings(record=True, action="always") as caught:
        series.save(path := tmp_path / "a.vtkhdf")
    assert ["unstructured" in str(each.message) for each in caught] == [True] * ("Uns" in kind)
    assert_vtk_shows(path, series)
    assert steps_by_vtk(path)[0][1][0].GetClassName() == kind


def test_a_lone_grid_s_vectors_are_not_taken_for_steps(tmp_path):
    line = td.uniform_grid((3,))
    line.fields["v"] = np.arange(9.0).reshape(3, 3)
    td.Series([line], [2.5]).save(tmp_path / "a.vtkhdf")
    same(io.open(tmp_path / "a.vtkhdf").at(2.5).fields["v"], line.fields["v"])


def test_a_grid_too_large_for_a_chunk_is_cut_into_planes(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_LARGEST_CHUNK", 9000)
    (series := series_of(*[td.uniform_grid((9, 9, 21))] * 4)).save(tmp_path / "a.vtkhdf")
    assert_vtk_shows(tmp_path / "a.vtkhdf", series)


@both
@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("names", [("a", "a", "a"), ("wall/top", "wall/top", "Assembly")])
def test_pieces_and_blocks_come_back(tmp_path, suffix, names, count):
    steps = []
    for number, kept in enumerate([(0, 2), (0, 1, 2), (), (2,)][:count]):
        pieces = [furnished(triangles()), furnished(triangles(2)), furnished(MESHES["solid"]())]
        for k, piece in enumerate(pieces):
            piece.global_ids.points = np.arange(piece.num_points) + 100 * k
        steps.append(
            td.PartitionedDataSet(named(names[k], with_u(pieces[k], number)) for k in kept)
        )
    (series := td.Series(steps, TIMES[:count])).save(path := tmp_path / f"a{suffix}")
    assert_vtk_shows(path, series)
    for back, step in zip(io.open(path), series, strict=True):
        found = [piece for piece in as_pieces(back) if piece.num_points]
        for piece, written in zip(found, step, strict=True):
            assert_equal(piece, written)
            same(piece.global_ids.points, written.global_ids.points)
            assert piece.name == written.name or len({*names}) == 1 or len(step) == 1


def test_what_is_lost_is_named_once(tmp_path):
    data = triangles()
    data.fields["flux"] = td.Field(td.Values(data, "faces"), np.ones(5))
    for suffix in (".vtkhdf", ".pvd"):
        with pytest.warns(UserWarning, match="'flux' is left out") as caught:
            series_of(data, data, data).save(tmp_path / f"a{suffix}")
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({}, "step 1 lacks the point array 'p'"),
        ({"p": np.ones(4), "q": np.ones(4)}, "step 1 has the point array 'q'"),
        ({"p": np.ones((4, 3))}, "step 1 has 'p' as 3 × float64, and the steps before as 1 ×"),
        ({"p": np.ones(4, int)}, "step 1 has 'p' as 1 × int64"),
    ],
)
def test_steps_whose_fields_differ_need_a_list(tmp_path, fields, fault):
    steps = triangles(), triangles()
    steps[0].fields["p"] = np.ones(4)
    steps[1].fields.update(fields)
    with pytest.raises(ValueError, match=rf"a\.vtkhdf: {fault}.*write \.pvd"):
        td.Series(steps).save(tmp_path / "a.vtkhdf")
    assert not listing(tmp_path)
    td.Series(steps).save(tmp_path / "a.pvd")
    assert_equal(io.read(tmp_path / "a.pvd", step=1), steps[1])


def test_types_widen_and_sets_and_metadata_come_and_go(tmp_path):
    steps = [triangles() for _ in range(4)]
    values = np.float32([1, 2, 3, 4]), np.float32([5, 6, 7, 8]), np.full(4, 0.1), np.ones(4, "f4")
    metadata = {"dt": 0}, {"dt": 0.5, "note": "a"}, {"dt": np.eye(2)}, {}
    for step, each, notes in zip(steps, values, metadata, strict=True):
        step.fields["u"], step.metadata = each, notes
    steps[2].sets["some"] = td.Set(steps[2], "points", [1, 3])
    td.Series(steps).save(path := tmp_path / "a.vtkhdf")
    assert [*values_by_vtk(path).values()] == [each.tolist() for each in values]
    back = [*io.open(path)]
    assert [step.sets["some"].numpy().tolist() for step in back] == [[], [], [1, 3], []]
    for step, notes in zip(back, metadata, strict=True):
        found = {name: step.metadata[name] for name in step.metadata.keys() & {"dt", "note"}}
        np.testing.assert_equal(found, notes)


def test_a_new_block_is_refused(tmp_path):
    blocks = [named(name, triangles()) for name in "abc"]
    series = td.Series([td.PartitionedDataSet(blocks[:count]) for count in (2, 3)])
    with pytest.raises(ValueError, match=r"have no block 'c'.*\.pvd"):
        series.save(tmp_path / "a.vtkhdf")


@pytest.mark.parametrize("suffix", [".vtkhdf", ".pvd", ".vtp.series"])
def test_a_series_replaces_the_one_that_it_is_read_from(tmp_path, suffix):
    series_of(*[triangles()] * 5).save(path := tmp_path / f"a{suffix}")
    files = len(listing(tmp_path))
    io.open(path)[::-2].map(lambda step: with_u(step, step.fields["u"].numpy()[0] + 1)).save(path)
    firsts = {time: values[0] for time, values in values_by_vtk(path).items()}
    assert firsts == {TIMES[0]: 100, TIMES[2]: 20100, TIMES[4]: 40100}
    assert len(listing(tmp_path)) == (1 if suffix == ".vtkhdf" else files - 2)


@both
def test_a_failure_leaves_the_old_series_whole(tmp_path, suffix, monkeypatch):
    (series := series_of(*[triangles()] * 3)).save(path := tmp_path / f"a{suffix}")
    before = listing(tmp_path)

    def refuse(*_):
        raise PermissionError(errno.EACCES, "it is open in another program")

    with pytest.raises(io.ReadError, match=r"^cannot read .*missing"):
        td.Series(lambda k: io.read("missing.vtu") if k else series[0], [0, 1]).save(path)
    with monkeypatch.context() as patch, pytest.raises(PermissionError, match=path.name):
        patch.setattr(Path, "replace", refuse)
        series[:2].save(path)
    assert listing(tmp_path) == before


@both
def test_one_step_is_in_memory_at_a_time(tmp_path, suffix):
    made, alive = [], []

    def note(step):
        alive.append(sum(each() is not None for each in made))
        made.append(weakref.ref((step := with_u(step, 1)).fields["u"].values))
        return step

    series_of(*[triangles()] * 4).map(note).save(tmp_path / f"a{suffix}")
    assert alive == [0] * 4


def test_formats_of_one_step_and_of_several(tmp_path):
    series = series_of(triangles(), triangles())
    with pytest.raises(
        ValueError, match=r"one step and the series has 2, so use \.vtkhdf or \.pvd"
    ):
        series.save(tmp_path / "a.vtu")
    with pytest.raises(ValueError, match="no steps"):
        series[:0].save(tmp_path / "a.pvd")
    with pytest.raises(ValueError, match=r"as flow\.vtu\.series"):
        series.save(tmp_path / "a.series")
    with pytest.raises(TypeError, match="must be datasets, not int"):
        series.map(lambda step: 1).save(tmp_path / "a.vtkhdf")
    assert not listing(tmp_path)
    series[1:].save(tmp_path / "a.vtu")
    assert_equal(io.read(tmp_path / "a.vtu"), series[1])
    io.write(tmp_path / "a.pvd", series[1])
    assert_vtk_shows(tmp_path / "a.pvd", series[1:])


@both
@pytest.mark.parametrize("name", ["elder/elder.xdmf", "cylinder_crossflow/cylinder_Re35.case"])
def test_real_series_come_back(sample, tmp_path, name, suffix):
    (series := io.open(sample(name))).save(path := tmp_path / f"a{suffix}")
    for (time, shown), step in zip(steps_by_vtk(path), series, strict=True):
        for mesh, piece in zip(shown, as_pieces(step), strict=True):
            assert (time, mesh.GetNumberOfCells()) == (step.metadata["time"], piece.num_cells)
            found = arrays_of(mesh.GetCellData()) | arrays_of(mesh.GetPointData())
            for field in piece.fields:
                same(found[field], piece.fields[field], field)


ON_RANKS = """
from tack import io
made = []
def mesh(step, x=0):
    data = td.point_cloud(np.eye(3) + x)
    data.fields["u"] = td.Field(td.H1(data), np.full(3, 10.0 * step + x))
    made.append(step)
    return data
def pieces(step):
    return td.PartitionedDataSet([mesh(step, comm.rank)] if comm.rank != 1 else [], comm)
def failing(step):
    return mesh(step) if step != 1 else 1 / 0
for suffix in (".vtkhdf", ".pvd", ".vtu.series"):
    made.clear()
    td.Series(mesh, range(4), comm=comm).save("shared" + suffix)
    assert sorted(sum(comm.allgather(made), [])) == [0, 1, 2, 3] and made
    td.Series(mesh, range(2), comm=comm).save("few" + suffix)
    with pytest.raises(ZeroDivisionError):
        td.Series(failing, range(3), comm=comm).save("few" + suffix)
    td.Series(pieces, range(2)).save("pieces" + suffix)
    io.append("pieces" + suffix, pieces(2), 2)
    with pytest.raises(ValueError, match="must be later"):
        io.append("pieces" + suffix, pieces(3), 2)
"""


def test_ranks_share_the_steps_or_the_pieces(tmp_path):
    run_on_ranks(tmp_path, 3, ON_RANKS)
    for suffix in (".vtkhdf", ".pvd", ".vtu.series"):
        for name, count, xs in (("shared", 4, [0]), ("few", 2, [0]), ("pieces", 3, [0, 2])):
            expected = {k: [10 * k + x for x in xs for _ in range(3)] for k in range(count)}
            assert values_by_vtk(tmp_path / f"{name}{suffix}") == expected
    assert not [*tmp_path.glob(".*")]
