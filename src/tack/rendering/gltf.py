"""Writing a scene's triangles, lines and points as binary glTF 2.0."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import exchange, together
from tack.dataset.shapes import LINE, TRIANGLE, VERTEX
from tack.lang.types import i32
from tack.math import clamp, isnan
from tack.notices import warn
from tack.rendering.packing import unpacked_colors, unpacked_normals
from tack.rendering.png import encode_png
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.paint import TablePaint
from tack.rendering.stage import Stage

_MODES = {VERTEX: 0, LINE: 1, TRIANGLE: 4}
_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTICES, _INDICES = 34962, 34963
_NEAREST, _CLAMP_TO_EDGE = 9728, 33071

_Z_UP = [-(0.5**0.5), 0.0, 0.0, 0.5**0.5]
"""glTF has y up, and this quaternion turns the data's z there."""

_COARSE = 0.25
"""Where a triangle spans this much of a colour scale, blending its corners' colours is wrong."""


class _Mesh(NamedTuple):
    """One glTF primitive on the host. `image` is a colour scale for its texture coordinates."""

    mode: int
    attributes: dict[str, npt.NDArray[Any]]
    indices: npt.NDArray[Any]
    color: list[float]
    image: bytes | None


def encode_glb(stage: Stage) -> bytes | None:
    """The file's content on the first rank, and None on the others."""
    if any(actor.volume is not None for actor in stage.visible):
        warn("glTF has no volumes, so the file has only the scene's surfaces, lines and points")
    bounds = stage.data_bounds
    # Positions are f32, which would blur data that is far from the origin for its size.
    origin = bounds.centre if abs(bounds.centre).max() > 100 * bounds.size else np.zeros(3)
    with together(stage.comm):
        own = [
            [mesh for each in stage.own_primitives(actor) if (mesh := _mesh_of(each, origin))]
            for actor in stage.visible
        ]
    if not (by_rank := exchange(stage.comm, {0: own})):
        return None
    file = _File()
    for actor, *shares in zip(stage.visible, *by_rank.values(), strict=True):
        name = actor.options.get("label") or actor.data.name
        file.add_node(name, [mesh for share in shares for mesh in share], origin)
    return file.encoded()


def _mesh_of(primitives: Primitives, origin: Any) -> _Mesh | None:
    """Corners become one vertex where they have the same point, normal and colour."""
    simplices, paint = primitives.simplices, primitives.paint
    positions, corners = (each.numpy() for each in simplices.mesh)
    columns, image, color = {"POSITION": corners}, None, np.ones(3)
    if simplices.normals is not None:
        columns["NORMAL"] = simplices.normals.numpy()
    if isinstance(paint, TablePaint) and not len(paint.levels):
        color = _linear(unpacked_colors(paint.table.numpy()[0]))
    else:
        colors, places = (
            tack.empty_like(simplices.corners),
            tack.empty_like(simplices.corners, tack.vec3()),
        )
        _color_corners(paint, colors)
        columns["COLOR_0"] = colors.numpy()
        if isinstance(paint, TablePaint):
            _place_corners(paint, places)
            if _needs_texture(columns["COLOR_0"], found := places.numpy(), len(paint.table) - 1):
                del columns["COLOR_0"]
                columns["TEXCOORD_0"], image = found.view(np.int32), _texture_of(paint)
    kept = np.isfinite(positions).all(axis=1)[corners].all(axis=1)
    if not kept.any():
        return None
    rows = np.stack(
        [each[kept, : simplices.kind.dimension + 1].ravel() for each in columns.values()]
    )
    vertices, indices = _distinct(rows)
    decode: dict[str, Callable[[Any], Any]] = {
        "POSITION": lambda ids: positions[ids] - origin,
        "NORMAL": unpacked_normals,
        "COLOR_0": lambda packed: _linear(unpacked_colors(packed)),
        "TEXCOORD_0": lambda bits: _texture_coordinates(bits.view(np.float32)),
    }
    attributes = {k: decode[k](row).astype("<f4") for k, row in zip(columns, vertices, strict=True)}
    rgba = [*color.tolist(), primitives.opacity]
    return _Mesh(_MODES[simplices.kind], attributes, indices, rgba, image)


def _distinct(rows: npt.NDArray[Any]) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """The distinct columns, and the index of each column among them."""
    order = np.lexsort(rows[::-1])
    is_first = np.r_[True, np.diff(rows[:, order]).any(axis=0)]
    indices = np.empty(len(order), "<u4")
    indices[order] = np.cumsum(is_first) - 1
    return rows[:, order[is_first]], indices


def _needs_texture(colors: Any, places: Any, steps: int) -> bool:
    """Whether a primitive crosses a border between bands, or much of the scale."""
    spans = np.nan_to_num(np.ptp(places.clip(0, 1), axis=1))
    return bool(spans.max() > _COARSE or (steps < 64 and np.ptp(colors, axis=1).any()))


def _texture_of(paint: TablePaint) -> bytes:
    """The scale's colours in the top row, and that of NaN in the bottom row."""
    colors = np.rint(255 * unpacked_colors(paint.table.numpy()))
    pixels = np.full((2, len(colors) - 1, 4), 255, np.uint8)
    pixels[0, :, :3], pixels[1, :, :3] = colors[:-1], colors[-1]
    return encode_png(pixels)


def _texture_coordinates(places: Any) -> Any:
    return np.c_[np.nan_to_num(places), np.where(np.isnan(places), 0.75, 0.25)]


def _linear(colors: Any) -> Any:
    """glTF's colours are linear in light, and a picture's are sRGB."""
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


class _File:
    """The JSON and the one buffer of a file."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._size, self._lists = 0, dict[str, list[Any]]()

    def add_node(self, name: str, meshes: Sequence[_Mesh], origin: Any) -> None:
        if meshes:
            mesh = self._add("meshes", {"primitives": [*map(self._primitive, meshes)]})
            node = {"mesh": mesh} | ({"translation": origin.tolist()} if origin.any() else {})
            self._add("nodes", node | ({"name": name} if name else {}))

    def encoded(self) -> bytes:
        children = [*range(len(self._lists.get("nodes", ())))]
        root = self._add(
            "nodes", {"rotation": _Z_UP} | ({"children": children} if children else {})
        )
        if self._size:
            self._add("buffers", {"byteLength": self._size})
        head = {"asset": {"version": "2.0", "generator": "Tack"}, "scene": 0}
        text = json.dumps(head | {"scenes": [{"nodes": [root]}]} | self._lists).encode()
        text += b" " * (-len(text) % 4)
        if (length := 20 + len(text) + (8 + self._size if self._size else 0)) >= 2**32:
            raise ValueError("a .glb file holds at most 4 GiB: decimate the data, or save less")
        parts = [struct.pack("<4sIII4s", b"glTF", 2, length, len(text), b"JSON"), text]
        parts += [struct.pack("<I4s", self._size, b"BIN"), *self._chunks] if self._size else []
        return b"".join(parts)

    def _primitive(self, mesh: _Mesh) -> dict[str, Any]:
        surface = {"baseColorFactor": mesh.color, "metallicFactor": 0.0, "roughnessFactor": 0.7}
        if mesh.image:
            image = {"bufferView": self._view(mesh.image), "mimeType": "image/png"}
            sampler = dict.fromkeys(("magFilter", "minFilter"), _NEAREST)
            sampler |= dict.fromkeys(("wrapS", "wrapT"), _CLAMP_TO_EDGE)
            texture = {
                "source": self._add("images", image),
                "sampler": self._add("samplers", sampler),
            }
            surface["baseColorTexture"] = {"index": self._add("textures", texture)}
        material = {"pbrMetallicRoughness": surface, "doubleSided": True}
        blending = {"alphaMode": "BLEND"} if mesh.color[3] < 1 else {}
        return {
            "mode": mesh.mode,
            "attributes": {name: self._accessor(each) for name, each in mesh.attributes.items()},
            "indices": self._accessor(mesh.indices),
            "material": self._add("materials", material | blending),
        }

    def _accessor(self, values: npt.NDArray[Any]) -> int:
        view = self._view(values.tobytes(), target=_INDICES if values.ndim == 1 else _VERTICES)
        accessor: dict[str, Any] = {"componentType": _UNSIGNED_INT, "type": "SCALAR"}
        if values.ndim == 2:
            accessor = {"componentType": _FLOAT, "type": f"VEC{values.shape[1]}"}
            accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        return self._add("accessors", accessor | {"bufferView": view, "count": len(values)})

    def _view(self, content: bytes, **more: int) -> int:
        view = {"buffer": 0, "byteOffset": self._size, "byteLength": len(content), **more}
        self._chunks += [content, padding := bytes(-len(content) % 4)]
        self._size += len(content) + len(padding)
        return self._add("bufferViews", view)

    def _add(self, kind: str, item: dict[str, Any]) -> int:
        self._lists.setdefault(kind, []).append(item)
        return len(self._lists[kind]) - 1


@tack.kernel(lanes=1)
def _color_corners(paint: Any, colors: Array) -> None:
    for i in range(len(colors)):
        colors[i] = [i32(paint.at(i, [float(j == k) for j in range(3)])) for k in range(3)]


@tack.kernel(lanes=1)
def _place_corners(paint: TablePaint, places: Array) -> None:
    """Where the corners lie on the scale. If one has NaN, all have, as in a picture."""
    for i in range(len(places)):
        levels = paint.levels[i]
        found = [clamp(paint.place(level), -1e3, 1e3) for level in levels]
        places[i] = tack.vec3(levels.sum()) if any(isnan(levels)) else found
