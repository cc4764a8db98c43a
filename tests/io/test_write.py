"""Writing each format, and reading it with Tack and with VTK."""

import errno
import os
import subprocess
import sys
import warnings
from pathlib import Path

import meshio
import numpy as np
import pytest
from vtkmodules import vtkIOHDF, vtkIOLegacy, vtkIOXML

import tack
import tack.dataset as td
from tack import io
from tests.dataset import meshes
from tests.interop.grids import (
    GRIDS,
    arrays_of,
    assert_equal,
    furnished,
    positions_of,
    same,
    sizes_of,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def by_vtk(path):
    readers = {".vtk": vtkIOLegacy.vtkDataSetReader, ".vtkhdf": vtkIOHDF.vtkHDFReader}
    reader = readers.get(path.suffix.lower(), vtkIOXML.vtkXMLGenericDataObjectReader)()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutputDataObject(0)


def listing(folder):
    files = (path for path in sorted(folder.rglob("*")))
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in files}


def triangles(x=0):
    return meshes.dataset(np.add(np.eye(4, 3), [x, 0, 0]), [(5, [0, 1, 2]), (5, [0, 2, 3])])


MESHES = GRIDS | {
    "flat": triangles,
    "solid": lambda: meshes.solids(2, (meshes.HEXAHEDRON, meshes.POLYHEDRON)),
    "plain": lambda: td.uniform_grid((3, 4), (0.1, 0.2), 0.3),
}


@pytest.mark.parametrize(
    ("mesh", "suffixes"),
    [
        ("vtkImageData", ".vti .vtm"),
        ("vtkRectilinearGrid", ".vtr .pvtr .vtk"),
        ("vtkStructuredGrid", ".vts .pvts .vtk"),
        ("plain", ".vtk .pvti"),
        ("flat", ".vtp .pvtp .vtu .vtk .vtkhdf"),
        ("solid", ".vtu .pvtu .vtk .vtkhdf"),
    ],
)
def test_everything_comes_back(tmp_path, mesh, suffixes, capfd):
    data = furnished(MESHES[mesh]())
    for suffix in suffixes.split():
        name = "Étude n° 2.1 & " + ("co" if sys.platform == "win32" else "<co>")
        io.write(path := tmp_path / f"{name}{suffix.upper()}", data)
        assert_equal(io.read(path), data)
        assert suffix == ".vtkhdf" or io.times(path) == [0.1]
        grid = by_vtk(path)
        grid = grid.GetBlock(0) if suffix == ".vtm" else grid
        np.testing.assert_allclose(positions_of(grid), data.positions(), atol=1e-6)
        same(arrays_of(grid.GetCellData())["p"], data.fields["p_cells"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", GRIDS)
def test_vtkhdf_keeps_all_of_a_grid(tmp_path, kind):
    data = furnished(GRIDS[kind]())
    io.write(tmp_path / "a.vtkhdf", data)
    assert_equal(io.read(tmp_path / "a.vtkhdf", dtype=tack.f32), data)


def test_vtkhdf_keeps_each_block_s_metadata(tmp_path):
    blocks = [td.uniform_grid((2, 2, 2)), triangles()]
    for block, name, space in zip(blocks, "ab", ["RAS", "LPS"], strict=True):
        block.name, block.metadata = name, {"space": space, "é/1.5": ["µm", name], "n": 3}
    io.write(tmp_path / "a.vtkhdf", td.PartitionedDataSet(blocks))
    assert [x.metadata for x in io.read(tmp_path / "a.vtkhdf")] == [x.metadata for x in blocks]


@pytest.mark.parametrize(
    ("grid", "suffixes"),
    [
        (GRIDS["vtkImageData"], ".vtk .vts .vtu"),
        (lambda: td.uniform_grid((3, 3), (1 / 3, 1234.5678), 1 / 7), ".vtk .vtr .vtp"),
    ],
)
def test_a_grid_takes_a_wider_form_where_it_must(tmp_path, grid, suffixes):
    data = grid()
    for suffix in suffixes.split():
        io.write(path := tmp_path / f"a{suffix}", data)
        np.testing.assert_allclose(
            positions_of(by_vtk(path)), data.positions(), rtol=2e-7, atol=1e-7
        )
        is_solid = data.topology.dimension == 3
        sizes = sizes_of(by_vtk(path), "Volume" if is_solid else "Area")
        np.testing.assert_allclose(abs(sizes), 0.1 if is_solid else 1 / 49, rtol=2e-3)


@pytest.mark.parametrize("suffix", [".vti", ".pvti", ".vtm", ".vtk"])
def test_a_locale_with_decimal_commas(tmp_path, decimal_commas, suffix):
    data = furnished(MESHES["plain"](), faces=False)
    io.write(path := tmp_path / f"a{suffix}", data)
    assert_equal(io.read(path), data)
    assert io.times(path) == [0.1]


@pytest.mark.parametrize("suffix", [".vtu", ".pvtu", ".vtk", ".vtkhdf"])
def test_names_stay_text(tmp_path, suffix):
    data, names = triangles(), ['a<b & "c" &amp;', "two\nlines\tof 100%", " σ_xx "]
    data.fields.update({name: np.arange(4) + k for k, name in enumerate(names)})
    data.metadata[names[0]] = names
    io.write(tmp_path / f"a{suffix}", data)
    assert_equal(io.read(tmp_path / f"a{suffix}"), data)


@pytest.mark.parametrize(
    ("suffix", "names", "written"),
    [
        (".vtkhdf", ["m/s", "m_s"], ["m_s_", "m_s"]),
        (".vtu", ["", "a\x01"], ["unnamed", "a_"]),
        (".vtk", ["é" * 50, "Metadata 2"], ["é" * 40, "_Metadata 2"]),
    ],
)
def test_names_that_a_format_cannot_hold(tmp_path, suffix, names, written):
    data = triangles()
    data.fields.update({name: np.full(4, k) for k, name in enumerate(names)})
    with pytest.warns(UserWarning, match="cannot hold the name .* written as"):
        io.write(tmp_path / f"a{suffix}", data)
    fields = io.read(tmp_path / f"a{suffix}").fields
    assert ([fields[name].numpy()[0] for name in written], [*data.fields]) == ([0, 1], names)


def test_an_empty_value_costs_a_legacy_file_no_others(tmp_path):
    (data := triangles()).metadata.update(none=[], cycle=3)
    with pytest.warns(UserWarning, match="the metadata 'none' is left out"):
        io.write(tmp_path / "a.vtk", data)
    assert io.read(tmp_path / "a.vtk").metadata == {"cycle": 3}


def test_cell_arrays_get_their_names_back(tmp_path):
    data = triangles()
    data.fields.update(a=np.zeros(4), a_cells_cells=[1, 1], a_cells=[2, 2], b_cells=[3, 3])
    io.write(tmp_path / "a.vtu", data)
    found = {
        name: each[0] for name, each in arrays_of(by_vtk(tmp_path / "a.vtu").GetCellData()).items()
    }
    assert found == {"a": 1, "a_cells": 2, "b_cells": 3}


def test_discontinuous_fields_unshare_a_grid_s_points_or_are_named(tmp_path):
    data = td.uniform_grid((3, 2))
    data.fields["u"] = td.Field(td.L2(data), np.arange(8))
    io.write(tmp_path / "a.vtk", data)
    back = io.read(tmp_path / "a.vtk")
    same(back.fields["u"], data.fields["u"])
    same(back.positions(), td.L2(data).positions())
    with pytest.warns(UserWarning, match="own corners, so 'u' is left out"):
        io.write(tmp_path / "a.vti", data)


def test_poly_data_sorts_its_cells_and_names_what_it_loses(tmp_path):
    cells = [(8, [0, 1, 2, 3]), (10, [0, 1, 2, 4]), (3, [0, 1]), (1, [4])]
    data = meshes.dataset(meshes.reference_corners(meshes.VOXEL), cells)
    data.fields["tag"] = np.arange(4)
    with pytest.warns(UserWarning, match="no solid cells, so 1 are left out"):
        io.write(tmp_path / "a.vtp", data)
    back = io.read(tmp_path / "a.vtp")
    assert meshes.cells_of(back) == [(1, [4]), (3, [0, 1]), (9, [0, 1, 3, 2])]
    assert back.fields["tag"].numpy().tolist() == [3, 2, 0]


def test_poly_data_straightens_quadratic_cells(tmp_path):
    data = triangles()
    data.geometry = td.Field(space := td.H1(data, order=2), space.positions())
    data.fields["u"] = td.Field(space, np.arange(9))
    with pytest.warns(UserWarning) as caught:
        io.write(tmp_path / "a.vtp", data)
    assert ["'u' keeps only" in str(caught[0].message), "straight" in str(caught[1].message)] == [
        1,
        1,
    ]
    assert io.read(tmp_path / "a.vtp").fields["u"].numpy().tolist() == [0, 1, 2, 3]


ELL = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0]]


def test_stl_has_triangles_that_cover_concave_polygons(tmp_path):
    data = meshes.dataset(ELL, [(7, [2, 3, 4, 5, 0, 1]), (3, [0, 1]), (9, [3, 4, 0, 2])])
    data.fields["u"], data.sets["s"] = np.arange(6), td.Set(data, "points", [0])
    with pytest.warns(UserWarning) as caught:
        io.write(tmp_path / "a.stl", data)
    assert [str(each.message) for each in caught] == [
        "the format has no place for the fields 'u'; the sets 's'",
        "the format has no vertices or lines, so 1 are left out",
    ]
    mesh = meshio.stl.read(tmp_path / "a.stl")
    a, b, c = mesh.points[mesh.cells[0].data].transpose(1, 0, 2)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert (len(areas), areas.sum(), areas.min() > 0) == (6, 3 + 1, True)


@pytest.mark.parametrize("colors", [("RGB", 6), ("RGBA", 6), ("RGB", 2)])
def test_ply_keeps_polygons_normals_and_colours(tmp_path, colors):
    (name, count), data = colors, meshes.dataset(ELL, [(7, [*range(6)]), (5, [0, 1, 2])])
    data.fields[name] = np.arange(count * len(name), dtype="u1").reshape(count, -1)
    data.fields.update(Normals=data.positions() / 2, TCoords=data.positions()[:, :2])
    io.write(tmp_path / "a.ply", data)
    assert_equal(io.read(tmp_path / "a.ply"), data)


def test_ply_holds_a_point_cloud(tmp_path):
    io.write(tmp_path / "a.ply", data := td.point_cloud(np.float32(ELL)))
    assert_equal(io.read(tmp_path / "a.ply"), data)


@pytest.mark.parametrize(
    "suffix", [".vtu", ".vtp", ".pvtu", ".vtm", ".vtk", ".vtkhdf", ".stl", ".ply"]
)
def test_empty_datasets(tmp_path, suffix):
    for data in (
        meshes.dataset(np.empty((0, 3)), []),
        td.uniform_grid((0,)),
        td.PartitionedDataSet([]),
    ):
        io.write(tmp_path / f"a{suffix}", data)
        back = io.read(tmp_path / f"a{suffix}")
        assert (back.num_points, back.num_cells) == (0, 0)


@pytest.mark.parametrize(
    ("name", "mesh", "error", "message"),
    [
        ("a.xyz", "flat", ValueError, r"a.xyz: its suffix is .xyz, and Tack writes .* \.vtu"),
        ("a", "flat", ValueError, "it has no suffix"),
        ("a.vti", "flat", ValueError, "a.vti: the format holds only uniform grids: write .vtu"),
        ("a.pvtr", "vtkImageData", ValueError, "only grids along the axes: write .pvtu or .vtm"),
        ("a.vtp", "vtkImageData", ValueError, "only vertices, lines and polygons"),
        ("a.stl", "vtkImageData", ValueError, "the cells are solids"),
        ("no/a.vtu", "flat", FileNotFoundError, "there is no folder .*no\\W+a.vtu"),
        ("folder.vtu", "flat", IsADirectoryError, "it is a folder"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(tmp_path, name, mesh, error, message):
    (tmp_path / "folder.vtu").mkdir()
    with pytest.raises(error, match=message):
        io.write(tmp_path / name, MESHES[mesh]())
    assert listing(tmp_path) == {"folder.vtu": False}


def test_swapped_arguments():
    with pytest.raises(TypeError, match="the path comes first"):
        io.write(triangles(), "a.vtu")


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_and_a_file_s_mode_are_kept(tmp_path):
    (real := tmp_path / "real").touch()
    real.chmod(0o640)
    (tmp_path / "a.vtu").symlink_to(real)
    io.write(tmp_path / "a.vtu", triangles())
    assert (real.stat().st_mode & 0o777, (tmp_path / "a.vtu").is_symlink()) == (0o640, True)
    assert b"UnstructuredGrid" in real.read_bytes()


FULL_DISK = """
import resource, signal, sys, pathlib, numpy as np, tack.dataset as td
from tack import io
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
data = td.DataSet(td.StructuredTopology((60, 60)), np.random.default_rng(0).random((3600, 3), "f4"))
for name in sys.argv[1:]:
    io.write(whole := pathlib.Path("..", name), data)
    pieces = whole.parent.glob(name.replace(".", "_") + "/*")
    largest = max(file.stat().st_size for file in [whole, *pieces])
    for limit in (largest // 2, largest - 20):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            io.write(name, data)
        except OSError as error:
            print(name in str(error))
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
"""


@pytest.mark.skipif(os.name == "nt", reason="it limits the size of files as POSIX does")
def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    (folder := tmp_path / "full").mkdir()
    names = [f"a.{suffix}" for suffix in ("vtu", "pvtu", "vtk", "stl", "ply", "vtkhdf")]
    for name in names:
        io.write(folder / name, triangles())
    before = listing(folder)
    command = [sys.executable, "-c", FULL_DISK, *names]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.split()) == (0, ["True"] * 12), result.stderr[-2000:]
    assert (result.stderr, listing(folder)) == ("", before)


def test_a_list_that_cannot_be_replaced_keeps_its_old_pieces(tmp_path, monkeypatch):
    io.write(path := tmp_path / "a.pvtu", td.PartitionedDataSet([triangles(), triangles(2)]))
    (tmp_path / "a_pvtu" / "notes.txt").write_text("mine")
    before = listing(tmp_path)

    def refuse(*_):
        raise PermissionError(errno.EACCES, "it is open in another program")

    with monkeypatch.context() as patch, pytest.raises(PermissionError, match=r"a\.pvtu"):
        patch.setattr(Path, "replace", refuse)
        io.write(path, triangles(5))
    assert listing(tmp_path) == before
    io.write(path, triangles(5))
    assert [*listing(tmp_path / "a_pvtu")] == ["notes.txt", "piece_0.vtu"]


def test_every_sample_comes_back_equal(sample, tmp_path):
    folder = sample("SOURCES.md").parent
    files = [*folder.glob("*.*"), *folder.glob("*/*.pvtu"), *folder.glob("*/*.vtm")]
    # The others are scans and climate grids, whose formats have tests of their own.
    files = [file for file in files if file.suffix not in (".md", ".mhd", ".raw", ".gz", ".nc")]
    assert len(files) >= 29
    for file in files:
        with warnings.catch_warnings(action="ignore"):
            data = io.read(file)
        is_one = isinstance(data, td.DataSet)
        if is_one and not isinstance(data.topology, td.StructuredTopology):
            suffixes = [".vtkhdf", ".vtk", ".vtu"]
        else:
            suffixes = [".vtm", ".vtm" if file.suffix in (".ex2", ".dat") else file.suffix]
        for suffix in dict.fromkeys(suffixes):
            io.write(path := tmp_path / f"{file.stem}{suffix}", data)
            assert_equal(back := io.read(path), data)
            assert is_one or [piece.name for piece in back] == [piece.name for piece in data]
        cells = sum(piece.num_cells for piece in ([data] if is_one else data))
        assert by_vtk(path).GetNumberOfCells() == cells
