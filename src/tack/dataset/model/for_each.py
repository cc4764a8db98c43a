"""Running a user's kernel over a mesh."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.model.collective import AnyDataSet, Arguments, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.members import unknown
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.views.launch import DOMAINS, launch


@collective
def for_each(
    kernel: Callable[..., Any],
    data: AnyDataSet,
    domain: str | Set,
    *args: Any,
    dimension: int | None = None,
) -> list[Any]:
    """Run a kernel over "cells", "faces", "edges", "points", or a set.

    The kernel gets a view first, and loops over it. Each `Field` among `args` comes as a view too.
    Cells take one launch for each shape, in which the shape's counts are constants. On pieces, it
    visits all that this process holds, ghosts too.

    Args:
        kernel: A `@tack.kernel`.
        data: The mesh.
        domain: What to visit: one of those four words, a `Set`, or a set's name.
        *args: The kernel's other arguments.
        dimension: Visit only the cells of this dimension.

    Returns:
        What each launch returned, such as a partial sum.

    >>> import tack.dataset as td
    >>> @tack.kernel
    ... def count_corners(cells):
    ...     total = 0
    ...     for c in cells:
    ...         total += cells.num_points(c)
    ...     return total
    >>> sum(td.for_each(count_corners, td.uniform_grid((3, 3)), "cells"))
    16
    """
    if not getattr(kernel, "__tack_kernel__", False):
        raise TypeError(f"for_each takes a @tack.kernel first, not {kernel!r}")
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return _on_piece(data, kernel, domain, *args, dimension=dimension)
    pieces = data.completed_pieces()
    given = Arguments((kernel, domain, *args), {"dimension": dimension})
    return [each for k in range(len(pieces)) for each in given.call(_on_piece, pieces, k)]


def listings(data: AnyDataSet, inspect: Any, /, *args: Any, **options: Any) -> list[str]:
    """What `inspect` gives for each shape that `for_each` would visit, under the shape's name."""

    def titled(view: Any, *others: Any) -> str:
        shape = getattr(view, "SHAPE", None)
        return (f"For each {shape}:\n" if shape else "") + str(inspect(view, *others))

    if not (args and isinstance(args[0], str | Set | PerPiece)):
        raise TypeError('a domain follows the dataset, as in tack.inspect(kernel, data, "cells")')
    vars(titled)["__tack_kernel__"] = True
    return [*dict.fromkeys(for_each(titled, data, *args, **options))] or ["No cell is visited."]


def _on_piece(
    data: DataSet, kernel: Callable[..., Any], domain: str | Set, *args: Any, dimension: int | None
) -> list[Any]:
    ids = None
    if domain not in DOMAINS:
        if isinstance(domain, str) and domain not in data.sets:
            raise unknown("domain", domain, [*DOMAINS, *data.sets])
        chosen = data.sets.resolve(domain)
        domain, ids = chosen.on, chosen.ids
    assert isinstance(domain, str)
    return launch(kernel, data.mesh, domain, *_checked(args, data), ids=ids, dimension=dimension)


def _checked(argument: Any, data: DataSet) -> Any:
    if type(argument) is tuple:
        return tuple(_checked(item, data) for item in argument)
    return data.fields.resolve(argument) if isinstance(argument, Field) else argument
