"""A dataset's fields and sets by name. Each is checked to belong to its mesh."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Container, Iterable, Iterator, MutableMapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from tack.dataset.fields.components import component_named, component_of
from tack.dataset.fields.expressions import stored
from tack.dataset.fields.field import Field, fits
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, Constant, Space, Values
from tack.dataset.views.mesh import Mesh
from tack.notices import warn

T = TypeVar("T")


class Temporary(str):
    """The name under which a filter keeps an operand among the fields, while it changes the mesh.

    It equals no name of a user's, whatever its text is.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Temporary) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return ~super().__hash__()


def unknown(noun: str, name: object, names: Iterable[str]) -> KeyError:
    known = ", ".join(map(repr, names := [*names])) or "none"
    return KeyError(f"there is no {noun} {name!r}: the {noun}s are {known}{nearest(name, names)}")


def nearest(name: object, names: Iterable[str]) -> str:
    """A question that offers the names most like a misspelt one, or nothing."""
    by_spelling = {each.casefold(): each for each in names}
    close = difflib.get_close_matches(str(name).casefold(), by_spelling)
    return f". Did you mean {' or '.join(repr(by_spelling[each]) for each in close)}?" * bool(close)


def chosen_among(
    names: str | Iterable[str] | None, members: list[str], components: Container[str] = ()
) -> list[str]:
    """The names that a filter's `fields=` stands for. By default they are the members'."""
    chosen = members if names is None else [names] if isinstance(names, str) else list(names)
    for name in (name for name in chosen if name not in members and name not in components):
        raise unknown("field", name, members)
    return chosen


class _Members(MutableMapping[str, T]):
    _noun: ClassVar[str]

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._by_name: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._by_name:
            raise unknown(self._noun, name, self)
        return self._by_name[name]

    def __setitem__(self, name: str, member: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a {self._noun}'s name is text, not {name!r}")
        self._by_name[name] = self.adopted(name, member)

    def __delitem__(self, name: str) -> None:
        if name not in self._by_name:
            raise unknown(self._noun, name, self)
        del self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return repr(self._by_name)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def adopted(self, name: str, member: Any) -> T:
        """A given member, checked and put on this mesh."""
        raise NotImplementedError


class Fields(_Members[Field]):
    """A name such as `disp_x` gives a component of the vector `disp`, but is not listed."""

    _noun = "field"

    def __getitem__(self, name: str) -> Field:
        if name not in self._by_name and (found := self._component(name)):
            return component_of(self._by_name[found[0]], found[1])
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name or bool(self._component(name))

    def _component(self, name: object) -> tuple[str, int] | None:
        held = self._by_name
        return component_named(name, lambda n: held[n].values.dtype.shape if n in held else None)

    def owner_of(self, name: str) -> str:
        """For the name of a component, its field's. Any other name is its own."""
        found = None if name in self._by_name else self._component(name)
        return found[0] if found else name

    def units_of(self, name: str) -> str:
        """A field's units, or a component's."""
        return self[self.owner_of(name)].units

    def selected(self, names: Collection[str]) -> dict[str, Field]:
        """The named fields that exist. A component is not copied if its field is named too."""
        owners = {name: self.owner_of(name) for name in names if name in self}
        return {name: self[name] for name, own in owners.items() if own == name or own not in names}

    def resolve(self, field: str | Field) -> Field:
        """A filter's `field` argument: a name, or a field on the same cells and points."""
        if isinstance(field, str):
            return self[field]
        if not isinstance(field, Field):
            raise TypeError(f"field must be a name or a Field, not {type(field).__name__}")
        if field.space.mesh is self.mesh:
            return field
        if not field.space.mesh.is_like(self.mesh):
            raise ValueError("the field belongs to another mesh: use Field(space, field.values)")
        space = field.space.on_mesh(self.mesh)
        return Field(space, field.values, boundary=field.sparse_boundary, units=field.units)

    def adopted(self, name: str, member: Any) -> Field:
        if isinstance(member, Field):
            return stored(self.resolve(member))
        mesh, held, shape = self.mesh, self._by_name, tuple(np.shape(member))
        origins = [field for field in held.values() if field.values is member]
        origins += [held[name]] if name in held else []
        others = [H1(mesh, mesh.order), *(field.space for field in held.values())]
        if any(field.sparse_boundary is not None for field in held.values()):
            others.append(Values(mesh, "faces"))
        # Values go back where they came from, or else on the points or cells if they fit those.
        for spaces in ([f.space for f in origins[:1]], [H1(mesh), Constant(mesh)], others):
            fitting = [space for space in dict.fromkeys(spaces) if fits(shape, space)]
            if len(fitting) > 1 and fitting[0].size and mesh.topology.dimension:
                raise _ambiguous(name, *fitting[:2])
            if fitting:
                return _replacing(name, held.get(name), Field(fitting[0], member))
        sizes = {space.entities: space.size for space in (H1(mesh), Constant(mesh), *others)}
        listed = ", ".join(f"{size:,} {entities}" for entities, size in sizes.items())
        raise ValueError(
            f"{name!r} fits neither the points nor the cells: its values have the shape "
            f"{shape}, and the mesh has {listed}"
        )


def _replacing(name: str, old: Field | None, new: Field) -> Field:
    """Boundary values stay only with the cell values that they belong to."""
    if old is None or old.sparse_boundary is None:
        return new
    if new.space == old.space and np.array_equal(new.numpy(), old.numpy(), equal_nan=True):
        return Field(new.space, new.values, boundary=old.sparse_boundary)
    warn(
        f"the new values of {name!r} have no boundary values, so its old ones are dropped: "
        "assign Field(Constant(data), values, boundary=...), or use compute(), which computes both"
    )
    return new


def _ambiguous(name: str, one: Space, other: Space) -> ValueError:
    if isinstance(one, H1) and isinstance(other, Constant):
        return ValueError(
            f"{name!r} could be on the points or on the cells: "
            "pass Field(H1(data), values) or Field(Constant(data), values)"
        )
    return ValueError(
        f"{name!r} could be in {one!r} or in {other!r}: pass Field(field.space, values), "
        "with the field that the values came from"
    )


class Sets(_Members[Set]):
    """A dataset's sets by name."""

    _noun = "set"

    def resolve(self, chosen: str | Set) -> Set:
        """The set that an argument means: a name, or a set of the same cells and points."""
        if isinstance(chosen, str):
            return self[chosen]
        if not isinstance(chosen, Set):
            raise TypeError(f"a set is a name or a Set(data, on, ids), not {type(chosen).__name__}")
        if not chosen.mesh.is_like(self.mesh):
            raise ValueError("the set belongs to another mesh: use Set(data, on, ids)")
        return chosen.on_mesh(self.mesh)

    def adopted(self, name: str, member: Any) -> Set:
        return Set(self.mesh, *member) if type(member) is tuple else self.resolve(member)
