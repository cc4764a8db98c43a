"""DICOM files and folders of them: sorting their frames into volumes, and those into time steps."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.scans.dicom_frames import Frame, frames_of
from tack.io.formats.scans.dicom_pixels import pixels_of
from tack.io.formats.scans.faults import library_faults, some_of
from tack.io.formats.scans.recognition import DICOM_SUFFIXES, files_in, is_dicom
from tack.io.formats.scans.volumes import (
    VALUES,
    Fields,
    Grid,
    Volume,
    even_times,
    scaled_type,
    scan_format,
)
from tack.notices import warn

_SAME_PLANE = 1e-3
"""Frames whose steps between pixels differ by less than this share are parallel."""

_SAME_PLACE = 0.01
"""Positions are rounded text, so they count as equal within this share of a voxel."""


def describe(path: Path) -> list[Volume]:
    files = files_in(path)
    stacks = _stacks(_frames_in(files, is_folder=files != [path]))
    names = Counter[str]()
    volumes = []
    for frames in stacks:
        names[name := frames[0].series.name] += 1
        name += f" ({names[name]})" if names[name] > 1 else ""
        volumes.append(_volume(name, frames, is_folder=files != [path]))
    return volumes


def _frames_in(files: list[Path], is_folder: bool) -> list[Frame]:
    frames, others = [], []
    for file in files:
        own: list[Frame] = []
        if not is_folder or is_dicom(file) or file.name.lower().endswith(DICOM_SUFFIXES):
            with faults_in(file.name if is_folder else ""), library_faults():
                own = frames_of(file)
        frames += own
        others += [] if own or file.name == "DICOMDIR" else [file.name]
    if not frames:
        raise BadFileError("it holds DICOM objects, but no image")
    if others:
        warn(f"left out, since they are no DICOM images: {some_of(others)}")
    # A second copy of a file is no second time step.
    copies = {(f.instance or f.file, f.number, f.tile, f.order, f.position): f for f in frames}
    return [*copies.values()]


def _stacks(frames: list[Frame]) -> list[list[Frame]]:
    """The frames of one series, one kind and one size that are parallel."""
    groups: dict[Any, list[list[Frame]]] = defaultdict(list)
    for frame in sorted(frames, key=lambda f: (f.series, f.order)):
        stacks = groups[frame.series.uid or frame.file.parent, frame.kind, frame.position is None]
        tolerance = _SAME_PLANE * abs(frame.steps).max()
        parallel = (s for s in stacks if abs(s[0].steps - frame.steps).max() <= tolerance)
        if (stack := next(parallel, None)) is None:
            stacks.append(stack := [])
        stack.append(frame)
    return [part for stack in itertools.chain(*groups.values()) for part in _by_contrast(stack)]


def _by_contrast(frames: list[Frame]) -> list[list[Frame]]:
    """Only where places repeat, since a scanner may change the images' type within one volume."""
    places = {frame.position and tuple(np.round(frame.position, 2)) for frame in frames}
    if len(places) == len(frames):
        return [frames]
    parts = defaultdict(list)
    for frame in frames:
        parts[frame.contrast].append(frame)
    return [*parts.values()]


def _volume(name: str, frames: list[Frame], is_folder: bool) -> Volume:
    first = frames[0]
    normal = np.cross(*first.steps)
    if not normal.any() or not np.isfinite(normal).all():
        raise BadFileError(f"the pixels of {first.file.name} have no area")
    normal /= np.linalg.norm(normal)
    if first.position is None:
        slices = [[frame] for frame in frames]
        origins = np.outer(range(len(frames)), normal * first.thickness)
    else:
        slices = _slices(name, frames, normal)
        origins = np.array([at_one_place[0].position for at_one_place in slices])
    steps = [*zip(*slices, strict=True)]
    is_scaled = any(frame.scaling != (1, 0) for frame in frames)
    metadata = {"modality": first.series.modality, "series": first.series.name}
    metadata |= {"space": "LPS" if first.is_placed else "", "length_unit": first.unit}

    def load(step: int) -> Fields:
        return {VALUES: _voxels(steps[step], is_scaled, is_folder)}

    return Volume(_grid(name, first, origins, normal), _times(steps), load, metadata, name)


def _slices(name: str, frames: list[Frame], normal: HostArray) -> list[list[Frame]]:
    """The frames at each place along the normal, in their order in time."""
    heights = np.array([frame.position for frame in frames]) @ normal
    if not np.isfinite(heights).all():
        raise BadFileError(f"a position in the series {name} is not finite")
    order = np.argsort(heights, kind="stable")
    tolerance = _SAME_PLACE * min(np.linalg.norm(frames[0].steps, axis=1))
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > tolerance) + 1)
    slices = [[frames[k] for k in sorted(place)] for place in places]
    if len(counts := {*map(len, slices)}) > 1:
        raise BadFileError(
            f"the series {name} has {max(counts)} images at some places and {min(counts)} at "
            f"others, such as that of {min(slices, key=len)[0].file.name}: files are missing"
        )
    for frame, *later in slices:
        if later and np.ptp([x.position for x in (frame, *later)], axis=0).max() > 100 * tolerance:
            raise BadFileError(f"the series {name} has images side by side in one plane")
    return slices


def _grid(name: str, first: Frame, origins: HostArray, normal: HostArray) -> Grid:
    """The step from slice to slice need not be along the normal, since a gantry may tilt."""
    count = len(origins)
    step = (origins[-1] - origins[0]) / (count - 1) if count > 1 else normal * first.thickness
    grid = Grid((*first.shape[::-1], count), origins[0], np.column_stack([*first.steps, step]))
    strays = origins - origins[0] - np.outer(range(count), step)
    if abs(strays).max() <= _SAME_PLACE * np.linalg.norm(step):
        return grid
    gaps = np.diff(origins @ normal)
    warn(
        f"the slices of the series {name} are not evenly spaced: they are {gaps.min():.4g} to "
        f"{gaps.max():.4g} apart. Each lies at its own position, but files may be missing"
    )
    return grid._replace(slice_origins=origins)


def _times(steps: Sequence[Sequence[Frame]]) -> list[float]:
    """Seconds since the first step, by the first clock that rises. Or else 0, 1, 2 and on."""
    for clock in np.transpose([frames[0].clocks for frames in steps]):
        if len(steps) > 1 and (np.diff(clock) > 0).all():
            return [round(float(time - clock[0]), 6) for time in clock]
    return even_times(len(steps))


def _voxels(frames: Sequence[Frame], is_scaled: bool, is_folder: bool) -> HostArray:
    by_file = defaultdict(list)
    for k, frame in enumerate(frames):
        by_file[frame.file].append(k)
    out = None
    for file, places in by_file.items():
        with faults_in(file.name if is_folder else ""), library_faults():
            for k, pixels in zip(places, pixels_of([frames[k] for k in places]), strict=True):
                type = scaled_type(pixels.dtype) if is_scaled else pixels.dtype
                out = np.empty((len(frames), *pixels.shape), type) if out is None else out
                out = out.astype(np.result_type(out.dtype, type), copy=False)
                slope, intercept = np.array(frames[k].scaling)
                out[k] = pixels * slope + intercept if is_scaled else pixels
    assert out is not None
    return out


FORMAT = scan_format(describe)
