"""One unit square of two triangles, typed in each format that is text."""

import os

SQUARE = [[0, 0, 0.5], [1, 0, 0.5], [1, 1, 0.5], [0, 1, 0.5]]
_POINTS = "0 0 0.5\n1 0 0.5\n1 1 0.5\n0 1 0.5\n"


def _lines(pattern):
    return "".join(pattern.format(*point, n=n) + "\n" for n, point in enumerate(SQUARE, 1))


def _facet(*corners):
    vertices = "".join("vertex {} {} {}\n".format(*SQUARE[corner]) for corner in corners)
    return f"facet normal 0 0 1\nouter loop\n{vertices}endloop\nendfacet\n"


TEXTS = {
    ".stl": f"solid carré\n{_facet(0, 1, 2)}{_facet(0, 2, 3)}endsolid carré\n",
    ".obj": f"{_lines('v {} {} {}')}# carré\nf 1 2 3\nf 1 3 4\n",
    ".off": f"OFF\n4 2 0\n{_POINTS}3 0 1 2\n3 0 2 3\n",
    ".ply": f"""\
ply
format ascii 1.0
comment carré
element vertex 4
property float x
property float y
property float z
element face 2
property list uchar int vertex_indices
end_header
{_POINTS}3 0 1 2
3 0 2 3
""",
    ".vtk": f"""\
# vtk DataFile Version 3.0
carré
ASCII
DATASET UNSTRUCTURED_GRID
POINTS 4 float
{_POINTS}CELLS 2 8
3 0 1 2
3 0 2 3
CELL_TYPES 2
5 5
""",
    ".vtu": f"""\
<VTKFile type="UnstructuredGrid" version="1.0"><UnstructuredGrid>
<Piece NumberOfPoints="4" NumberOfCells="2">
<Points><DataArray type="Float32" NumberOfComponents="3" format="ascii">
{_POINTS}</DataArray></Points>
<Cells>
<DataArray type="Int32" Name="connectivity" format="ascii">0 1 2 0 2 3</DataArray>
<DataArray type="Int32" Name="offsets" format="ascii">3 6</DataArray>
<DataArray type="UInt8" Name="types" format="ascii">5 5</DataArray>
</Cells></Piece></UnstructuredGrid></VTKFile>
""",
    ".msh": f"""\
$MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
1
2 7 "moitié haute"
$EndPhysicalNames
$Nodes
4
{_lines("{n} {} {} {}")}$EndNodes
$Elements
2
1 2 2 6 1 1 2 3
2 2 2 7 1 1 3 4
$EndElements
""",
    ".inp": f"""\
*NODE
{_lines("{n}, {}, {}, {}")}** carré
*ELEMENT, TYPE=S3
1, 1, 2, 3
2, 1, 3, 4
""",
    ".mesh": f"""\
MFEM mesh v1.0

dimension
2

elements
2
1 2 0 1 2
1 2 0 2 3

boundary
0

vertices
4
3
{_POINTS}""",
}


def square(folder, suffix, old="", new=""):
    """A format's file, with one change."""
    assert old in TEXTS[suffix]
    path = folder / f"square{suffix}"
    path.write_bytes(TEXTS[suffix].replace(old, new).encode())
    return path


def crash(path):
    """A reader, in a module that a child process imports quickly."""
    os.abort()
