"""A child process reads, and what goes wrong there is an ordinary error here."""

import sys

import h5py
import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.io import isolation
from tack.io.errors import BadFileError
from tests.io import solvers
from tests.io.files import cause, edit
from tests.io.typed import crash, square


@pytest.fixture(autouse=True)
def _children_share_their_kernels(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TACK_CACHE", "write")
    monkeypatch.setenv("TACK_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "children"))


@pytest.mark.backends("cpu-auto", "opencl", "metal")
def test_the_same_dataset_comes_back(backend, tmp_path, recwarn):
    path = solvers.exodus(tmp_path / "a.e", blocks=[("a", [0]), ("b", [1])])
    expected = io.read(path, step=1)
    recwarn.clear()
    found = io.read(path, step=1, isolate=True)
    assert (
        any("'heat' is narrowed" in str(each.message) for each in recwarn) != backend.supports_f64
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.device, ours.name, ours.metadata["time"]) == (backend.device, theirs.name, 0.5)
        np.testing.assert_array_equal(ours.geometry.numpy(), theirs.geometry.numpy(), strict=True)
        for name, field in theirs.fields.items():
            np.testing.assert_array_equal(ours.fields[name].numpy(), field.numpy(), strict=True)
        for name, members in theirs.sets.items():
            assert ours.sets[name].ids.numpy().tolist() == members.ids.numpy().tolist()
    assert td.integrate(found) == pytest.approx(3)


def test_errors_and_warnings_come_back(tmp_path):
    assert cause(tmp_path / "a.vtu", isolate=True) == "there is no such file"
    assert "cut short" in cause(square(tmp_path, ".vtu", "</VTKFile>"), isolate=True)
    with pytest.warns(UserWarning, match="may be cut short") as caught:
        io.read(square(tmp_path, ".vtk", "5 5\n", "5 5"), isolate=True)
    assert [warning.filename for warning in caught] == [__file__]


def huge_hdf(folder):
    """An array that is declared and never written takes no room."""
    with h5py.File(solvers.vtkhdf(folder / "a.vtkhdf"), "a") as file:
        file["VTKHDF/NumberOfPoints"][0] = 10**9
        del file["VTKHDF/Points"]
        file.create_dataset("VTKHDF/Points", (10**9, 3), "f8")
    return folder / "a.vtkhdf"


def huge_xml_cell(folder):
    return square(folder, ".vtu", ">3 6<", ">3 2000000000<")


def huge_openfoam(folder):
    path = solvers.openfoam(folder / "a.foam", binary=True)
    edit(folder / "constant/polyMesh/points", b"12\n(", b"900000000\n(")
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (huge_hdf, "claims more than the 1.0 GiB"),
        (huge_xml_cell, "claims more than the 1.0 GiB that isolate=True allows"),
        (huge_openfoam, "a list has fewer than its 2,700,000,000 numbers"),
    ],
)
def test_a_header_that_claims_far_more_than_the_file_holds(tmp_path, make, expected, capfd):
    assert expected in cause(make(tmp_path), isolate=True)
    assert capfd.readouterr() == ("", "")


def test_a_cell_that_claims_far_more_than_the_file_holds(tmp_path):
    path = square(tmp_path, ".vtk", "3 0 2 3", "2000000000 0 2 3")
    assert cause(path, isolate=True) == "cell 1 has 2,000,000,000 points, and CELLS 8 numbers"


def test_a_reader_that_crashes(tmp_path):
    with pytest.raises(BadFileError, match="its reader crashed"):
        isolation.isolated(crash, square(tmp_path, ".vtu"))


def test_a_reader_that_takes_too_long(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "SECONDS", 0.01)
    assert "took more than the 0 s" in cause(square(tmp_path, ".vtu"), isolate=True)
