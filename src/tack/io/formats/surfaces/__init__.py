"""The formats of surfaces: STL, PLY and OBJ. Each loader gives a `vtkPolyData`."""

from tack.io.formats.surfaces.obj import load_obj
from tack.io.formats.surfaces.ply import load_ply
from tack.io.formats.surfaces.stl import load_stl
from tack.io.loaders import Format

__all__ = ["load_obj", "load_ply", "load_stl"]


STL, PLY, OBJ = map(Format.of_one_mesh, (load_stl, load_ply, load_obj))
