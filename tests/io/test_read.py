"""Whole files come back whole, however they were saved."""

import gc
import warnings

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import vtkBitArray, vtkDoubleArray, vtkIntArray, vtkStringArray
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

import tack
import tack.dataset as td
from tack import io
from tack.runtime.dispatch import get_backend
from tests.io.files import ENCODINGS, TYPED, XML, image, named, typed, write
from tests.support import run_script

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def numbers(type, shape):
    """Integers over their whole range, or floats that six digits hold exactly."""
    random = np.random.default_rng(1)
    if np.dtype(type).kind == "f":
        return (random.integers(-999, 999, shape) / 8).astype(type)
    limits = np.iinfo(type)
    values = random.integers(limits.min, limits.max, shape, type)
    values.flat[:2] = limits.min, limits.max
    return values


@pytest.mark.quick
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_type_and_width_on_points_and_cells(tmp_path, encoding, capfd):
    widths = [(), (2,), (3,), (6,), (9,), (11,)]
    points = {f"{t} on points {w}": numbers(t, (24, *w)) for t in TYPES for w in widths}
    cells = {f"{t} on cells {w}": numbers(t, (6, *w)) for t in TYPES for w in widths}
    data = io.read(write(tmp_path / encoding, image((4, 3, 2), points, cells)))
    gc.collect()

    assert data.topology.point_dims == (4, 3, 2)
    assert list(data.fields) == [*points, *cells]
    for name, expected in (points | cells).items():
        assert isinstance(data.fields[name].space, td.H1 if name in points else td.Constant)
        np.testing.assert_array_equal(data.fields[name].numpy(), expected, strict=True)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("encoding", ["ascii.vtk", "binary.vtk"])
def test_every_kind_of_legacy_attribute(tmp_path, encoding):
    widths = {"Scalars": 2, "Vectors": 3, "Normals": 3, "TCoords": 2, "Tensors": 9}
    points = {name: numbers("f4", (8, width)) for name, width in widths.items()}
    points |= {"GlobalIds": np.arange(8), "PedigreeIds": np.arange(8, dtype="i4")}
    cells = {"Scalars": np.array([[0, 51, 255]], "u1"), "Tensors": numbers("f8", (1, 6))}
    source = image((2, 2, 2), points, cells)
    for arrays, owner in ((points, source.GetPointData()), (cells, source.GetCellData())):
        for name in arrays:
            getattr(owner, f"SetActive{name}")(name)
    source.GetPointData().GetVectors().SetComponentName(1, "north")

    data = io.read(write(tmp_path / encoding, source))
    expected = points | {f"{name}_cells": values for name, values in cells.items()}
    assert {name: field.numpy().tolist() for name, field in data.fields.items()} == {
        name: values.tolist() for name, values in expected.items()
    }


def test_later_legacy_scalars_and_tables_are_read_too(tmp_path):
    more = "4.5\nLOOKUP_TABLE own 1\n0 0 0 1\nSCALARS cold int 1\nLOOKUP_TABLE own\n1 2 3 4\n"
    data = io.read(typed(tmp_path, ".vtk", "4.5\n", more))
    assert data.fields["cold"].numpy().tolist() == [1, 2, 3, 4]
    assert list(data.fields) == ["heat", "cold"]


@pytest.mark.parametrize(
    ("encoding", "settings"),
    [("raw.vti", {}), ("ascii.vtk", {}), ("binary.vtk", {"WriteExtent": True})],
)
def test_points_are_where_vtk_has_them(tmp_path, encoding, settings):
    source = image((4, 3, 2), {"a": np.arange(24.0)})
    source.SetExtent(-2, 1, 5, 7, 10, 11)
    source.SetOrigin(1.5, -2, 30)
    source.SetSpacing(0.5, -2, 3)
    if encoding.endswith(".vti"):  # The legacy format has no direction.
        source.SetDirectionMatrix(0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1)
    data = io.read(write(tmp_path / encoding, source, **settings))
    np.testing.assert_allclose(data.positions(), [source.GetPoint(i) for i in range(24)], atol=1e-5)


def test_a_fine_grid_far_from_the_origin_keeps_its_cells(tmp_path):
    data = io.read(typed(tmp_path, ".vti", 'Origin="1 2 3"', 'Origin="512345678.25 2 3"'))
    assert data.positions()[:2, 0].tolist() == [512345678.25, 512345678.75]


@pytest.mark.parametrize("encoding", ["ascii.vtk", "raw.vti"])
@pytest.mark.parametrize("dims", [(0, 0, 0), (1, 1, 1), (1, 5, 1), (3, 1, 4)])
def test_grids_of_fewer_dimensions(tmp_path, encoding, dims):
    points, cells = image(dims).GetNumberOfPoints(), image(dims).GetNumberOfCells()
    source = image(dims, {"p": np.arange(points)}, {"c": np.arange(cells)})
    data = io.read(write(tmp_path / encoding, source))
    assert (data.num_points, data.num_cells) == (points, cells)
    if points:
        assert data.fields["p"].numpy().tolist() == list(range(points))
        assert data.fields["c"].numpy().tolist() == list(range(cells))


def test_pieces_in_one_file_are_joined(tmp_path):
    source = vtkRTAnalyticSource()
    source.Update()
    path = write(tmp_path / "raw.vti", source.GetOutput(), NumberOfPieces=3)
    assert path.read_bytes().count(b"<Piece") == 3
    expected = np.asarray(source.GetOutput().GetPointData().GetScalars())
    np.testing.assert_array_equal(io.read(path).fields["RTData"].numpy(), expected)


def test_one_file_of_a_parallel_set_is_its_own_part(tmp_path):
    data = io.read(typed(tmp_path, ".vti", 'WholeExtent="0 1 0 1', 'WholeExtent="-4 9 0 9'))
    assert data.bounds.tolist() == [[1, 2, 3], [1.5, 4, 3]]
    assert data.fields["heat"].numpy().tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize("encoding", ["ascii.vtk", "binary.vtk", "ascii.vti", "raw.vti"])
def test_metadata_bits_and_text(tmp_path, encoding):
    source = image((3, 3, 1), {"débit, net": np.arange(9.0)})
    bits = [1, 0, 0, 1, 1, 1, 0, 0, 1]
    source.GetPointData().AddArray(named("mask", vtkBitArray(), bits))
    source.GetCellData().AddArray(named("label", vtkStringArray(), ["a", "", "c d", "e" * 99]))
    source.GetFieldData().AddArray(named("TimeValue", vtkDoubleArray(), [0.25]))
    source.GetFieldData().AddArray(named("steps", vtkIntArray(), [3, 4]))
    source.GetFieldData().AddArray(named("solver", vtkStringArray(), ["Navier–Stokes 2"]))
    source.GetFieldData().AddArray(named("notes", vtkStringArray(), ["one", "two"]))

    with pytest.warns(UserWarning, match="'label' holds text") as caught:
        data = io.read(write(tmp_path / encoding, source))
    assert [warning.filename for warning in caught] == [__file__]
    assert list(data.fields) == ["débit, net", "mask"]
    assert data.fields["mask"].numpy().tolist() == bits
    assert data.metadata.pop("steps").tolist() == [3, 4]
    assert data.metadata == {
        "TimeValue": 0.25,
        "time": 0.25,
        "solver": "Navier–Stokes 2",
        "notes": ["one", "two"],
    }


def test_strings_in_a_legacy_file_from_windows(tmp_path):
    source, notes = image((2, 2, 1), {}), ["one ", "", "two\r"]
    source.GetFieldData().AddArray(named("notes", vtkStringArray(), notes))
    path = write(tmp_path / "ascii.vtk", source)
    path.write_text(path.read_text(), newline="\r\n")
    assert io.read(path).metadata == {"notes": notes}


@pytest.mark.parametrize("encoding", ["binary.vtk", "raw.vti"])
def test_shared_names_and_choosing_fields(tmp_path, encoding):
    source = image((2, 2, 2), {"a": np.full(8, 1), "b": np.full(8, 2)}, {"a": [3], "a_cells": [4]})
    path = write(tmp_path / encoding, source)

    def firsts(**options):
        return {name: field.values[0] for name, field in io.read(path, **options).fields.items()}

    assert firsts() == {"a": 1, "b": 2, "a_cells_cells": 3, "a_cells": 4}
    for name, value in firsts().items():
        assert firsts(fields=name) == {name: value}
    assert list(firsts(fields=iter(["b", "a"]))) == ["b", "a"]
    assert firsts(fields=[]) == {}
    with pytest.raises(KeyError, match="no field 'c': the fields are 'a', 'b', 'a_cells_cells'"):
        firsts(fields=["a", "c"])


@pytest.fixture
def mixed(tmp_path):
    arrays = {type: np.arange(8, dtype=type) for type in ("f4", "f8", "i2")}
    return write(tmp_path / "raw.vti", image((2, 2, 2), arrays))


def types_in(data):
    return [each.values.dtype.scalar for each in (data.geometry, *data.fields.values())]


def test_dtype_changes_floats_only(mixed):
    assert types_in(io.read(mixed, dtype=tack.f64)) == [tack.f64] * 3 + [tack.i16]
    data = io.read(mixed, dtype=np.float32, device="cpu")
    assert types_in(data) == [tack.f32] * 3 + [tack.i16]
    assert data.fields["f8"].numpy().tolist() == list(range(8))
    with pytest.raises(ValueError, match="dtype must be f32 or f64, not i32"):
        io.read(mixed, dtype=tack.i32)
    with pytest.raises(ValueError, match="'gpu' is not a device"):
        io.read(mixed, device="gpu")


def test_a_device_with_no_f64_narrows_and_warns(mixed, monkeypatch):
    monkeypatch.setattr(get_backend(), "supports_f64", False)
    with pytest.warns(UserWarning, match="'f8' is narrowed to f32"):
        assert types_in(io.read(mixed)) == [tack.f32] * 3 + [tack.i16]
    with pytest.raises(tack.UnsupportedError, match="no f64"):
        io.read(mixed, dtype=tack.f64)


def test_a_field_can_be_written_and_outlives_its_file(mixed):
    values = io.read(mixed).fields["i2"].values
    mixed.unlink()
    gc.collect()
    values[0] = 9
    assert values.numpy().tolist() == [9, *range(1, 8)]


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("1.5 2.5", "\t1.5\t2.5"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "empty lines at the end": lambda text: text + "\n\n",
    "spellings": lambda text: text.replace("1.5 2.5 3.5", "+1.50 .25E+01\n35e-1"),
}


@pytest.mark.parametrize("suffix", TYPED)
@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them(tmp_path, suffix, way):
    path = tmp_path / f"Étude n° 2{suffix.upper()}"
    path.write_bytes(SAVED_AS[way](TYPED[suffix]).encode())
    data = io.read(str(path))
    assert data.name == "Étude n° 2"
    assert data.bounds.tolist() == [[1, 2, 3], [1.5, 4, 3]]
    assert data.fields["heat"].numpy().tolist() == [1.5, 2.5, 3.5, 4.5]


def test_a_name_in_a_declared_encoding(tmp_path):
    path = tmp_path / "a.vti"
    text = XML.replace('"1.0"?', '"1.0" encoding="ISO-8859-1"?').replace("heat", "température")
    path.write_bytes(text.encode("latin-1"))
    assert list(io.read(path).fields) == ["température"]


@pytest.mark.parametrize("suffix", TYPED)
def test_values_that_are_not_finite(tmp_path, suffix):
    data = io.read(typed(tmp_path, suffix, "1.5 2.5 3.5", "NaN -nan inf"))
    np.testing.assert_array_equal(data.fields["heat"].numpy(), [np.nan, np.nan, np.inf, 4.5])


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        ("4.5\n", "4.5", "may be cut short"),
        ("SPACING 0.5 2 1\n", "", "No spacing"),
        ("POINT_DATA 4\n", "POINT_DATA 4\nSCALARS heat int\nLOOKUP_TABLE a\n0 0 0 0\n", "two arr"),
    ],
)
def test_a_doubt_is_a_warning(tmp_path, old, new, doubt):
    with warnings.catch_warnings(record=True, action="always") as caught:
        data = io.read(typed(tmp_path, ".vtk", old, new))
    assert [doubt in str(warning.message) for warning in caught] == [True]
    assert data.fields["heat"].numpy().tolist() == [1.5, 2.5, 3.5, 4.5]


def test_only_the_reader_that_is_needed_is_imported(tmp_path):
    script = f"""
        import sys
        import tack.io

        print("vtkmodules" in sys.modules)
        tack.io.read({str(typed(tmp_path, ".vti"))!r})
        print(sorted(name for name in sys.modules if ".vtkIO" in name or ".vtkRender" in name))
    """
    assert run_script(tmp_path, script).splitlines() == [
        "False",
        "['vtkmodules.vtkIOXML', 'vtkmodules.vtkIOXMLParser']",
    ]
