"""VTK's XML files of overlapping AMR, which list a `.vti` for each box."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset import DataSet, Field, Hierarchy
from tack.dataset.amr.boxes import scales_of
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.subgrid import take_extent
from tack.dataset.topology.extents import Extent
from tack.interop.host.placement import Placement
from tack.interop.vtk.importing import convert_vtk
from tack.io.amr_boxes import Level, grid_of, hierarchy_in
from tack.io.checks.xml import kind_of
from tack.io.errors import BadFileError, faults_in
from tack.io.formats import xml
from tack.io.loaders import Format, RawPiece, Request

_KINDS = "vtkOverlappingAMR", "vtkHierarchicalBoxDataSet"


def load(path: Path, request: Request) -> list[RawPiece]:
    root, body = _parsed(path)
    time = request.time_among(_times(root))
    blocks = sorted(body.findall("Block"), key=lambda block: _numbers(block, "level", 1, int)[0])
    # A box with no file is one that its writer had not loaded.
    entries = [[each for each in block.findall("DataSet") if each.get("file")] for block in blocks]
    levels = [
        Level(
            _numbers(block, "spacing", 3, float),
            np.reshape([_numbers(each, "amr_box", 6, int) for each in own], (-1, 3, 2)).swapaxes(
                1, 2
            ),
        )
        for block, own in zip(blocks, entries, strict=True)
        if own
    ]
    hierarchy = hierarchy_in(_axes(body), _numbers(body, "origin", 3, float), levels)
    files = [each.attrib["file"].replace("\\", "/") for own in entries for each in own]
    pieces, whole = [], Request(fields=request.fields)
    for number in request.share(range(len(files))):
        with faults_in(files[number]):
            (raw,) = xml.load(path.parent / files[number], whole)
            if not raw.mesh.IsA("vtkImageData"):
                raise BadFileError(f"it holds a {raw.mesh.GetClassName()}, and not a uniform grid")
        convert = partial(_as_box, hierarchy, number)
        pieces.append(
            RawPiece(raw.mesh, "", raw.time if time is None else time, files[number], convert)
        )
    return pieces


def _parsed(path: Path) -> tuple[Element, Element]:
    if not (content := path.read_bytes()):
        raise BadFileError("it is empty")
    if (kind := kind_of(content)) not in _KINDS:
        raise BadFileError(f"it holds {kind}, and should hold {_KINDS[0]}")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadFileError(f"its XML is damaged: {error}") from None
    if (body := root.find(kind)) is None:
        raise BadFileError(f"it has no <{kind}>")
    if root.get("version", "1.1") < "1.1":
        raise BadFileError(
            "it has the layout from before version 1.1, which gives no spacings: convert it with "
            "VTK's vtkXMLHierarchicalBoxDataFileConverter"
        )
    return root, body


def _times(root: Element) -> list[float]:
    array = root.find(".//FieldData/DataArray[@Name='TimeValue'][@format='ascii']")
    try:
        return [] if array is None else [float(array.text or "")]
    except ValueError:
        raise BadFileError("its TimeValue is not one number") from None


def _axes(body: Element) -> tuple[int, ...]:
    letters = body.get("grid_description", "XYZ").strip().upper()
    if letters not in ("X", "Y", "Z", "XY", "YZ", "XZ", "XYZ"):
        raise BadFileError(f'it has grid_description="{letters}", and not such as XYZ or XY')
    return tuple(map("XYZ".index, letters))


def _numbers(element: Element, name: str, count: int, kind: type) -> Any:
    if (text := element.get(name)) is None:
        raise BadFileError(f"it has a <{element.tag}> with no {name}")
    try:
        return np.array(text.split(), kind).reshape(count)
    except (ValueError, OverflowError):
        raise BadFileError(f'it has {name}="{text}", which should be {count} numbers') from None


def _as_box(hierarchy: Hierarchy, number: int, mesh: Any, placement: Placement) -> DataSet:
    """A grid's fields on its box. The grid may have ghost cells around that."""
    data, axes = convert_vtk(mesh, placement), [*hierarchy.axes]
    scales, lower = scales_of(hierarchy), hierarchy.lower[number]
    spacing = hierarchy.spacing * scales[hierarchy.levels[number]] / scales[0]
    # The list may give as few as six digits of the spacing.
    corner, stored = np.array(mesh.GetBounds()[::2]), np.array(mesh.GetDimensions())
    start = (corner - hierarchy.origin) / spacing
    first, dims = np.zeros(3, int), np.ones(3, int)
    first[axes], dims[axes] = (
        (lower - start.round())[axes],
        (hierarchy.upper[number] - lower + 2)[axes],
    )
    is_alike = np.allclose(np.take(mesh.GetSpacing(), axes), spacing[axes], rtol=1e-3, atol=0)
    is_around = first.min() >= 0 and (first + dims <= stored).all()
    if not (is_alike and is_around and (abs(start - start.round())[axes] < 0.25).all()):
        raise ValueError("its grid is not where its amr_box says")
    if (stored != dims).any():
        data = take_extent(FieldSelection(data), Extent.between(first, first + dims))
    box = grid_of(hierarchy, number, placement)
    for name, field in data.fields.items():
        box.fields[name] = Field(field.space.on_mesh(box), field.values, units=field.units)
    box.sets.update({name: chosen.on_mesh(box.mesh) for name, chosen in data.sets.items()})
    box.ghosts.cells = data.ghosts.cells
    box.metadata.update(data.metadata)
    return box


FORMAT = Format(load, lambda path: _times(_parsed(path)[0]), has_other_files=True)
