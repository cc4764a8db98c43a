"""What a dataset in pieces has in place of one field, space or set."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import numpy.typing as npt

from tack.dataset.fields.expressions import apply
from tack.dataset.fields.field import Field, html_table
from tack.dataset.fields.operators import Operators
from tack.dataset.ranks import together

if TYPE_CHECKING:
    from tack.dataset.model.partitioned import PartitionedDataSet


class PerPiece(tuple[Any, ...]):
    """A field, a space or a set for each of this process's pieces, or None where one has none.

    Fields come as the subclass `FieldPerPiece`.
    """

    dataset: PartitionedDataSet | None

    def __new__(cls, items: Iterable[Any] = (), dataset: PartitionedDataSet | None = None) -> Self:
        items = tuple(items)
        are_fields = all(item is None or isinstance(item, Field) for item in items)
        made: Any = tuple.__new__(FieldPerPiece if are_fields else PerPiece, items)
        made.dataset = dataset
        return made  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return PerPiece, (tuple(self),)

    def is_on(self, data: PartitionedDataSet) -> bool:
        """Whether the items are fields on those pieces."""
        meshes = (getattr(getattr(item, "space", None), "mesh", None) for item in self)
        pairs = zip(meshes, data, strict=False)
        return len(self) == len(data) and all(m is None or m.is_like(p.mesh) for m, p in pairs)


class FieldPerPiece(Operators, PerPiece):
    """A field of a dataset in pieces: a tuple of the pieces' fields, with a field's operators."""

    def numpy(self) -> npt.NDArray[Any]:
        """The values in the order of `merge_pieces`, with NaN where a block lacks the field.

        It is collective: rank 0 gets all the values, and the other ranks get none.
        """
        if (data := self.dataset) is None:
            raise ValueError("these fields are of no dataset yet: assign them to its fields first")
        with together(data.comm):
            holder = data.with_pieces(
                piece.with_members({} if field is None else {"": field})
                for piece, field in zip(data, self, strict=True)
            )
            dtype, merged = holder.schema().whole_form("").dtype, holder.merge_pieces()
            if data.hierarchy and merged.num_cells and "" not in merged.fields:
                raise ValueError("AMR's leaves have no place for this field: take each box's own")
        if "" not in merged.fields:
            return np.empty((0, *dtype.shape), dtype.scalar.dtype)
        return np.asarray(merged.fields[""])

    def with_units(self, units: str) -> Self:
        """The same values, said to be in these units."""
        return type(self)((None if f is None else f.with_units(units) for f in self), self.dataset)

    def __bool__(self) -> bool:
        return any(map(bool, self))

    def _repr_html_(self) -> str:
        rows = [(f"piece {k}", repr(field)) for k, field in enumerate(self)]
        return html_table(f"A field on {len(self):,} pieces", rows)

    def _apply(self, name: str, *operands: Any) -> Self:
        for each in operands:
            if isinstance(each, Field) or (isinstance(each, PerPiece) and len(each) != len(self)):
                raise ValueError("the fields belong to different datasets")
        # A piece may have as many values as a constant has components, which a list cannot confuse.
        given = [each.tolist() if isinstance(each, np.ndarray) else each for each in operands]

        def on_piece(k: int) -> Field | None:
            own = [each[k] if isinstance(each, PerPiece) else each for each in given]
            return None if any(each is None for each in own) else apply(name, *own)

        return type(self)(map(on_piece, range(len(self))), self.dataset)
