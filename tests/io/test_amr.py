"""AMR files, against VTK's readers and analytic fields."""

import h5py
import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersAMR import vtkAMRGaussianPulseSource
from vtkmodules.vtkIOAMR import vtkAMReXGridReader
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOXML import vtkXMLUniformGridAMRReader, vtkXMLUniformGridAMRWriter

import tack
import tack.dataset as td
from tests.dataset.hierarchies import Nest, linear, random_nest
from tests.io.plotfiles import write_plotfile
from tests.ranks import run_on_ranks

NEST = Nest([(0, (0, 0, 0), (3, 3, 3)), (1, (2, 2, 2), (5, 5, 3)), (1, (2, 2, 4), (5, 5, 7))], [2])
FLAT = Nest([(0, (0, 0), (3, 3)), (1, (4, 2), (11, 5))], [(4, 2)])


def read_by_vtk(path):
    if path.is_dir():
        reader = vtkAMReXGridReader(file_name=str(path), max_level=9)
        reader.UpdateInformation()
        reader.GetCellDataArraySelection().EnableAllArrays()
    elif path.suffix == ".vthb":
        reader = vtkXMLUniformGridAMRReader(
            file_name=str(path), maximum_levels_to_read_by_default=0
        )
    else:
        reader = vtkHDFReader(file_name=str(path))
    reader.Update()
    return reader.GetOutputDataObject(0)


def check_against(data, theirs, name):
    """The same boxes in the same places, with the same values and covered cells."""
    iterator, grids = theirs.NewIterator(), []
    iterator.InitTraversal()
    while not iterator.IsDoneWithTraversal():
        grids.append(iterator.GetCurrentDataObject())
        iterator.GoToNextItem()
    for piece, grid in zip(data, grids, strict=True):
        assert piece.bounds.T.ravel() == pytest.approx(grid.GetBounds(), abs=1e-5)
        assert np.array_equal(piece.fields[name], vtk_to_numpy(grid.GetCellData().GetArray(name)))
        flags = grid.GetCellData().GetArray("vtkGhostType")
        covered = 0 if flags is None else vtk_to_numpy(flags) & 8
        assert np.all(
            np.asarray(0 if piece.ghosts.cells is None else piece.ghosts.cells) == covered
        )


def test_a_real_vthb(sample):
    path = sample("amr/HierarchicalBoxDataset.v1.1.vthb")
    data = tack.io.read(path)
    assert np.bincount(data.hierarchy.levels).tolist() == [1, 8, 40, 32]
    check_against(data, read_by_vtk(path), "TestX")


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_vthb_that_vtk_wrote(tmp_path, dimension):
    source = vtkAMRGaussianPulseSource(dimension=dimension)
    source.Update()
    writer = vtkXMLUniformGridAMRWriter(file_name=str(tmp_path / "pulse.vthb"))
    writer.SetInputData(source.GetOutput())
    writer.Write()
    data = tack.io.read(tmp_path / "pulse.vthb")
    check_against(data, source.GetOutput(), "Gaussian-Pulse")
    assert td.integrate(data) == pytest.approx(2.5**dimension)


def test_a_plotfile_as_vtk_reads_it(tmp_path):
    path = write_plotfile(
        tmp_path / "plt00007", NEST, {"a": np.vectorize(sum, signature="(3)->()"), "u": linear}
    )
    data = tack.io.read(path, fields="u")
    assert ([*data.fields], data.metadata) == (["u"], {"step": 7, "time": 0.5})
    check_against(data, read_by_vtk(path), "u")


@pytest.mark.parametrize(
    ("nest", "options"),
    [
        (FLAT, {"ghosts": 2}),
        (NEST, {"on": "points"}),
        (NEST, {"type": ">f4", "version": 2, "ghosts": 1}),
    ],
)
def test_plotfiles_of_other_kinds(tmp_path, nest, options):
    data = tack.io.read(write_plotfile(tmp_path / "plt", nest, {"u": linear}, **options))
    assert data.hierarchy == nest.dataset().hierarchy
    for number, piece in enumerate(data):
        expected = linear(nest.positions(number, options.get("on", "cells")))
        assert piece.fields["u"].numpy() == pytest.approx(expected.ravel())


@pytest.mark.parametrize("suffix", [".vthb", ".vtkhdf"])
@pytest.mark.parametrize("nest", [NEST, FLAT], ids=["solid", "flat"])
def test_the_levels_are_written_and_read_again(tmp_path, nest, suffix):
    data = nest.dataset(u=linear)
    data.fields["p"] = [piece.positions() for piece in data]
    data.metadata["time"], data.fields["u"] = 1.5, data.fields["u"].with_units("K")
    data.save(path := tmp_path / f"out{suffix}")
    again = tack.io.read(path)
    assert again.hierarchy == data.hierarchy
    assert (again.metadata["time"], again[0].fields["u"].units) == (1.5, "K")
    for ours, theirs in zip(data, again, strict=True):
        assert all(np.array_equal(ours.fields[name], theirs.fields[name]) for name in "up")
    if nest is NEST:
        check_against(data, read_by_vtk(path), "u")


@pytest.mark.parametrize("plural", [True, False])
def test_the_steps_of_a_vtkhdf(tmp_path, plural):
    """The second step alone has a fine box. Version 2.2 names its tables in the singular."""
    with h5py.File(path := tmp_path / "run.vtkhdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(
            Type=np.bytes_("OverlappingAMR"), Version=(2, 2 + plural), Origin=[0.0] * 3
        )
        root["Steps/Values"] = [0.0, 2.0]
        root["Steps"].attrs["NSteps"] = 2
        for level, counts, values in (0, [1, 1], [1.0] * 8 + [2.0] * 8), (1, [0, 1], [10.0] * 8):
            root[f"Level{level}/AMRBox"] = [[0, 1] * 3] * sum(counts)
            root[f"Level{level}/CellData/u"] = values
            root[f"Level{level}"].attrs["Spacing"] = [0.5**level] * 3
            steps = root.create_group(f"Steps/Level{level}")
            steps["NumberOfAMRBox" + "es" * plural] = counts
            steps["AMRBoxOffset" + "s" * plural] = [0, counts[0]]
            steps[f"CellDataOffset{'s' * plural}/u"] = [0, 8 * counts[0]]
    assert [td.integrate(step, "u") for step in tack.io.open(path)] == [8, 24]


def test_a_series_of_plotfiles_whose_boxes_change(tmp_path):
    nests = NEST, random_nest(0, [2])
    for k, nest in enumerate(nests):
        write_plotfile(tmp_path / f"plt{k:05}", nest, {"u": linear}, time=k / 4)
    series = tack.io.open(tmp_path / "plt*")
    series.save(tmp_path / "run.pvd")
    for steps in series, tack.io.open(tmp_path / "run.pvd"):
        assert list(steps.times) == [0, 0.25]
        for step, nest in zip(steps, nests, strict=True):
            assert len(step.hierarchy.levels) == len(nest.boxes)
            assert td.integrate(step, "u") == pytest.approx(4)


def test_a_format_of_one_mesh_gets_the_leaves(tmp_path):
    NEST.dataset(u=linear).save(tmp_path / "out.vtu")
    values = tack.io.read(tmp_path / "out.vtu").fields["u"].numpy()
    assert np.sort(values) == pytest.approx(np.sort(linear(NEST.leaves()[0])))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("plt/Header", b"HyperCLaw-V1.1", b"CheckPointVersion_1.0", "a checkpoint"),
        ("plt/Header", b"\n3\n", b"\nthree\n", "Header: line 4 should be the dimension"),
        ("plt/Header", b"\nLevel_1/Cell\n", b"", "Header: it is cut short"),
        ("plt/Header", b"Level_1/Cell", b"../Cell", "not within the plotfile"),
        ("plt/Header", b"0.125 0.125 0.125", b"0.125 0.125 0.1", "not where Header says"),
        ("plt/Level_1/Cell_H", b"(2,2,4) (5,5,7)", b"(2,2,2) (5,5,5)", "not where Header says"),
        ("plt/Level_1/Cell_H", b"Cell_D_00000 0", b"Cell_D_00001 0", "00001: there is no such"),
        ("plt/Level_1/Cell_H", b"Cell_D_00000 0", b"Cell_D_00000 99", "no box starts at byte 99"),
        ("plt/Level_0/Cell_H", b"(0,0,0))", b"(1,0,0))", "on faces or edges"),
        ("plt/Level_1/Cell_D_00000", b"(5,5,7)", b"(5,5,8)", "not the one that"),
        ("plt/Level_0/Cell_D_00000", np.float64(1.75).tobytes(), b"", "it is cut short"),
        ("plt/Level_0/Cell_D_00000", np.float64(1.75).tobytes(), b"\0" * 11, "stray bytes"),
        ("out.vthb", b"</VTKFile>", b"", "cut short"),
        ("out.vthb", b' amr_box="0 3 0 3 0 3"', b"", "no amr_box"),
        ("out.vthb", b"2 5 2 5 4 7", b"2 5 2 5 2 5", "not where its amr_box says"),
        ("out.vthb", b'"0.125 0.125 0.125"', b'"0.1 0.1 0.1"', "not in whole ratios"),
        ("out.vthb", b'.vti"', b'.vtx"', "there is no such file"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, file, old, new, message):
    write_plotfile(tmp_path / "plt", NEST, {"u": linear})
    NEST.dataset(u=linear).save(tmp_path / "out.vthb")
    content = (tmp_path / file).read_bytes()
    assert old in content
    (tmp_path / file).write_bytes(content.replace(old, new, 1))
    with pytest.raises(tack.io.ReadError, match=message):
        tack.io.read(tmp_path / file.partition("/")[0])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("Level1/CellData/u", np.ones(95), "95 values, and its boxes need 96"),
        ("Level1/AMRBox", [[2, 5, 2, 5, 2, 3], [2, 5, 2, 5, 2, 5]], "overlaps"),
        ("Level1/AMRBox", [[2, 5, 2, 5]], "damaged"),
    ],
)
def test_a_damaged_vtkhdf_is_refused(tmp_path, name, values, message):
    NEST.dataset(u=linear).save(path := tmp_path / "out.vtkhdf")
    with h5py.File(path, "r+") as file:
        del file["VTKHDF"][name]
        file["VTKHDF"][name] = values
    with pytest.raises(tack.io.ReadError, match=message):
        tack.io.read(path)


@pytest.mark.slow
def test_ranks_share_the_boxes_of_a_file(tmp_path):
    write_plotfile(tmp_path / "plt", NEST, {"u": linear})
    run_on_ranks(
        tmp_path,
        4,
        """
        data = tack.io.read("plt", comm=comm)
        assert comm.allgather(len(data)) == [1, 1, 1, 0]
        for name in "out.vthb", "out.vtkhdf", "out.pvd", "out.pvtu":
            data.save(name)
            again = tack.io.read(name, comm=comm, isolate=name == "out.vthb")
            assert again.hierarchy == (None if name == "out.pvtu" else data.hierarchy)
            assert td.integrate(again, "u") == pytest.approx(4)
            assert td.integrate(td.extract_surface(again)) == pytest.approx(6)
        """,
    )
