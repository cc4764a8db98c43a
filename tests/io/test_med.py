"""MED files, laid out as the MED library writes them."""

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tests.io.files import cause
from tests.io.steps import opened_as_read

h5py = pytest.importorskip("h5py")
POINTS = np.array([[0.0, 0, 0], [2, 0, 0], [0, 1, 0], [0, 0, 3], [0, 0, -1]])
SOLIDS = np.array([[0, 2, 1, 3], [0, 2, 1, 4]])
"""MED's way round, and then inside out."""

WHOLE = "MED_NO_PROFILE_INTERNAL"


def group(parent, name, **attributes):
    found = parent.require_group(name)
    found.attrs.update(attributes)
    return found


def state(parent, step, time):
    return group(parent, f"{step:020}{-1:020}", NDT=step, NOR=-1, PDT=time)


def add_mesh(file, name, solids=SOLIDS[:1]):
    at = state(group(file, f"ENS_MAA/{name}", DIM=3, ESP=3, TYP=0), -1, 0.0)
    at["NOE/COO"], at["MAI/TE4/NOD"] = POINTS.T.ravel(), solids.T.ravel() + 1
    return at


def add_field(file, name, place, rows, step=1, components="", profile=WHOLE, **attributes):
    rows = np.array(rows, float).reshape(len(rows), -1)
    names = np.bytes_("".join(each.ljust(16) for each in components.split()))
    field = group(file, f"CHA/{name}", MAI=np.bytes_("m"), NCO=rows.shape[1], NOM=names)
    group(state(field, step, step / 4), f"{place}/{profile}", **attributes)["CO"] = rows.T.ravel()


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.med", "w") as file:
        group(file, "INFOS_GENERALES", MAJ=4, MIN=1)
        yield file


def closed(file):
    path = file.filename
    file.close()
    return path


@pytest.mark.parametrize(("folder", "tag"), [("ELEME", -1), ("NOEUD", 9)])
def test_every_mesh_and_its_groups(file, folder, tag):
    add_mesh(file, "other")
    at = add_mesh(file, "m")
    at["NOE/FAM"], at["MAI/TE4/FAM"] = [1, 0, 2, 0, 0], [tag]
    for kind, number, names in ("NOEUD", 1, "a b"), ("NOEUD", 2, "b"), (folder, tag, "a"):
        family = group(file, f"FAS/m/{kind}/{number}", NUM=number)
        text = "".join(name.ljust(80) for name in names.split()).encode()
        group(family, "GRO", NBR=len(names.split()))["NOM"] = np.frombuffer(text, "i1")
    first, second = io.read(closed(file)).pieces
    assert (first.name, second.name) == ("m", "other")
    assert {name: (each.on, each.numpy().tolist()) for name, each in first.sets.items()} == {
        "a": ("cells", [0]),
        "a_points": ("points", [0]),
        "b": ("points", [0, 2]),
    }


def test_steps_of_fields_and_of_the_mesh(file):
    state(add_mesh(file, "m").parent, 2, 0.5)["NOE/COO"] = 2 * POINTS.T.ravel()
    file["PROFILS/some/PFL"] = [4, 2]
    add_field(file, "still", "MAI.TE4", [[1, 2]], components="DX DRZ")
    for step in 1, 2:
        add_field(file, "u", "NOE", [step, 10 * step], step, profile="some")
    path = closed(file)
    assert io.times(path) == [0.25, 0.5]
    opened_as_read(path)
    for step in 1, 2:
        data = io.read(path, step=step - 1)
        np.testing.assert_array_equal(
            data.fields["u"].numpy(), [np.nan, 10 * step, np.nan, step, np.nan]
        )
        np.testing.assert_array_equal(data.geometry.numpy(), step * POINTS)
        assert data.fields["still"].numpy().tolist() == [[1, 2]]
        assert data.metadata["still:components"] == ["DX", "DRZ"]


def test_tensors_and_gauss_points(file):
    add_mesh(file, "m")
    file["GAUSS/two/VAL"] = [3.0, 1.0]
    add_field(file, "s", "MAI.TE4", [[11, 22, 33, 12, 13, 23]], 1, "SIXX SIYY SIZZ SIXY SIXZ SIYZ")
    add_field(file, "plane", "MAI.TE4", [[11, 22, 33, 12]], 1, "EPXX EPYY EPZZ EPXY")
    add_field(file, "g", "MAI.TE4", [4, 8], NGA=2, GAU=np.bytes_("two"))
    with pytest.warns(UserWarning, match="'g' is on Gauss points"):
        data = io.read(closed(file))
    assert {name: field.numpy()[0].tolist() for name, field in data.fields.items()} == {
        "s": [11, 22, 33, 12, 23, 13],
        "plane": [11, 22, 33, 12, 0, 0],
        "g": 5,
    }


def test_values_at_each_cells_nodes_follow_the_nodes(file):
    add_mesh(file, "m", SOLIDS)
    add_field(file, "x", "NOE.TE4", POINTS[SOLIDS.ravel()], NGA=4)
    with pytest.warns(UserWarning, match="1 cells were inside out"):
        data = io.read(closed(file))
    corners = POINTS[data.topology.connectivity.numpy()]
    np.testing.assert_array_equal(data.fields["x"].numpy(), corners)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("MAI/HE8/DES", "descending connectivity"),
        ("STR/BALL/NOD", "structural"),
        ("MAI/X/NOD", "type X"),
    ],
)
def test_refusals_name_the_cause(file, key, expected):
    add_mesh(file, "m")[key] = [1]
    assert expected in cause(closed(file))


def test_a_flux_through_a_group_on_the_boundary_is_outward(file):
    at = add_mesh(file, "m")
    at["MAI/TR3/NOD"] = np.array([[1, 2, 3], [1, 2, 4], [1, 3, 4], [2, 4, 3]]).T.ravel()
    at["MAI/TR3/FAM"] = [-1] * 4
    family = group(file, "FAS/m/ELEME/1", NUM=-1)
    group(family, "GRO", NBR=1)["NOM"] = np.frombuffer(b"skin".ljust(80), "i1")
    data = io.read(closed(file))
    data.fields["u"] = td.Field(td.H1(data), data.positions() + 1)
    assert td.flux(data, "u", where="skin") == pytest.approx(3)
