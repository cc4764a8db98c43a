"""Reading files of several steps with VTK alone, and comparing its steps with what was written."""

import json
from xml.etree import ElementTree

import numpy as np
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

from tack.interop.vtk.blocks import leaves_of
from tack.io.vtk_log import raising_logged_errors
from tests.interop.grids import arrays_of


def steps_by_vtk(path):
    """Each step's time, and its meshes that have points. VTK's complaints are errors."""
    with raising_logged_errors():
        steps = [*(_of_hdf if path.suffix == ".vtkhdf" else _of_list)(path)]
    return [(t, [m for _, m in leaves_of(step) if m.GetNumberOfPoints()]) for t, step in steps]


def _of_hdf(path):
    reader = vtkHDFReader(file_name=str(path))
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS())
    # The reader keeps arrays from step to step, so it first goes back and forth, as a viewer does.
    for time in (times or ())[1::-1]:
        reader.UpdateTimeStep(time)
    for time in times or [None]:
        reader.UpdateTimeStep(time or 0)
        step = reader.GetOutputDataObject(0).NewInstance()
        step.DeepCopy(reader.GetOutputDataObject(0))
        yield arrays_of(step.GetFieldData())["TimeValue"][0] if time is None else time, step


def _of_list(path):
    if path.suffix == ".pvd":
        entries = ElementTree.parse(path).iter("DataSet")
        files = [(float(entry.get("timestep")), entry.get("file")) for entry in entries]
    else:
        files = [(entry["time"], entry["name"]) for entry in json.loads(path.read_text())["files"]]
    for time, name in files:
        reader = vtkXMLGenericDataObjectReader(file_name=str(path.parent / name))
        reader.Update()
        yield time, reader.GetOutputDataObject(0)


def values_by_vtk(path, name="u"):
    """By time, a point array of all the step's meshes."""
    return {
        time: np.concatenate([[], *(arrays_of(m.GetPointData())[name] for m in meshes)]).tolist()
        for time, meshes in steps_by_vtk(path)
    }
