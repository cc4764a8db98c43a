"""VTK's trees of blocks and pieces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tack.interop.vtk.arrays import text_of


def leaves_of(tree: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The meshes in a tree, each with its blocks' names joined by slashes."""
    if tree is None:
        return
    if not tree.IsA("vtkDataObjectTree"):
        yield path, tree
    elif tree.IsA("vtkPartitionedDataSet"):
        for index in range(tree.GetNumberOfPartitions()):
            yield from leaves_of(tree.GetPartitionAsDataObject(index), path)
    else:
        for name, block in _blocks(tree):
            yield from leaves_of(block, f"{path}/{name}" if path else name)


def _blocks(tree: Any) -> Iterator[tuple[str, Any]]:
    """A block whose name is empty or shared gets its index too, so that blocks stay apart."""
    if tree.IsA("vtkMultiBlockDataSet"):
        blocks = [*map(tree.GetBlock, range(tree.GetNumberOfBlocks()))]
    else:
        blocks = [*map(tree.GetPartitionedDataSet, range(tree.GetNumberOfPartitionedDataSets()))]
    names = [text_of(tree.GetMetaData(i).Get(tree.NAME()) or "") for i in range(len(blocks))]
    counts = Counter(names)
    for index, (name, block) in enumerate(zip(names, blocks, strict=True)):
        yield name if name and counts[name] == 1 else f"{name} {index}".lstrip(), block
