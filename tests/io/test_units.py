"""Units in VTK's formats, in tables and on colour bars."""

import numpy as np
import pytest
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

import tack.dataset as td
from tack import io
from tack.cli import execute
from tack.interop.vtk import dataset_to_vtk, vtk_to_dataset
from tack.rendering.color_field import with_color_field
from tack.rendering.color_scale import ColorScale
from tack.rendering.volumes.projections import integral_scale
from tests.dataset.test_units import CARRIED, box, units_in

pytestmark = pytest.mark.backends("cpu")


@pytest.mark.parametrize(
    "suffix", ["vtk", "vti", "vtr", "vts", "vtu", "pvti", "pvtu", "vtm", "vtkhdf"]
)
@pytest.mark.filterwarnings("ignore:each piece is written as a block")
@pytest.mark.parametrize("pieces", [1, 2])
def test_a_file_keeps_them(tmp_path, suffix, pieces):
    io.write(
        path := tmp_path / f"box.{suffix}", td.split(box("°C"), 2) if pieces > 1 else box("°C")
    )
    found = io.read(path)
    assert units_in(found) == CARRIED | {"T": "°C"}
    assert not [name for name in td.merge_pieces(found).metadata if "units" in name]


@pytest.mark.parametrize("suffix", ["pvd", "vtkhdf"])
def test_a_series_keeps_them(tmp_path, suffix):
    td.Series([box(), box()]).save(path := tmp_path / f"box.{suffix}")
    assert [units_in(step) for step in io.open(path)] == [CARRIED] * 2
    assert io.read(path, fields="T").fields["T"].units == "K"


def test_vtk_finds_them_as_field_data_and_its_own_label_is_read(tmp_path):
    io.write(tmp_path / "box.vti", box())
    reader = vtkXMLImageDataReader(file_name=str(tmp_path / "box.vti"))
    assert reader().GetFieldData().GetAbstractArray("units:T").GetValue(0) == "K"
    mesh = dataset_to_vtk(box())
    array = mesh.GetPointData().GetArray("plain")
    array.GetInformation().Set(array.UNITS_LABEL(), "m")
    assert vtk_to_dataset(mesh).fields["plain"].units == "m"


def test_headings_have_them(tmp_path, capsys):
    del (data := box()).fields["rho"]
    io.write(tmp_path / "box.csv", data)
    assert (tmp_path / "box.csv").read_text().splitlines()[0] == "x,y,z,T [K],plain"
    io.write(path := str(tmp_path / "box.vti"), box())
    assert execute(["info", path]) == 0
    assert "rho [kg m-3]" in capsys.readouterr().out
    assert execute(["probe", path, "--point", "1,1,1"]) == 0
    assert "T [K]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("field", "units", "title"), [("T", "K", "T [K]"), ("T", "1", "T"), ("2 * T", "K", "2 * T")]
)
def test_a_colour_bar_has_them(field, units, title):
    scale = ColorScale(*with_color_field(box(units), field), cmap="viridis")
    assert scale.title == title
    assert integral_scale(scale).title == f"∫ {field} ds"


def test_a_figure_has_them():
    from matplotlib.figure import Figure

    line = td.uniform_grid((3,))
    line.fields["T"] = td.Field(td.H1(line), np.arange(3, dtype="f4"), units="K")
    assert line.plot(ax=Figure().add_subplot()).get_ylabel() == "T [K]"
