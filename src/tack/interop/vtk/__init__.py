"""VTK's and PyVista's datasets and arrays as Tack's, and back. It needs the `vis` extra."""

from tack.interop.vtk.arrays import array_to_vtk, vtk_to_array
from tack.interop.vtk.exporting import dataset_to_vtk
from tack.interop.vtk.importing import vtk_to_dataset

__all__ = ["array_to_vtk", "dataset_to_vtk", "vtk_to_array", "vtk_to_dataset"]
