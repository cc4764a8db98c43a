"""AMR datasets in the formats that keep their levels: `.vthb` and VTKHDF."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import SubElement

import numpy as np

from tack.dataset import Hierarchy, PartitionedDataSet
from tack.dataset.amr.boxes import scales_of
from tack.extras import require
from tack.interop.vtk import dataset_to_vtk
from tack.interop.vtk.arrays import named_arrays, numbers_of
from tack.io.hdf5.units import save_units
from tack.io.libraries import unshared_library
from tack.io.writing import hdf, indexes
from tack.io.writing.vtk_writers import pieces_of, quoted, rename, time_of
from tack.notices import warn


def save_vthb(path: Path, data: PartitionedDataSet) -> None:
    if not (hierarchy := data.hierarchy):
        raise ValueError("the format holds an AMR dataset, and this is none: use .vtm or .vtu")
    pieces = pieces_of(data)
    numbered = zip(data.piece_numbers, pieces, strict=True)
    files = data.allgather([indexes.save_piece(path, n, _image(piece)) for n, piece in numbered])
    root, body = indexes.elements("vtkOverlappingAMR")
    root.set("version", "1.1")
    body.set("origin", indexes.numbers(hierarchy.origin))
    body.set("grid_description", "".join("XYZ"[axis] for axis in hierarchy.axes))
    for level, (spacing, own, boxes) in enumerate(_levels(hierarchy)):
        block = SubElement(body, "Block", level=str(level), spacing=indexes.numbers(spacing))
        for index, (number, box) in enumerate(zip(own, boxes, strict=True)):
            attributes = {
                "index": str(index),
                "amr_box": indexes.numbers(box),
                "file": files[number],
            }
            SubElement(block, "DataSet", attributes)
    indexes.add_time(root, data, pieces)
    indexes.save_index(path, root, data)


def save_hdf(path: Path, data: PartitionedDataSet) -> None:
    """Any dataset. VTK's writer takes all but AMR, for which a time makes a file of one step."""
    if not (hierarchy := data.hierarchy):
        return hdf.save(path, data)
    data.schema().chosen(None)
    images, time = [*map(_image, data.completed_pieces())], time_of(data)
    for image in images:
        rename(image, hdf.legal)
    if lost := {*data.metadata} - {"time"}:
        warn(f"the format keeps no metadata of AMR, so this is lost: {quoted(lost)}")
    with unshared_library(), require("h5py", "vis").File(path, "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=(2, 3), Type=np.bytes_("OverlappingAMR"), Origin=hierarchy.origin)
        if time is not None:
            root["Steps/Values"] = [time]
            root["Steps"].attrs["NSteps"] = 1
        for level, (spacing, own, boxes) in enumerate(_levels(hierarchy)):
            group = root.create_group(f"Level{level}")
            # VTK reads every box as a solid, so a flat one is a cell thick, and that has no size.
            is_thick = np.isin(range(3), hierarchy.axes)
            group.attrs["Spacing"], group["AMRBox"] = spacing * is_thick, boxes * is_thick.repeat(2)
            starts = {"AMRBoxOffsets": 0, "NumberOfAMRBoxes": len(own)}
            for on in "Point", "Cell":
                section = group.create_group(f"{on}Data")
                for name, values in _joined([images[number] for number in own], on).items():
                    section.create_dataset(name, data=values, compression=1)
                    starts[f"{on}DataOffsets/{name}"] = 0
            for name, value in starts.items() if time is not None else ():
                root[f"Steps/Level{level}/{name}"] = [value]
    save_units(path, {hdf.legal(name): data.schema().units(name) for name in data.schema().fields})


def _levels(hierarchy: Hierarchy) -> list[tuple[Any, Any, Any]]:
    """Each level's spacing, its boxes' numbers, and their six indices as VTK orders them."""
    scales, is_flat = scales_of(hierarchy), ~np.isin(range(3), hierarchy.axes)
    boxes = np.stack([hierarchy.lower, hierarchy.upper - is_flat], axis=2).reshape(-1, 6)
    own = [np.flatnonzero(hierarchy.levels == level) for level in range(len(scales))]
    return [
        (hierarchy.spacing / (scales[0] // s), n, boxes[n])
        for s, n in zip(scales, own, strict=True)
    ]


def _image(piece: Any) -> Any:
    if not (image := dataset_to_vtk(piece)).IsA("vtkImageData"):
        raise ValueError("AMR's boxes can have only fields on points and cells: use .vtu")
    return image


def _joined(images: list[Any], on: str) -> dict[str, Any]:
    """Each array of some boxes. One that lacks ghost flags or a set's mask has zeros there."""
    own = [dict(named_arrays(getattr(image, f"Get{on}Data")())) for image in images]
    models = {name: numbers_of(array) for arrays in own for name, array in arrays.items()}

    def part(image: Any, array: Any, model: Any) -> Any:
        dims, tail = np.array(image.GetDimensions()[::-1]), model.shape[1:]
        shape = dims if on == "Point" else np.maximum(dims - 1, 1)
        values = 0 if array is None else numbers_of(array).reshape(*shape, *tail)
        solid = np.maximum(shape, 1 + (on == "Point"))
        return np.broadcast_to(np.asarray(values, model.dtype), (*solid, *tail)).reshape(-1, *tail)

    return {
        name: np.concatenate(
            [part(x, arrays.get(name), model) for x, arrays in zip(images, own, strict=True)]
        )
        for name, model in models.items()
    }
