"""Handing tables to kernels as constants."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def with_tables(base: type[T], name: str, **tables: Any) -> type[T]:
    """A subclass of a device class that has these attributes, which kernels compile in."""
    attributes = {key: _nested_tuples(table) for key, table in tables.items()}
    return type(f"{base.__name__}[{name}]", (base,), {"__module__": base.__module__, **attributes})


def _nested_tuples(table: Any) -> Any:
    table = table.tolist() if isinstance(table, np.ndarray) else table
    return tuple(map(_nested_tuples, table)) if isinstance(table, list | tuple) else table
