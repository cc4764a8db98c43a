"""`metadata["space"]`: the directions in a patient along which x, y and z rise, such as RAS."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet

SPACE = "space"

_SPACES = {*map("".join, itertools.product("RL", "AP", "SI"))}
_OPPOSITES = str.maketrans("RLAPSI", "LRPAIS")


def spaces_of(data: Any) -> set[str]:
    """Those that a dataset names, or else its pieces, for which it is collective."""
    if not isinstance(data, DataSet | PartitionedDataSet):
        return set()
    if isinstance(space := data.metadata.get(SPACE), str) and space in _SPACES:
        own = {space}
    else:
        own = set()
    if isinstance(data, PartitionedDataSet):
        of_whole, of_pieces = data.allgather([own])[0], data.gather(spaces_of)
        return of_whole or set().union(*of_pieces)
    return own


def check_same_space(*datasets: Any) -> None:
    """Whatever is no dataset, or names no space, goes with any."""
    check_one_space(set().union(*map(spaces_of, datasets)))


def check_one_space(spaces: set[str]) -> None:
    if len(spaces) > 1:
        one, other, *_ = sorted(spaces)
        signs = [1 if a == b else -1 for a, b in zip(one, other, strict=True)]
        raise ValueError(
            f"one dataset is in {one} space and another in {other}, so equal positions are "
            f"different places: convert either with transform(np.diag({signs})), or if they do "
            'line up, give both the same metadata["space"]'
        )


def turn_space(metadata: dict[str, Any], linear: npt.NDArray[Any]) -> None:
    """A matrix that flips axes flips their letters. After any other turn, no space holds."""
    if not (isinstance(space := metadata.get(SPACE), str) and space in _SPACES):
        return
    scales = linear.diagonal()
    if (abs(linear - np.diag(scales)) > 1e-12 * abs(scales)).any():
        del metadata[SPACE]
    else:
        letters = zip(space, space.translate(_OPPOSITES), scales, strict=True)
        metadata[SPACE] = "".join(flipped if x < 0 else same for same, flipped, x in letters)


def keep_space(output: Any, source: Any) -> None:
    """Give an output, and its pieces, the space of the dataset that it has its positions from."""
    if len(spaces := spaces_of(source)) == 1:
        for each in (output, *(output if isinstance(output, PartitionedDataSet) else ())):
            each.metadata[SPACE] = min(spaces)
