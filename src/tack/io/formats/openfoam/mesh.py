"""A region's `polyMesh` folder: its faces, patches and zones."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.finite_volume.mesh import FaceMesh
from tack.io.formats.openfoam.dictionaries import Dictionary
from tack.io.formats.openfoam.folders import Piece

_ZONES = {"cell": "cells", "face": "faces", "point": "points"}
_FILES = "faces", "owner", "neighbour", "boundary", *(f"{kind}Zones" for kind in _ZONES)


class MeshPatch(NamedTuple):
    """An entry of the file `boundary`."""

    name: str
    type: str
    groups: list[str]
    faces: HostArray


def read_mesh(piece: Piece, region: str, time: float | None) -> tuple[FaceMesh, list[MeshPatch]]:
    """Each file is the latest one up to the time, since a mesh may move or change."""
    faces_at = piece.latest(region, "faces", time) or 0

    def latest(name: str) -> str:
        # What is older than the faces belongs to another mesh.
        instance = max(piece.latest(region, name, time) or 0, faces_at)
        return f"{piece.instances[instance]}/{region}/polyMesh/{name}"

    def read_points() -> HostArray:
        with piece.open(latest("points")) as file:
            return file.tokens.numbers("vector")

    points = recall("points", piece.stamp(latest("points")), read_points)
    stamp = len(points), [piece.stamp(latest(name)) for name in _FILES]
    mesh, patches = recall("polyMesh", stamp, lambda: _faces(piece, latest, points))
    return mesh.bare(points), patches


def _faces(
    piece: Piece, latest: Callable[[str], str], points: HostArray
) -> tuple[FaceMesh, list[MeshPatch]]:
    with piece.open(latest("faces")) as file:
        if file.header.word("class") == "faceCompactList":
            offsets, corners = file.tokens.numbers("label"), file.tokens.numbers("label")
        else:
            offsets, corners = file.tokens.label_lists()
    with piece.open(latest("owner")) as file:
        owners = file.tokens.numbers("label")
    with piece.open(latest("neighbour")) as file:
        if len(neighbours := file.tokens.numbers("label")) > len(owners):
            raise BadFileError(f"it has {len(neighbours):,} faces, and owner has {len(owners):,}")
    sides = np.full((len(owners), 2), -1, owners.dtype)
    sides[:, 0], sides[: len(neighbours), 1] = owners, neighbours
    offsets = offsets if len(offsets) else np.zeros(1, int)
    mesh = FaceMesh(points, offsets, corners, sides, int(sides.max(initial=-1)) + 1)

    with piece.open(latest("boundary")) as file:
        patches = _patches(mesh, file.named_dictionaries())
    for kind, on in _ZONES.items():
        if piece.has(name := latest(f"{kind}Zones")):
            with piece.open(name) as file:
                for zone, entries in file.named_dictionaries():
                    mesh.add_zone(zone, on, _labels(entries, f"{kind}Labels"))
    return mesh, patches


def _patches(mesh: FaceMesh, entries: list[tuple[str, Dictionary]]) -> list[MeshPatch]:
    """The patches that have faces. Each becomes a zone, unless it only joins two processors."""
    patches = []
    zones: dict[str, list[HostArray]] = {}
    for name, patch in entries:
        type, start, count = map(patch.word, ("type", "startFace", "nFaces"))
        if not (start + count).isdecimal() or not (start and count):
            raise BadFileError(f"the patch {name!r} lacks startFace or nFaces")
        if int(start) + int(count) > len(mesh.sides):
            raise BadFileError(f"the patch {name!r} ends after the {len(mesh.sides):,} faces")
        if len(faces := np.arange(int(start), int(start) + int(count))):
            groups = [
                x for item in patch.get("inGroups", ()) if isinstance(item, list) for x in item
            ]
            patches.append(MeshPatch(name, type, [*map(str, groups), type], faces))
            if type != "processor":
                zones.setdefault(patch.word("referPatch") or name, []).append(faces)
    for name, runs in zones.items():
        mesh.add_zone(name, "faces", np.concatenate(runs))
    return patches


def _labels(zone: Dictionary, key: str) -> HostArray:
    try:
        labels = zone[key][-1]
        return np.array([] if isinstance(labels, str) and labels == "0" else labels, int, ndmin=1)
    except (LookupError, TypeError, ValueError):
        raise BadFileError(f"a zone has no list of {key}") from None
