"""Small files of image data, written by VTK or typed here, and ways to read files."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOLegacy import vtkStructuredPointsWriter
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

import tack.dataset as td
from tack import io
from tests.ranks import run_on_ranks

ENCODINGS = {
    "ascii.vtk": ["SetFileTypeToASCII"],
    "binary.vtk": ["SetFileTypeToBinary"],
    "ascii.vti": ["SetDataModeToAscii"],
    "inline.vti": ["SetDataModeToBinary", "SetCompressorTypeToNone"],
    "inline-zlib.vti": ["SetDataModeToBinary", "SetCompressorTypeToZLib"],
    "base64-lzma.vti": ["EncodeAppendedDataOn", "SetCompressorTypeToLZMA"],
    "raw.vti": ["EncodeAppendedDataOff", "SetCompressorTypeToNone"],
    "raw-lz4.vti": ["EncodeAppendedDataOff", "SetCompressorTypeToLZ4", "SetHeaderTypeToUInt64"],
    "big-endian.vti": ["EncodeAppendedDataOff", "SetByteOrderToBigEndian"],
}

LEGACY = """\
# vtk DataFile Version 3.0
Typed by hand
ASCII
DATASET STRUCTURED_POINTS
DIMENSIONS 2 2 1
ORIGIN 1 2 3
SPACING 0.5 2 1
POINT_DATA 4
SCALARS heat float
LOOKUP_TABLE default
1.5 2.5 3.5 4.5
"""

XML = """\
<?xml version="1.0"?>
<VTKFile type="ImageData" version="0.1">
  <ImageData WholeExtent="0 1 0 1 0 0" Origin="1 2 3" Spacing="0.5 2 1">
    <Piece Extent="0 1 0 1 0 0">
      <PointData>
        <DataArray type="Float32" Name="heat" format="ascii">
          1.5 2.5 3.5 4.5
        </DataArray>
      </PointData>
    </Piece>
  </ImageData>
</VTKFile>
"""

TYPED = {".vtk": LEGACY, ".vti": XML}


def image(dims, points=None, cells=None):
    """A `vtkImageData` with these NumPy arrays."""
    result = vtkImageData()
    result.SetDimensions(*dims)
    for arrays, owner in ((points, result.GetPointData()), (cells, result.GetCellData())):
        for name, values in (arrays or {}).items():
            owner.AddArray(named(name, numpy_to_vtk(np.asarray(values), deep=True)))
    return result


def named(name, array, values=()):
    array.SetName(name)
    for value in values:
        array.InsertNextValue(value)
    return array


def write(path, source, **settings):
    """Write with the encoding that the file's name stands for, and any further `SetX(value)`."""
    writer = vtkStructuredPointsWriter() if path.suffix == ".vtk" else vtkXMLImageDataWriter()
    for method in ENCODINGS[path.name]:
        getattr(writer, method)()
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    writer.SetInputData(source)
    writer.SetFileName(str(path))
    assert writer.Write()
    return path


def typed(folder, suffix, old="", new=""):
    """The typed file of a format, with one change."""
    assert old in TYPED[suffix]
    path = folder / f"typed{suffix}"
    path.write_bytes(TYPED[suffix].replace(old, new).encode())
    return path


def cause(path, **options):
    """Why a file is refused."""
    with pytest.raises(io.ReadError) as caught:
        io.read(path, **options)
    message = str(caught.value)
    assert message.startswith(f"cannot read {path}: ") and "\n" not in message
    return message.removeprefix(f"cannot read {path}: ")


def pieces_of(data):
    return list(data) if isinstance(data, td.PartitionedDataSet) else [data]


def edit(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))
    return path


def on_ranks(size, path, **options):
    """What `read` gives on each rank, without its communicator, or the error that it raises."""
    return each_on_ranks(size, [(path, options)])[0]


def each_on_ranks(size, calls):
    """`on_ranks` for several paths with their options, in one job, since each is slow to start."""
    folder = Path(tempfile.mkdtemp(dir=calls[0][0].parent))
    run_on_ranks(
        folder,
        size,
        f"""
        import pathlib, pickle, sys
        from tack import io
        opened, results = [], []
        sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
        for path, options in {[(str(path), options) for path, options in calls]!r}:
            try:
                found = io.read(path, comm=comm, **options)
                found.comm, found.opened = None, [pathlib.Path(each).name for each in opened]
            except Exception as error:
                found = error
            results.append(found)
        pathlib.Path(str(comm.rank)).write_bytes(pickle.dumps(results))
        """,
    )
    results = [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(size)]
    return list(zip(*results, strict=True))
