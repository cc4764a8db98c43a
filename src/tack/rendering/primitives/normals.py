"""Normals at triangles' corners, which are smooth except across sharp edges.

The triangles at a point fall into patches, linked by steps of less than the feature angle between
their normals. A patch has one normal there. Neither the triangles' order nor their winding matters.
"""

from __future__ import annotations

import math
from typing import Any

import tack
from tack.arrays.array import Array
from tack.dataset.views.vectors import rounding_of
from tack.lang.intrinsics import Storage, type_of
from tack.lang.types import f32, i32, u64
from tack.math import atan2, clamp
from tack.rendering.packing import pack_normal, unit, unpack_normal

_MAX_FACES = tack.constant(64)
"""Where more triangles than this meet, each triangle keeps its own normal."""

_RADIAN = tack.constant(65536.0)
"""Normals are summed as integers, whose order does not matter. This is one radian's weight."""

_SLIVER, _SLENDER, _ROUNDINGS = tack.constant(1e-4), tack.constant(1e-2), tack.constant(256)
"""A triangle is a sliver if its height is under the first share of its length, or under both the
second and so many roundings of its position. Its normal is then noise, and joins no patch."""


def corner_normals(positions: Array, corners: Array, feature_angle: float) -> Array:
    """Three packed normals for each triangle, each on the side that its winding gives."""
    device, count = corners.device, len(corners)
    normals = tack.empty(count, tack.vec3(i32), device=device)
    angles = tack.empty(count, tack.vec3(), device=device)
    # Each point has a linked list of its corners, from `last` through each corner's `before`.
    last, before = tack.full(len(positions), -1, i32, device=device), tack.empty_like(normals)
    _measure(positions, corners, normals, angles, last, before)
    if feature_angle:
        flat = (each.view(each.dtype.scalar).reshape(-1) for each in (before, angles, normals))
        _smooth(last, *flat, math.cos(math.radians(feature_angle)))
    return normals


@tack.kernel(lanes=1)
def _measure(
    positions: Array, corners: Array, normals: Array, angles: Array, last: Array, before: Array
) -> None:
    """Find the triangles' own normals and angles, and link the corners at each point."""
    for t in range(len(corners)):
        a, b, c = (positions[i] for i in corners[t])
        scale = 1.0 / max(abs(b - a), abs(c - a)).max()
        sides = f32((b - a) * scale), f32((c - b) * scale), f32((a - c) * scale)
        normal = sides[0].cross(sides[1])
        length = normal.norm()
        normals[t] = tack.vec3(pack_normal(unit(normal) if length > 0 else tack.vec3(0.0)))
        angles[t] = [atan2(length, -sides[k].dot(sides[k - 1])) for k in range(3)]
        noise = _ROUNDINGS * rounding_of(type_of(a)) * abs(a).max() * scale
        if length > clamp(noise, _SLIVER, _SLENDER):
            before[t] = [
                tack.atomic_exchange(last, point, i32(3 * t + k))
                for k, point in enumerate(corners[t])
            ]


@tack.kernel(lanes=1)
def _smooth(last: Array, before: Array, angles: Array, normals: Array, cosine: float) -> None:
    """Give the corners of each patch at a point their mean normal, weighted by their angles."""
    for point in range(len(last)):
        ids, faces = tack.local_array(i32, _MAX_FACES), tack.local_array(tack.vec3(), _MAX_FACES)
        corner, count = last[point], 0
        while corner >= 0 and count < _MAX_FACES:
            ids[count], faces[count] = corner, unpack_normal(normals[corner])
            corner, count = before[corner], count + 1
        start = 0 if corner < 0 else count
        while start < count:
            end, flipped = _grow_patch(ids, faces, start, count, cosine)
            total = tack.vec3(i32(0))
            for k in range(start, end):
                total += i32(faces[k] * (angles[ids[k]] * _RADIAN))
            mean = unit(f32(total))
            front, back = pack_normal(mean), pack_normal(-mean)
            for k in range(start, end):
                normals[ids[k]] = back if flipped >> k & 1 else front
            start = end


@tack.func
def _grow_patch(
    ids: Storage, faces: Storage, start: int, count: int, cosine: float
) -> tuple[int, Any]:
    """Move the patch of the face at `start` up behind it, and turn its faces to one side.

    Gives where the patch ends, and a bit for each place whose face was turned.
    """
    member, end, flipped = start, start + 1, u64(0)
    while member < end < count:
        for k in range(end, count):
            face, corner = faces[k], ids[k]
            agreement = face.dot(faces[member])
            if abs(agreement) >= cosine:
                faces[k], ids[k] = faces[end], ids[end]
                faces[end], ids[end] = -face if agreement < 0 else face, corner
                end, flipped = end + 1, flipped | u64(agreement < 0) << end
        member += 1
    return end, flipped
