"""The named blocks of a dataset, which do not depend on how it is partitioned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tack.dataset.model.members import unknown

if TYPE_CHECKING:
    from tack.dataset.model.partitioned import PartitionedDataSet


class Blocks(Mapping[str, "PartitionedDataSet"]):
    """Maps each block's name to a dataset of its pieces, however many those are, on any ranks.

    Names are paths, such as "engine/piston". A path that only leads to others, such as "engine",
    gives all the blocks under it, but is not listed. Looking a block up is collective.
    """

    def __init__(self, data: PartitionedDataSet) -> None:
        self._data = data
        self._names = [*dict.fromkeys(filter(None, data.gather(lambda piece: piece.name)))]

    def __getitem__(self, path: str) -> PartitionedDataSet:
        if path not in self:
            raise unknown("block", path, self._names)
        block = self._data.with_pieces(p for p in self._data if _is_under(p.name, path))
        block.name = path
        return block

    def __contains__(self, path: object) -> bool:
        return any(_is_under(name, path) for name in self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Blocks({self._names})"


def _is_under(name: str, path: object) -> bool:
    return name == path or name.startswith(f"{path}/")
