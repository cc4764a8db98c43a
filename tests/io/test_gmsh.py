"""Files that Gmsh writes, against what Gmsh itself says is in them."""

import signal

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack import io
from tack.io import formats
from tack.io.loaders import Request
from tests.io.files import cause

try:
    import gmsh
except OSError as error:  # Its wheel needs the system's OpenGL and X libraries.
    pytest.skip(f"could not import 'gmsh': {error}", allow_module_level=True)
FORMS = [(2.2, 0), (2.2, 1), (4.0, 0), (4.1, 0), (4.1, 1)]
TRIANGLE = (
    "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
    "$Nodes\n3\n9000000000 0 1 0\n5 0 0 0\n7 2 0 0\n$EndNodes\n"
    "$Elements\n1\n4 2 2 1 1 5 7 9000000000\n$EndElements\n"
)


@pytest.fixture
def model():
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    # Gmsh resets the process's signals, after which a broken pipe would kill a later test.
    for number in signal.valid_signals():
        if signal.getsignal(number) not in (None, signal.SIG_DFL):
            signal.signal(number, signal.getsignal(number))
    gmsh.option.setNumber("General.Terminal", 0)
    yield gmsh.model
    gmsh.finalize()


@pytest.fixture
def plate(model):
    """Two unit squares. The left one is in two groups."""
    model.occ.fragment(*([(2, model.occ.addRectangle(x, 0, 0, 1, 1))] for x in (0, 1)))
    model.occ.synchronize()
    model.addPhysicalGroup(2, [1, 2], 1, "all")
    model.addPhysicalGroup(2, [1], 2, "left side")
    model.addPhysicalGroup(2, [2], 3)
    model.mesh.setSize(model.getEntities(0), 0.2)
    model.mesh.generate(2)
    return model


def saved(path, version=4.1, binary=0, **options):
    for name, value in {"MshFileVersion": version, "Binary": binary, **options}.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.write(str(path))
    return path


def triangles(data, name=None):
    """The corners of the triangles of a dataset, or of one of its sets."""
    cells = np.flatnonzero(data.topology.types.numpy() == td.shapes.TRIANGLE.code)
    cells = data.sets[name].numpy() if name else cells
    starts = data.topology.offsets.numpy()[cells, None]
    return data.geometry.numpy()[data.topology.connectivity.numpy()[starts + range(3)]]


def area(corners):
    return (
        np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1).sum()
        / 2
    )


@pytest.mark.parametrize(("version", "binary"), FORMS)
@pytest.mark.parametrize("option", ["Format", "SaveAll", "SaveParametric", "partitions"])
def test_groups_with_any_option(tmp_path, plate, version, binary, option):
    if option == "partitions":
        plate.mesh.partition(3)
    options = {option: 1} if option.startswith("Save") else {}
    data = io.read(saved(tmp_path / "a.msh", version, binary, **options))
    assert area(triangles(data)) == pytest.approx(2)
    if (version, option) != (2.2, "SaveAll"):  # That file has no groups.
        areas = [area(triangles(data, name)) for name in ("all", "left side", "physical_surface_3")]
        assert areas == pytest.approx([2, 1, 1])
        assert triangles(data, "left side")[..., 0].max() == pytest.approx(1)
    if option == "partitions":
        assert {*data.fields["gmsh:partition"].numpy()[data.sets["all"].numpy()]} == {1, 2, 3}


def test_version_1(tmp_path, plate):
    assert area(triangles(io.read(saved(tmp_path / "a.msh", 1)))) == pytest.approx(2)


def test_the_files_of_partitions_own_each_cell_once(tmp_path, plate):
    gmsh.option.setNumber("Mesh.PartitionCreateGhostCells", 1)
    plate.mesh.partition(2)
    saved(tmp_path / "a.msh", PartitionSplitMeshFiles=1)
    owned = []
    for data in (io.read(tmp_path / f"a_{k}.msh") for k in (1, 2)):
        is_triangle = data.topology.types.numpy() == td.shapes.TRIANGLE.code
        owned.append(area(triangles(data)[np.asarray(data.ghosts.cells)[is_triangle] == 0]))
    assert sum(owned) == pytest.approx(2)


@pytest.mark.parametrize(("version", "binary"), [(2.2, 0), (4.1, 0), (4.1, 1)])
def test_views_go_by_tag(tmp_path, plate, version, binary):
    random = np.random.default_rng(0)
    if version > 4:
        tags = plate.mesh.getNodes()[0]
        plate.mesh.renumberNodes(tags, random.permutation(tags) * 1000)
    else:
        plate.removePhysicalGroups()
    tags, points, _ = plate.mesh.getNodes()
    at = dict(zip(tags, points.reshape(-1, 3), strict=True))
    cells, nodes = plate.mesh.getElementsByType(2)
    corners = np.array([at[tag] for tag in nodes]).reshape(-1, 3, 3)
    path = saved(tmp_path / "a.msh", version, binary)
    gmsh.option.setNumber("PostProcessing.SaveMesh", 0)
    for kind, keys, values, width in [
        ("NodeData", tags, points.reshape(-1, 3), 3),
        ("ElementData", cells, corners[..., :1].mean(axis=1), 1),
        ("ElementNodeData", cells, corners[..., 1], 1),
    ]:
        view, order = gmsh.view.add(kind), random.permutation(len(keys))
        gmsh.view.addModelData(view, 0, "", kind, keys[order], values[order], 0, width)
        gmsh.view.write(view, str(path), append=True)
    data = io.read(path)
    found = {name: field.numpy() for name, field in data.fields.items()}
    np.testing.assert_allclose(found["NodeData"], data.geometry.numpy(), atol=1e-14)
    is_triangle = data.topology.types.numpy() == td.shapes.TRIANGLE.code
    assert np.isnan(found["ElementData"][~is_triangle]).all()
    assert found["ElementData"][is_triangle] == pytest.approx(triangles(data)[..., 0].mean(axis=1))
    assert isinstance(data.fields["ElementNodeData"].space, td.L2)
    assert found["ElementNodeData"][-corners.size // 3 :] == pytest.approx(
        triangles(data)[..., 1].ravel()
    )


@pytest.mark.parametrize("suffix", [".msh", ".med"])
@pytest.mark.parametrize(
    ("type", "shape"),
    [(11, "TETRAHEDRON"), (12, "HEXAHEDRON"), (17, "HEXAHEDRON"), (18, "WEDGE"), (19, "PYRAMID")],
)
def test_the_nodes_of_quadratic_solids(tmp_path, model, type, shape, suffix):
    _, _, _, size, points, _ = model.mesh.getElementProperties(type)
    tags, entity = np.arange(1, size + 1), model.addDiscreteEntity(3)
    model.mesh.addNodes(3, entity, tags, points)
    model.mesh.addElementsByType(entity, type, [1], tags)
    path = saved(tmp_path / f"a{suffix}")
    (part,) = formats.of(path).load(path, Request())
    nodes = part.mesh.mesh.points[part.mesh.mesh.cells.connectivity]
    parts = getattr(td.shapes, shape).nodes[:size]
    np.testing.assert_allclose(nodes, [nodes[[*each]].mean(axis=0) for each in parts], atol=1e-14)
    edges = nodes[[1, 2, 3 if shape in ("TETRAHEDRON", "WEDGE") else 4]] - nodes[0]
    assert np.linalg.det(edges) > 0


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(("order", "is_incomplete"), [(3, 0), (5, 0), (4, 1)])
def test_higher_orders_have_gmsh_s_maps(tmp_path, model, order, is_incomplete):
    """Hexahedra and wedges in a cylinder, and tetrahedra and pyramids in another on top."""
    disk = model.occ.addDisk(0, 0, 0, 1, 1)
    top = model.occ.extrude([(2, disk)], 0, 0, 1, [1], recombine=True)[0]
    if not is_incomplete:
        model.occ.extrude([top], 0, 0, 1)
    model.occ.synchronize()
    model.mesh.setRecombine(2, disk)
    model.mesh.setSize(model.getEntities(0), 0.75)
    options = {"RecombinationAlgorithm": 0, "SecondOrderIncomplete": is_incomplete}
    for name, value in options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    model.mesh.generate(3)
    model.mesh.setOrder(order)
    data, types = io.read(saved(tmp_path / "a.msh")), model.mesh.getElementTypes(3)
    assert (data.geometry.space.order, len(types)) == (order, 2 if is_incomplete else 4)
    assert td.integrate(data) == pytest.approx((2 - is_incomplete) * np.pi, 2e-4)
    codes = data.topology.types.numpy()

    def at(code, pc):
        out = tack.zeros(data.num_cells, tack.vec3(tack.f64))
        td.for_each(positions_at, data, "cells", pc, out, dimension=3)
        return out.numpy()[codes == code]

    # Gmsh evaluates no wedge above order 2, but these are extruded, so their sides are vertical.
    np.testing.assert_allclose(
        at(13, (0.2, 0.3, 0.1)), at(13, (0.2, 0.3, 0.6)) - (0, 0, 0.5), 0, 1e-9
    )
    theirs = {"Tetrahedron": (10, [0.2, 0.3, 0.1]), "Hexahedron": (12, [-0.6, -0.4, -0.8])}
    theirs["Pyramid"] = 14, [-0.54, -0.36, 0.1]
    for name, (code, place) in theirs.items():
        if (type := model.mesh.getElementType(name, order, is_incomplete)) in types:
            expected = model.mesh.getJacobians(type, place)[2].reshape(-1, 3)
            np.testing.assert_allclose(at(code, (0.2, 0.3, 0.1)), expected, atol=1e-9)


@tack.kernel(lanes=1)
def positions_at(cells, pc, out):
    for c in cells:
        out[c] = cells.position(c, pc)


def test_med_groups(tmp_path, plate):
    data = io.read(saved(tmp_path / "a.med"))
    assert [area(triangles(data, name)) for name in ("all", "left side")] == pytest.approx([2, 1])


def test_what_is_left_out_is_named(tmp_path):
    view = '$NodeData\n1\n"u"\n1\n0\n3\n0\n1\n2\n7 1.5\n8 2\n$EndNodeData\n'
    (path := tmp_path / "a.msh").write_text(TRIANGLE + view + "$Periodic\n0\n$EndPeriodic\n")
    with pytest.warns(UserWarning, match="left out") as caught:
        data = io.read(path)
    assert "'u'" in str(caught[0].message) and "$Periodic" in str(caught[1].message)
    np.testing.assert_array_equal(data.fields["u"].numpy(), [np.nan, np.nan, 1.5])
    assert area(triangles(data)) == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("2.2", "3", "version 3"),
        ("4 2 2", "4 34 2", "type 34"),
        ("1 5 7", "1 7", "element 4 does not have its 3 nodes"),
        ("7 2 0 0", "5 2 0 0", "node 5 has two positions"),
        ("7 2 0 0", "7 2D0 0 0", "'2D0'"),
        ("\n3\n", "\n900000000\n", "declares 900,000,000, and has 3"),
    ],
)
def test_refusals_name_the_cause(tmp_path, old, new, expected):
    (path := tmp_path / "a.msh").write_text(TRIANGLE.replace(old, new))
    assert expected in cause(path)


@pytest.mark.parametrize(("dimension", "order"), [(2, 1), (3, 1), (3, 2)])
def test_a_flux_through_a_group_on_the_boundary_is_outward(tmp_path, model, dimension, order):
    shape = [(0, model.geo.addPoint(1, 1, 0))]
    for step in np.eye(3)[:dimension]:
        shape = model.geo.extrude(shape, *step)[1:2]
    model.geo.synchronize()
    model.addPhysicalGroup(dimension, [shape[0][1]])
    skin = [tag for _, tag in model.getEntities(dimension - 1)]
    model.addPhysicalGroup(dimension - 1, skin, name="skin")
    model.mesh.setSize(model.getEntities(0), 1)
    model.mesh.generate(dimension)
    model.mesh.setOrder(order)
    data = io.read(saved(tmp_path / "a.msh"))
    assert td.flux(data, data.geometry, where="skin") == pytest.approx(dimension)
