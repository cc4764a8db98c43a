"""The type of the indices that one array keeps into another."""

from __future__ import annotations

from tack.lang.types import DTypeLike, ScalarType, i32, i64, scalar_type

narrowest = i32
"""The tests widen this type, to run on small meshes the code that large meshes run."""


def id_type(count: int, asked: DTypeLike | None = None) -> ScalarType:
    """The type of ids that go up to `count`: i32 unless that is too narrow, or i64 is asked for.

    >>> from tack.dataset import toolkit
    >>> toolkit.id_type(2**40)
    i64
    """
    if asked is None:
        return narrowest if narrowest.holds(count) else i64
    type = scalar_type(asked)
    if type not in (i32, i64) or not type.holds(count):
        raise ValueError(f"id_dtype must be i32 or i64, and hold {count:,}, but is {type}")
    return type
