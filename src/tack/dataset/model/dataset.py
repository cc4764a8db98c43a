"""`DataSet`: a topology, its points' positions, and named fields and sets."""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, Device, empty, kernel, vec3
from tack.arrays import UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.dataset.fields.expressions import stored
from tack.dataset.fields.field import Field, as_elements, html_table, moved, widest_float
from tack.dataset.fields.spaces import H1
from tack.dataset.model.ghosts import Ghosts
from tack.dataset.model.global_ids import GlobalIds
from tack.dataset.model.lineage import Lineage
from tack.dataset.model.members import Fields, Sets
from tack.dataset.model.methods import Methods
from tack.dataset.shapes import TRIANGLE
from tack.dataset.shapes.elements import order_name
from tack.dataset.topology.base import Topology
from tack.dataset.views.mesh import Mesh
from tack.lang.types import f32
from tack.runtime.devices import backend_of


class DataSet(Methods):
    """A mesh with fields. Filters never change one: they make another.

    Each filter is also a method: `data.contour("T", 300)` is `td.contour(data, "T", 300)`.

    Args:
        topology: The cells: a `StructuredTopology` or an `UnstructuredTopology`.
        geometry: The points' positions, or a vector field in `H1` of any order. Missing
            y and z are zero. A Tack array of three components is shared. Lists give f64.
        fields: By name: a `Field`, or bare values for each point or for each cell.
        sets: By name: a `Set`, or its `on` and `ids` as a pair.

    Attributes:
        name: The name of a block in a file. Pieces with different names are separate bodies.
        metadata: A dict of the values that belong to the whole dataset, such as "time".

    >>> import tack.dataset as td
    >>> cells = td.UnstructuredTopology([5], [0, 3], [0, 1, 2])
    >>> td.DataSet(cells, [[0, 0, 0], [2, 0, 0], [0, 1, 0]], {"height": [0.0, 0.0, 1.0]})
    DataSet of 3 points and 1 triangle cells on cpu
      height: f64 on points
    """

    def __init__(
        self,
        topology: Topology,
        geometry: Any,
        fields: Mapping[str, Any] | None = None,
        sets: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(topology, Topology):
            raise TypeError(f"topology must be a topology, not {type(topology).__name__}")
        self._hold(_placed(topology, geometry), fields, sets)

    def _hold(
        self, mesh: Mesh, fields: Mapping[str, Any] | None, sets: Mapping[str, Any] | None
    ) -> None:
        self.mesh, self._fields, self._sets = mesh, Fields(mesh), Sets(mesh)
        self._ghosts, self._global_ids = Ghosts(mesh), GlobalIds(mesh)
        for members, given in ((self._fields, fields), (self._sets, sets)):
            if given:
                members.update(given)
        self.metadata: dict[str, Any] = {}
        self.name = ""
        # The motions that made this dataset, which tell it from copies with the same global ids.
        self.motions: tuple[Any, ...] = ()
        # The highest dimension among the meshes that filters made this one from.
        self.source_dimension = 0
        self.lineage: Lineage | None = None
        # Whether a file had quadratic cells with nodes on their edges alone, as they are written.
        self.is_serendipity = False

    @property
    def topology(self) -> Topology:
        """The cells, and the faces and edges that follow from them."""
        return self.mesh.topology

    @property
    def geometry(self) -> Field:
        """The positions, as a field of three-component vectors. Assigning to it moves the mesh."""
        return Field(H1(self, self.mesh.order), self.mesh.nodes)

    @geometry.setter
    def geometry(self, geometry: Any) -> None:
        if not isinstance(geometry, Field) and np.shape(geometry)[:1] == (len(self.mesh.nodes),):
            geometry = Field(self.geometry.space, _as_positions(geometry, self.topology))
        placed = _placed(self.topology, geometry, self.num_points)
        self.mesh.nodes, self.mesh.order = placed.nodes, placed.order

    @property
    def fields(self) -> Fields:
        """Maps names to `Field`s. Assign one, or values for each point or cell, to add it."""
        return self._fields

    @property
    def sets(self) -> Sets:
        """Maps names to `Set`s. Assign one to add it."""
        return self._sets

    @property
    def ghosts(self) -> Ghosts:
        """`ghosts.points` and `ghosts.cells` flag duplicate and hidden ones, or are None."""
        return self._ghosts

    @property
    def global_ids(self) -> GlobalIds:
        """`global_ids.points` and `global_ids.cells` are ids across all pieces, or are None."""
        return self._global_ids

    @property
    def num_points(self) -> int:
        """How many points there are. The other nodes of curved cells are not among them."""
        return self.mesh.num_points

    @property
    def num_cells(self) -> int:
        """How many cells there are, ghosts included."""
        return self.topology.num_cells

    @property
    def device(self) -> Device:
        """Where the arrays are, and so where filters run."""
        return self.topology.device

    @property
    def bounds(self) -> npt.NDArray[np.float64]:
        """The lower and the upper corner of the box around the nodes, or NaN if there are none."""
        nodes = self.mesh.nodes
        if isinstance(nodes, UniformCoordinates) and len(nodes):
            reach = np.array(nodes.steps, float) * (np.array(nodes.dims) - 1)
            spans = [np.minimum(reach, 0).sum(axis=1), np.maximum(reach, 0).sum(axis=1)]
            return np.array(np.add(nodes.origin, spans), float)
        return np.array(self.mesh.kept("bounds", lambda: _extremes(nodes)), float)

    def positions(self) -> npt.NDArray[Any]:
        """The points, as `(n, 3)` on the host."""
        return np.asarray(self.mesh.points)

    def triangles(self) -> npt.NDArray[Any]:
        """A triangle surface's point ids, as `(m, 3)` on the host."""
        if self.num_cells and self.topology.shape is not TRIANGLE:
            raise ValueError(f"this dataset has {self._cells()} cells, not triangles")
        return np.asarray(self.topology.connectivity).reshape(-1, 3)

    def to_device(self, device: str | Device) -> DataSet:
        """This dataset if it is there, or a copy. With no f64 there, it narrows and warns."""
        place = backend_of(device).device
        if place == self.device:
            return self
        mesh = self.mesh
        nodes = moved("the geometry", mesh.nodes, place)
        copy = DataSet.of_mesh(
            Mesh(self.topology.to_device(place), nodes, mesh.num_points, mesh.order)
        )
        for name, field in self.fields.items():
            move = functools.partial(moved, repr(name), device=place)
            copy.fields[name] = field.transformed(move, field.space.on_mesh(copy))
        for name, chosen in self.sets.items():
            copy.sets[name] = chosen.on_mesh(copy.mesh)
        for marks, on in itertools.product(("ghosts", "global_ids"), ("points", "cells")):
            if (values := getattr(getattr(self, marks), on)) is not None:
                setattr(getattr(copy, marks), on, values.to_device(place))
        return copy.named_as(self)

    def __copy__(self) -> DataSet:
        """Another dataset over the same arrays, whose geometry and members can be set apart."""
        return self.with_members(self.fields, self.sets)

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"  {n}: {what}" for n, what in self.contents())])

    def _repr_html_(self) -> str:
        return html_table(self._summary(), self.contents())

    @classmethod
    def of_mesh(cls, mesh: Mesh) -> DataSet:
        """A dataset with no members, on the same topology and nodes as a mesh."""
        return cls(mesh.topology, Field(H1(mesh, mesh.order), mesh.nodes))

    def with_members(
        self, fields: Mapping[str, Any], sets: Mapping[str, Any] | None = None
    ) -> DataSet:
        """The same mesh, ghosts and ids, with these members alone."""
        copy = DataSet.__new__(DataSet)
        copy._hold(Mesh(**vars(self.mesh)), fields, sets)
        copy.lineage = self.lineage
        copy.ghosts.share(self.ghosts)
        for on in ("points", "cells"):
            copy.global_ids.share(self.global_ids, on)
        return copy.named_as(self)

    def named_as(self, other: DataSet) -> DataSet:
        """This dataset, after taking another's name, metadata and motions."""
        self.name, self.metadata, self.motions = other.name, dict(other.metadata), other.motions
        self.is_serendipity = other.is_serendipity
        made_from = 0 if other.topology is self.topology else other.topology.dimension
        self.source_dimension = max(other.source_dimension, made_from)
        return self

    def _listings(self, /, *args: Any, **options: Any) -> list[str]:
        """For `tack.inspect`."""
        from tack.dataset.model.for_each import listings

        return listings(self, *args, **options)

    def _summary(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        size = f"{self.num_points:,} points and {self.num_cells:,} {self._cells()} cells"
        return f"DataSet{name} of {size} on {self.device}"

    def contents(self) -> list[tuple[str, str]]:
        """The name and a description of each field and set."""
        fields = [
            (name, f"{field.values.dtype} on {field.space.entities}{field.boundary_text()}")
            for name, field in self.fields.items()
        ]
        return fields + [(name, f"a set of {len(s):,} {s.on}") for name, s in self.sets.items()]

    def _cells(self) -> str:
        shape = self.topology.shape or "mixed"
        return f"{order_name(self.mesh.order)} {shape}" if self.mesh.order > 1 else str(shape)


def check_dataset(data: object) -> None:
    if not isinstance(data, DataSet):
        raise TypeError(f"data must be a DataSet, not {type(data).__name__}{_how_to_get_one(data)}")


def _how_to_get_one(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return ": read the file first, with tack.io.read(path)"
    if hasattr(given, "own_steps"):
        return ": choose a step, as in series[0] or series.at(time), or use series.map(function)"
    if hasattr(given, "IsA"):
        return ": convert it with tack.interop.vtk.vtk_to_dataset()"
    if isinstance(given, Array | np.ndarray):
        return ": put the values on a uniform_grid(), or make a point_cloud() of them"
    return ""


def _placed(topology: Topology, geometry: Any, num_points: int | None = None) -> Mesh:
    space: Any = geometry.space if isinstance(geometry, Field) else None
    if space and not isinstance(space, H1):
        raise ValueError(f"geometry must be continuous, but is in {space!r}: project() it to H1")
    nodes = _as_positions(stored(geometry).values if space else geometry, topology)
    count, order = (space.mesh.num_points, space.order) if space else (len(nodes), 1)
    if num_points not in (None, count):
        raise ValueError(f"geometry has {count:,} points, and the mesh {num_points:,}")
    topology = topology.for_points(count)
    if space and order > 1 and space.topology is not topology:
        raise ValueError(f"the {order_name(order)} geometry belongs to another mesh")
    return Mesh(topology, nodes, count, order)


def _as_positions(values: Any, topology: Topology) -> Any:
    given = tuple(np.shape(values))
    # A grid's positions may come with the grid's axes first.
    grid = given[:-1] if len(given) > 2 else ()
    points = as_elements(values, math.prod(grid or given[:1]), grid, topology.device)
    if points is None or not given or points.dtype.shape not in ((), (2,), (3,)):
        raise ValueError(f"geometry must have the shape (n, 3) or (n, 2), not {given}")
    scalar = points.dtype.scalar
    if points.dtype.shape == (3,) and scalar.is_float:
        return points
    if not scalar.is_float:
        scalar = widest_float(points.device) if scalar.bits > 16 else f32
    padded = empty(len(points), vec3(scalar), device=topology.device)
    _pad(points, padded)
    return padded


@kernel
def _pad(points: Array, out: Array) -> None:
    for i in range(len(out)):
        given = points[i] if len(points.dtype.shape) else [points[i]]
        out[i] = [given[axis] if axis < len(given) else 0 for axis in range(3)]


@kernel
def _extremes(points: AnyArray) -> tuple[Any, Any]:
    lower = upper = points.dtype.scalar(vec3(math.nan))
    for i in range(len(points)):
        lower = min(lower, points[i])
        upper = max(upper, points[i])
    return lower, upper
