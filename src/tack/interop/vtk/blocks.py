"""VTK's trees of blocks and pieces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tack.interop.vtk.arrays import new_vtk, text_of
from tack.interop.vtk.metadata import add_metadata

PIECE_OF = "piece_of"
"""The field data that names a leaf's block, where the leaf's own name cannot."""


def tree_of(meshes: Sequence[Any], names: Sequence[str]) -> Any:
    """A flat `vtkMultiBlockDataSet`, which is the one kind of tree that all programs take."""
    tree = new_vtk("CommonDataModel.vtkMultiBlockDataSet")
    for index, (mesh, name, label) in enumerate(
        zip(meshes, names, distinct_names(names), strict=True)
    ):
        tree.SetBlock(index, labelled(mesh, name, label))
        tree.GetMetaData(index).Set(tree.NAME(), label)
    return tree


def labelled(mesh: Any, name: str, label: str) -> Any:
    """A mesh that remembers its own name in its field data, if its label in a tree is another."""
    if label != name:
        add_metadata(mesh, {PIECE_OF: name})
    return mesh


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
    if tree.IsA("vtkMultiBlockDataSet"):
        blocks = [*map(tree.GetBlock, range(tree.GetNumberOfBlocks()))]
    else:
        blocks = [*map(tree.GetPartitionedDataSet, range(tree.GetNumberOfPartitionedDataSets()))]
    names = [text_of(tree.GetMetaData(i).Get(tree.NAME()) or "") for i in range(len(blocks))]
    return zip(distinct_names(names), blocks, strict=True)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Blocks' names, with its index added to each that is empty or shared."""
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} {index}".lstrip()
        for index, name in enumerate(names)
    ]
