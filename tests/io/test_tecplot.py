"""Tecplot's text files, as programs write them and as people type them."""

import numpy as np
import pytest

from tack import io
from tack.dataset import shapes
from tests.io.files import cause
from tests.io.steps import opened_as_read
from tests.io.zones import rows, volume, zone_in

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HEADER = 'TITLE = "The ZONE"\nVARIABLES = "X", "Y", "T"\n'
TRIANGLE = "ZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE\n0 0 1\n2 0 1\n0 1 250\n1 2 3\n"
CUBE = "VARIABLES = X Y Z\nZONE N=8 {} F=FEBLOCK\n0 1 1 0 0 1 1 0\n0 0 1 1 0 0 1 1\n4*0 4*1\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "a.dat").write_bytes(text.encode())
        return tmp_path / "a.dat"

    return write


@pytest.mark.parametrize(
    "text",
    [
        HEADER + TRIANGLE,
        "\ufeff# A ZONE\r\n" + (HEADER + TRIANGLE).replace("\n", "\r\n"),
        'variables="x [m]"\n"y [m]"\n"T"\nzone t=My zone\n Nodes = 3 Elements = 1\n'
        "ZoneType=FETriangle DataPacking=Block DT=(SINGLE SINGLE SINGLE)\n"
        "0, 2, 0, # x\n2*0 1\n2*1.0 2.5D+02\n1 2 3\n",
        "VARIABLES=T,CoordinateY,CoordinateX\nZONE I=3J=1 F=FEPOINT ET=TRIANGLE\n"
        '1 0 0 1 0 2 250 1 0 1 2 3\nDATASETAUXDATA Mach="2"\n',
    ],
)
def test_spellings_of_one_zone(write, text):
    data = io.read(write(text))
    assert data.positions().tolist() == [[0, 0, 0], [2, 0, 0], [0, 1, 0]]
    assert {name: each.numpy().tolist() for name, each in data.fields.items()} == {"T": [1, 1, 250]}


def test_a_vectors_component_is_found_by_its_name(write):
    path = write("VARIABLES = X Y disp_x disp_y\nZONE I=2 F=POINT\n0 0 1 2\n1 0 3 4\n")

    def fields(**options):
        return {key: x.numpy().tolist() for key, x in io.read(path, **options).fields.items()}

    assert fields() == {"disp": [[1, 2, 0], [3, 4, 0]]}
    assert fields(fields=["disp_x"]) == {"disp_x": [1, 3]}


def test_every_zone_is_read_with_what_it_shares(write):
    text = (
        'ZONE T="copy" N=3 E=1 ZONETYPE=FETRIANGLE VARSHARELIST=([1-2]=1) CONNECTIVITYSHAREZONE=1\n'
        'VARLOCATION=([3]=CELLCENTERED) AUXDATA Re="100"\n7\n'
        "ZONE I=3 J=2 DATAPACKING=BLOCK PASSIVEVARLIST=[3]\n0 1 3 0 1 3\n3*0 3*2\n"
    )
    first, copy, grid = pieces = io.read(write(HEADER + TRIANGLE + text))
    assert [piece.name for piece in pieces] == ["zone_1", "copy", "zone_3"]
    np.testing.assert_array_equal(copy.positions(), first.positions())
    assert copy.fields["T"].numpy().tolist() == [7]
    assert copy.metadata == {"Title": "The ZONE", "Re": "100"}
    assert (grid.num_cells, grid.positions()[-1].tolist(), [*grid.fields]) == (2, [3, 2, 0], [])


def test_strands_are_time_steps(write):
    zones = [("still", 0, 0), ("a", 1, 1), ("b", 1, 3), ("c", 2, 2), ("d", 2, 3)]
    text = "".join(
        TRIANGLE.replace("ZONE", f"ZONE T={name}, STRANDID={strand}, SOLUTIONTIME={time},")
        for name, strand, time in zones
    )
    path = write(HEADER + text)
    assert io.times(path) == [1, 2, 3]
    opened_as_read(path)
    shown = [" ".join(piece.name for piece in io.read(path, step=step)) for step in range(3)]
    assert shown == ["still a", "still a c", "still b d"]


def test_bricks_that_repeat_nodes(write):
    lines = ["1 2 4 4 5 5 5 5", "1 2 3 4 5 6 7 8", "1 2 3 4 5 5 5 5", "1 2 3 4 5 5 8 8"]
    zone = zone_in(write(CUBE.format("E=4 ET=BRICK") + "\n".join(lines) + "\n"))
    expected = [shapes.TETRAHEDRON, shapes.HEXAHEDRON, shapes.PYRAMID, shapes.WEDGE]
    assert zone.cells.types.tolist() == [shape.code for shape in expected]
    for line, shape, cell in zip(lines, expected, rows(*zone.cells[1:3]), strict=True):
        assert {str(node + 1) for node in cell} == {*line.split()}
        corners = zone.points[cell] - zone.points[cell].mean(axis=0)
        assert min(np.linalg.det(corners[[*face[:3]]]) for face in shape.faces) > 0


def test_polygons_and_polyhedra(write):
    edges = "3 4  2 1  1 3  2 3  4 1\n2 0 2 1 2\n0 1 1 0 0\n"
    cells = zone_in(write(CUBE.format("E=2 FACES=5 ZONETYPE=FEPOLYGON") + edges)).cells
    assert rows(cells.offsets, cells.connectivity + 1) == [[2, 3, 1], [3, 4, 1]]
    header = CUBE.format("E=1 FACES=4 TOTALNUMFACENODES=12 ZONETYPE=FEPOLYHEDRON")
    faces = "4*3\n1 4 2  1 2 5  2 4 5  1 4 5\n1 1 1 0\n0 0 0 1\n"
    assert volume(zone_in(write(header + faces))) == pytest.approx(1 / 6)


def test_guessed_coordinates_and_drawings_are_named(write):
    text = 'VARIABLES = r, "Y(H2)", "Y(O2)"\nZONE\n0 1 2\n3 4 5\nTEXT X=1 Y=2 T="ZONE 2"\n'
    with pytest.warns(UserWarning, match="TEXT"), pytest.warns(UserWarning, match="are 'r'"):
        data = io.read(write(text))
    assert data.positions().tolist() == [[0, 0, 0], [3, 0, 0]]
    assert data.fields["Y(H2)"].numpy().tolist() == [1, 4]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1 2 3\n", "1 2\n", "in zone 1: it is cut short: it has 11 of its 12 numbers"),
        ("250", "2,5", "more than the 12 numbers"),
        ("250", "99999999999*2", "more than the 12 numbers"),
        ("250", "*****", "'*****' is not a number"),
        ("1 2 3\n", "0 1 2\n", "the node 0, and there are 3"),
        ("ET=TRIANGLE", "ZONETYPE=FEMIXED", "FEMIXED"),
        ("E=1,", "E=1, VARSHARELIST=([1]=2)", "shares with zone 2"),
        ("TITLE", "FILETYPE=SOLUTION\nTITLE", "its grid is in another file"),
        ("TITLE", "#!TDV112", "binary"),
    ],
)
def test_faults_are_named(write, old, new, expected):
    assert expected in cause(write((HEADER + TRIANGLE).replace(old, new)))


def test_the_sample_has_its_numbers(sample):
    data = io.read(sample("tecplot_ascii.dat"))
    words = sample("tecplot_ascii.dat").read_text().split("FEBLOCK")[1].split()
    columns = np.array(words[: 4 * 180], float).reshape(4, -1)
    assert data.num_cells == 120
    np.testing.assert_array_equal(data.positions(), columns[:3].T)
    np.testing.assert_array_equal(data.fields["X Velocity"].numpy(), columns[3])
