"""Meshes, the fields on them, and filters that run as kernels on the data's device.

>>> import tack.dataset as td
>>> surface = td.contour(td.wavelet(20), "RTData", 157)
>>> surface.num_points
13242
"""

from tack.dataset.core.dataset import DataSet
from tack.dataset.core.for_each import for_each
from tack.dataset.core.grids import point_cloud, rectilinear_grid, uniform_grid
from tack.dataset.core.implicit import Box, Cylinder, Plane, Sphere
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.sources import tangle, wavelet
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant, Values
from tack.dataset.fields.traces import SideTraces
from tack.dataset.filters.boundary import boundary
from tack.dataset.filters.contour import contour
from tack.dataset.filters.geometry import cell_geometry, face_geometry
from tack.dataset.filters.integrate import integrate
from tack.dataset.filters.orient import orient
from tack.dataset.filters.project import interpolate, project
from tack.dataset.filters.statistics import statistics
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.topology.polyhedra import Polyhedra
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.unstructured import UnstructuredTopology

from_cell_faces = UnstructuredTopology.from_cell_faces

__all__ = [
    "H1",
    "L2",
    "Box",
    "Constant",
    "Cylinder",
    "DataSet",
    "Field",
    "PartitionedDataSet",
    "Plane",
    "Polyhedra",
    "Set",
    "SideTraces",
    "Sphere",
    "StructuredTopology",
    "UnstructuredTopology",
    "Values",
    "boundary",
    "cell_geometry",
    "contour",
    "face_geometry",
    "for_each",
    "from_cell_faces",
    "integrate",
    "interpolate",
    "merge_pieces",
    "orient",
    "point_cloud",
    "project",
    "rectilinear_grid",
    "statistics",
    "tangle",
    "uniform_grid",
    "wavelet",
]
