"""Meshes, the fields on them, and filters that run as kernels on the data's device.

>>> import tack.dataset as td
>>> surface = td.contour(td.wavelet(20), "RTData", 157)
>>> surface.num_points
13242
"""

from tack.dataset import toolkit
from tack.dataset.amr.building import amr
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant, Values
from tack.dataset.fields.traces import SideTraces
from tack.dataset.filters.boundary import boundary
from tack.dataset.filters.clip import clip
from tack.dataset.filters.components import connected_components
from tack.dataset.filters.compute import (
    as_tensor,
    component,
    composite,
    compute,
    cross,
    dot,
    magnitude,
)
from tack.dataset.filters.contour import contour
from tack.dataset.filters.decimate import decimate
from tack.dataset.filters.deform import shrink, transform, warp
from tack.dataset.filters.deposit import deposit
from tack.dataset.filters.distance import signed_distance
from tack.dataset.filters.downsample import voxel_downsample
from tack.dataset.filters.extent import extract_extent
from tack.dataset.filters.finite_volume import jump, net_flux, upwind_flux
from tack.dataset.filters.flux import flux
from tack.dataset.filters.force import force
from tack.dataset.filters.geometry import cell_geometry, face_geometry
from tack.dataset.filters.glyphs import glyphs
from tack.dataset.filters.gradients import flow_quantities, gradients
from tack.dataset.filters.histogram import histogram
from tack.dataset.filters.integrate import integrate
from tack.dataset.filters.label_surfaces import label_surfaces
from tack.dataset.filters.merge_points import merge_points
from tack.dataset.filters.normals import surface_normals
from tack.dataset.filters.orient import orient
from tack.dataset.filters.probe import probe, probe_line
from tack.dataset.filters.project import interpolate, project
from tack.dataset.filters.quality import cell_quality
from tack.dataset.filters.rays import cast_rays
from tack.dataset.filters.seeds import seeds_in_flow, seeds_in_sphere, seeds_on_line, seeds_on_patch
from tack.dataset.filters.selections import (
    extract_cells,
    extract_geometry,
    extract_points,
    threshold,
)
from tack.dataset.filters.slice import slice, slice_plane
from tack.dataset.filters.smooth import smooth
from tack.dataset.filters.sph import sph_interpolate
from tack.dataset.filters.statistics import statistics
from tack.dataset.filters.streamlines import advect, streamlines
from tack.dataset.filters.subdivide import as_polyhedra, refine, tetrahedralize, triangulate
from tack.dataset.filters.surface import extract_edges, extract_surface, feature_edges
from tack.dataset.filters.surface_locator import SurfaceLocator
from tack.dataset.filters.symmetry import reflect, rotated_copies
from tack.dataset.filters.table import to_pandas
from tack.dataset.filters.tubes import tubes
from tack.dataset.locate.cells import CellLocator
from tack.dataset.locate.points import PointLocator
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.hierarchy import Hierarchy
from tack.dataset.model.methods import add_methods
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.ghosts import ghost_cells, remove_ghosts, update_ghosts
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.pieces.split import split
from tack.dataset.series.derivative import time_derivative
from tack.dataset.series.ftle import ftle
from tack.dataset.series.history import history, probe_history
from tack.dataset.series.pathlines import flow_map, pathlines
from tack.dataset.series.series import Series
from tack.dataset.series.statistics import time_statistics
from tack.dataset.series.streaklines import particles, streaklines
from tack.dataset.sources.analytic import tangle, wavelet
from tack.dataset.sources.grids import point_cloud, rectilinear_grid, uniform_grid
from tack.dataset.sources.implicit import Box, Cylinder, Plane, Sphere
from tack.dataset.topology.polyhedra import Polyhedra
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.tracing.physics import Particle
from tack.dataset.tracing.status import StreamStatus

from_cell_faces = UnstructuredTopology.from_cell_faces

__all__ = [
    "H1",
    "L2",
    "Box",
    "CellLocator",
    "Constant",
    "Cylinder",
    "DataSet",
    "Field",
    "Hierarchy",
    "Particle",
    "PartitionedDataSet",
    "Plane",
    "PointLocator",
    "Polyhedra",
    "Series",
    "Set",
    "SideTraces",
    "Sphere",
    "StreamStatus",
    "StructuredTopology",
    "SurfaceLocator",
    "UnstructuredTopology",
    "Values",
    "advect",
    "amr",
    "as_polyhedra",
    "as_tensor",
    "boundary",
    "cast_rays",
    "cell_geometry",
    "cell_quality",
    "clip",
    "component",
    "composite",
    "compute",
    "connected_components",
    "contour",
    "cross",
    "decimate",
    "deposit",
    "dot",
    "extract_cells",
    "extract_edges",
    "extract_extent",
    "extract_geometry",
    "extract_points",
    "extract_surface",
    "face_geometry",
    "feature_edges",
    "flow_map",
    "flow_quantities",
    "flux",
    "for_each",
    "force",
    "from_cell_faces",
    "ftle",
    "generate_global_ids",
    "ghost_cells",
    "glyphs",
    "gradients",
    "histogram",
    "history",
    "integrate",
    "interpolate",
    "jump",
    "label_surfaces",
    "magnitude",
    "merge_pieces",
    "merge_points",
    "net_flux",
    "orient",
    "particles",
    "pathlines",
    "point_cloud",
    "probe",
    "probe_history",
    "probe_line",
    "project",
    "rectilinear_grid",
    "refine",
    "reflect",
    "remove_ghosts",
    "rotated_copies",
    "seeds_in_flow",
    "seeds_in_sphere",
    "seeds_on_line",
    "seeds_on_patch",
    "shrink",
    "signed_distance",
    "slice",
    "slice_plane",
    "smooth",
    "sph_interpolate",
    "split",
    "statistics",
    "streaklines",
    "streamlines",
    "surface_normals",
    "tangle",
    "tetrahedralize",
    "threshold",
    "time_derivative",
    "time_statistics",
    "to_pandas",
    "toolkit",
    "transform",
    "triangulate",
    "tubes",
    "uniform_grid",
    "update_ghosts",
    "upwind_flux",
    "voxel_downsample",
    "warp",
    "wavelet",
]

add_methods(map(globals().get, __all__))
