"""Where and when each frame of a DICOM file was taken, from its header as pydicom reads it."""

from __future__ import annotations

import functools
import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.recognition import is_dicom, opened

_MAX_FRAMES = 1_000_000
_PER_FRAME = (
    *("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence"),
    *("PixelValueTransformationSequence", "FrameContentSequence", "MRImageFrameTypeSequence"),
    *("MREchoSequence", "CardiacSynchronizationSequence", "SegmentIdentificationSequence"),
)
"""The functional groups in which an enhanced file keeps what an older one has at the top."""


class Series(NamedTuple):
    number: float
    uid: str
    name: str
    modality: str


class Frame(NamedTuple):
    """One plane of pixels.

    Attributes:
        instance, number, tile: Its file's UID, its place in that file, and in a mosaic.
        kind: What frames must have in common to be one volume, such as their size.
        contrast: What tells volumes at one place apart, other than time: their type and echo.
        steps: From a pixel to the next in its row, and to the next row.
        position: That of its first pixel, or None if it only follows the frame before.
        is_placed: Whether the position is the patient's.
        order: What sorts the frames of one place in time.
        clocks: Its time in seconds by each of some clocks, or NaN.
    """

    file: Path
    instance: str
    number: int
    tile: int | None
    series: Series
    kind: tuple[Any, ...]
    contrast: str
    shape: tuple[int, int]
    steps: HostArray
    position: tuple[float, ...] | None
    is_placed: bool
    thickness: float
    unit: str
    scaling: tuple[float, float]
    order: tuple[float, ...]
    clocks: tuple[float, ...]


class _Attributes:
    """A frame's own attributes, then those that the frames share, and then the file's."""

    def __init__(self, *scopes: Any) -> None:
        self._scopes = scopes

    def get(self, *keywords: str) -> Any:
        for keyword in keywords:
            for scope in self._scopes:
                if (tag := _tag(keyword)) in scope and not scope[tag].is_empty:
                    return scope[tag].value
        return None

    def number(self, default: float, *keywords: str) -> float:
        value = self.get(*keywords)
        return default if value is None else float(np.ravel(value)[0])

    def numbers(self, count: int, *keywords: str) -> HostArray | None:
        if (value := self.get(*keywords)) is None:
            return None
        if np.size(value) != count:
            raise BadFileError(f"its {keywords[0]} should be {count} numbers, not {value}")
        return np.array(value, float)


@functools.cache
def _tag(keyword: str) -> Any:
    return require("pydicom", "vis").tag.Tag(keyword)


def dataset_in(file: Path, with_pixels: bool) -> Any:
    pydicom = require("pydicom", "vis")
    with opened(file) as stream:
        dataset = pydicom.dcmread(stream, stop_before_pixels=not with_pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit, is_little = dataset.original_encoding
        name = f"{'Im' if is_implicit else 'Ex'}plicitVR{'Little' if is_little else 'Big'}Endian"
        dataset.file_meta.TransferSyntaxUID = getattr(pydicom.uid, name)
    return dataset


def frames_of(file: Path) -> list[Frame]:
    """A file's frames. An object that is no image, such as a report, has none."""
    header = dataset_in(file, with_pixels=False)
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not (header.get("Rows") and header.get("Columns") and header.get("BitsAllocated")):
        if kind and kind.type and "Image Storage" not in kind.name:
            return []
        if kind and kind.is_private and kind.is_valid and "SeriesInstanceUID" in header:
            return []
        is_cut = kind or is_dicom(file)
        raise BadFileError("it is cut short before its pixels" if is_cut else "it is no DICOM file")
    count = int(_Attributes(header).number(1, "NumberOfFrames")) or 1
    if not 0 < count <= _MAX_FRAMES:
        raise BadFileError(f"it has {count:,} frames, and Tack reads up to {_MAX_FRAMES:,}")
    shared = _items(header.get("SharedFunctionalGroupsSequence"), 0)
    shared += [header, *header.get("DetectorInformationSequence", [])[:1]]
    own = header.get("PerFrameFunctionalGroupsSequence")
    if own and len(own) < count:
        raise BadFileError(f"it has {count:,} frames, and describes {len(own):,}")
    frames = []
    for index in range(count):
        groups = _items(own, index)
        frame = _frame(file, index, _Attributes(*groups, *shared))
        is_placed = _Attributes(*groups).get("ImagePositionPatient") is not None
        frames.append(frame if is_placed or count == 1 else _in_turn(frame, header))
    return _tiles(frames[0], header) if "MOSAIC" in (header.get("ImageType") or ()) else frames


def _items(groups: Any, index: int) -> list[Any]:
    group = groups[index] if groups else {}
    return [sequence[0] for name in _PER_FRAME if (sequence := group.get(name))]


def _frame(file: Path, index: int, given: _Attributes) -> Frame:
    spacings = "PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"
    spacing, cosines = given.numbers(2, *spacings), given.numbers(6, "ImageOrientationPatient")
    spacing = spacing if spacing is not None and spacing.all() else None
    directions = np.eye(2, 3) if cosines is None else cosines.reshape(2, 3)
    position = given.numbers(3, "ImagePositionPatient")
    number = given.number(0, "SeriesNumber")
    words = [f"{number:.0f}", str(given.get("SeriesDescription", "Modality") or "").strip()]
    uid, modality = (str(given.get(name) or "") for name in ("SeriesInstanceUID", "Modality"))
    shape = int(given.get("Rows")), int(given.get("Columns"))
    echo = given.get("EffectiveEchoTime", "EchoNumbers")
    return Frame(
        file=file,
        instance=str(given.get("SOPInstanceUID") or ""),
        number=index,
        tile=None,
        series=Series(number, uid, " ".join(words).strip(), modality),
        kind=(shape, given.get("SamplesPerPixel"), str(given.get("ReferencedSegmentNumber"))),
        contrast=f"{given.get('FrameType', 'ImageType')} {echo}",
        shape=shape,
        # The first spacing is that between rows.
        steps=directions if spacing is None else directions * spacing[::-1, None],
        position=None if position is None else tuple(position),
        is_placed=position is not None,
        thickness=abs(given.number(0, "SpacingBetweenSlices") or given.number(0, "SliceThickness"))
        or 1.0,
        unit="" if spacing is None else "mm",
        scaling=(
            given.number(1, "DoseGridScaling", "RescaleSlope"),
            given.number(0, "RescaleIntercept"),
        ),
        order=(
            given.number(0, "TemporalPositionIndex", "TemporalPositionIdentifier"),
            given.number(0, "InstanceNumber"),
            index,
        ),
        clocks=(
            given.number(math.nan, "NominalCardiacTriggerDelayTime", "TriggerTime") / 1000,
            _seconds(str(given.get("FrameAcquisitionDateTime") or "")[8:]),
            _seconds(str(given.get("AcquisitionTime") or "")),
        ),
    )


def _seconds(time: str) -> float:
    """HHMMSS.FFFFFF, since midnight."""
    try:
        return 3600 * int(time[:2]) + 60 * int(time[2:4]) + float(time[4:13])
    except ValueError:
        return math.nan


def _in_turn(frame: Frame, header: Any) -> Frame:
    """A frame of a file that gives one position for all: it follows in space, or in a film."""
    given, index = _Attributes(header), frame.number
    if given.get("FrameTime", "FrameTimeVector") is not None:
        intervals = given.get("FrameTimeVector")
        time = index * given.get("FrameTime") if intervals is None else sum(intervals[: index + 1])
        return frame._replace(
            kind=(*frame.kind, frame.file),
            position=frame.position or (0.0, 0.0, 0.0),
            clocks=(time / 1000,),
        )
    if frame.position is None:
        return frame
    if (offsets := given.get("GridFrameOffsetVector")) is not None:
        offset = offsets[index] - offsets[0]
    else:
        offset = index * (given.number(0, "SpacingBetweenSlices") or frame.thickness)
    normal = np.cross(*frame.steps)
    return frame._replace(position=tuple(frame.position + offset * normal / np.linalg.norm(normal)))


def _tiles(frame: Frame, header: Any) -> list[Frame]:
    """Siemens lays a volume's slices side by side, and places the whole as if it were one slice."""
    with warnings.catch_warnings(action="ignore"):  # That nibabel's DICOM code is experimental.
        siemens = require("nibabel.nicom.csareader", "vis")
    private = siemens.get_csa_header(header)
    count, normal = private and siemens.get_n_mosaic(private), None
    if not count or (normal := siemens.get_slice_normal(private)) is None or not frame.position:
        raise BadFileError("it is a Siemens mosaic, but has lost the header that places its slices")
    across = math.ceil(math.sqrt(count))
    rows, columns = (size // across for size in frame.shape)
    margins = np.array([frame.shape[1] - columns, frame.shape[0] - rows]) / 2
    first = frame.position + margins @ frame.steps
    return [
        frame._replace(
            tile=k, shape=(rows, columns), position=tuple(first + k * frame.thickness * normal)
        )
        for k in range(count)
    ]
