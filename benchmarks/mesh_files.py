"""Files of a million cells, which Tack does not write, for the benchmarks of reading."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

ENCODINGS = {
    "zlib": (),
    "raw": ("SetCompressorTypeToNone", "EncodeAppendedDataOff"),
    "legacy": ("SetFileTypeToBinary",),
    "text": (),
}
"""What to call on VTK's writer for each."""

_FACES = [[0, 4, 7, 3], [1, 2, 6, 5], [0, 1, 5, 4], [3, 7, 6, 2], [0, 3, 2, 1], [4, 5, 6, 7]]
"""A hexahedron's low and high face along each axis, wound outward."""

_LINES = {
    ("<i4", 1): b"%d\n",
    ("<i4", 4): b"4(%d %d %d %d)\n",
    ("<f8", 1): b"%g\n",
    ("<f8", 3): b"(%g %g %g)\n",
}
"""How OpenFOAM writes a row of a list as text, by its type and width."""


def mesh(shape: str, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The points and cells of a cube, or of a square for triangles."""
    if shape == "triangles":
        ids = np.arange((side + 1) ** 2).reshape(side + 1, side + 1)
        squares = np.stack([ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]], axis=2)
        cells = squares[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return np.indices((1, *ids.shape), np.float32).reshape(3, -1)[::-1].T.copy(), cells
    ids = np.arange((side + 1) ** 3).reshape((side + 1,) * 3)
    points = np.indices(ids.shape, np.float32).reshape(3, -1)[::-1].T.copy()
    offsets = itertools.product((0, 1), repeat=3)
    cubes = np.stack([ids[z:, y:, x:][:side, :side, :side].ravel() for z, y, x in offsets], axis=1)
    if shape == "hexahedra":
        return points, cubes[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    ring = [1, 3, 2, 6, 4, 5, 1]  # Six tetrahedra around the cube's diagonal.
    return points, cubes[:, [[0, a, b, 7] for a, b in itertools.pairwise(ring)]].reshape(-1, 4)


def vtk_grid(points: np.ndarray, cells: np.ndarray) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkUnstructuredGrid

    grid, places, corners = vtkUnstructuredGrid(), vtkPoints(), vtkCellArray()
    places.SetData(numpy_to_vtk(points))
    corners.SetData(
        numpy_to_vtk(np.arange(0, cells.size + 1, cells.shape[1])), numpy_to_vtk(cells.ravel())
    )
    grid.SetPoints(places)
    grid.SetCells({8: 12, 4: 10}[cells.shape[1]], corners)
    return grid


def write_by_vtk(path: Path, points: np.ndarray, cells: np.ndarray) -> None:
    """The file's stem is its encoding. It has a field on the points."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkIOLegacy import vtkUnstructuredGridWriter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    grid = vtk_grid(points, cells)
    (field := numpy_to_vtk(point_values(points))).SetName("u")
    grid.GetPointData().AddArray(field)

    is_xml = path.suffix == ".vtu"
    writer = vtkXMLUnstructuredGridWriter() if is_xml else vtkUnstructuredGridWriter()
    for setting in ENCODINGS[path.stem]:
        getattr(writer, setting)()
    writer.SetInputData(grid)
    writer.SetFileName(str(path))
    writer.Write()


def point_values(points: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).random(len(points), np.float32)


def write_by_meshio(path: Path, points: np.ndarray, cells: np.ndarray) -> None:
    """With no fields, since a mesh alone leaves Tack's checks the greatest share of the time."""
    import meshio

    type = {8: "hexahedron", 4: "tetra", 3: "triangle"}[cells.shape[1]]
    blocks = [(type, cells.astype(np.int32))]
    format = "gmsh" if path.suffix == ".msh" else None
    meshio.write(path, meshio.Mesh(points.astype(float), blocks), format)


def write_obj(path: Path, points: np.ndarray, cells: np.ndarray) -> None:
    """With a normal for each vertex."""
    with path.open("w") as file:
        for line, rows in (
            ("v %.6f %.6f %.6f\n", points),
            ("vn %.4f %.4f %.4f\n", np.broadcast_to([0, 0, 1], points.shape)),
            ("f %d//%d %d//%d %d//%d\n", np.repeat(cells + 1, 2, axis=1)),
        ):
            file.write(line * len(rows) % tuple(rows.ravel().tolist()))


def write_openfoam(path: Path, points: np.ndarray, cells: np.ndarray) -> None:
    """A cube of hexahedra with a pressure and a velocity, in the format that ends the stem."""
    format = path.stem.rpartition("_")[2]

    def save(name: str, type: str, *body: bytes) -> None:
        (file := path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile {{ format {format}; class {type}; object {file.name}; }}\n"
        file.write_bytes(b"".join([header.encode(), *body]))

    def listed(values: np.ndarray, type: str) -> bytes:
        if format == "binary":
            return b"%d\n(%b)\n" % (len(values), values.astype(type).tobytes())
        line = _LINES[type, values[0].size]
        return b"%d\n(\n%b)\n" % (len(values), line * len(values) % tuple(values.ravel().tolist()))

    side = round(len(cells) ** (1 / 3))
    places = np.indices((side,) * 3).reshape(3, -1)[::-1].T
    inner, axes = (places < side - 1).nonzero()
    outer, ends = np.stack([places == 0, places == side - 1], axis=2).reshape(-1, 6).nonzero()
    owners = np.append(inner, outer)
    faces = cells[owners[:, None], np.take(_FACES, np.append(2 * axes + 1, ends), axis=0)]
    patch = b"1(skin { type wall; nFaces %d; startFace %d; })" % (len(outer), len(inner))

    path.touch()
    save("system/controlDict", "dictionary", b"deltaT 1; writeInterval 1; writeControl timeStep;")
    save("constant/polyMesh/points", "vectorField", listed(points, "<f8"))
    if format == "binary":
        lists = np.arange(0, faces.size + 1, 4), faces.ravel()
        save("constant/polyMesh/faces", "faceCompactList", *(listed(x, "<i4") for x in lists))
    else:
        save("constant/polyMesh/faces", "faceList", listed(faces, "<i4"))
    save("constant/polyMesh/owner", "labelList", listed(owners, "<i4"))
    save("constant/polyMesh/neighbour", "labelList", listed(inner + side**axes, "<i4"))
    save("constant/polyMesh/boundary", "polyBoundaryMesh", patch)
    for name, element, values in (("p", "scalar", places[:, 0]), ("U", "vector", places)):
        save(
            f"1/{name}",
            f"vol{element.title()}Field",
            b"dimensions [0 0 0 0 0 0 0]; internalField nonuniform List<%b> " % element.encode(),
            listed(values / 7, "<f8"),
            b"; boundaryField { skin { type zeroGradient; } }\n",
        )
