"""Parallel algorithms. They run on their input's device, and give the same bits on every run.

Inputs are stored or computed arrays. NumPy arrays and lists are copied to the device first.
"""

from tack.algorithms.binning import histogram
from tack.algorithms.bvh import BVH
from tack.algorithms.hash_set import HashSet
from tack.algorithms.runs import reduce_by_key, unique
from tack.algorithms.scan import exclusive_scan, inclusive_scan
from tack.algorithms.search import searchsorted
from tack.algorithms.segments import segment_reduce, segment_scan
from tack.algorithms.selection import compress, gather, nonzero
from tack.algorithms.sorting import argsort, sort, sort_by_key
from tack.algorithms.statistics import absmax, argmax, argmin, count_nonzero, dot, norm, std, var
from tack.algorithms.streams import append, scatter
from tack.algorithms.union_find import UnionFind

__all__ = [
    "BVH",
    "HashSet",
    "UnionFind",
    "absmax",
    "append",
    "argmax",
    "argmin",
    "argsort",
    "compress",
    "count_nonzero",
    "dot",
    "exclusive_scan",
    "gather",
    "histogram",
    "inclusive_scan",
    "nonzero",
    "norm",
    "reduce_by_key",
    "scatter",
    "searchsorted",
    "segment_reduce",
    "segment_scan",
    "sort",
    "sort_by_key",
    "std",
    "unique",
    "var",
]
